/*
 * Loads each large library when one of its functions is first called, which keeps start-up quick
 * and small. cmake/lazy-libraries.cmake generates a stub for each function that the program calls.
 */
#pragma once

#include "base/error.h"

/*
 * Loads the libraries that ending a motion may need, besides the link's own, which any command has
 * loaded. After an OK, no stop depends on the disk or on a free descriptor. Any thread.
 */
status lazy_load_for_stops(error *err);

/* The rest is for the generated file. */

typedef struct lazy_library {
    const char *file; /* its soname, which the program's RPATH resolves as it would at the start */
    bool for_stops;
} lazy_library;

typedef struct lazy_function {
    void (*_Atomic address)(void); /* lazy_enter, until the library is loaded */
    const char *name;
    const lazy_library *library;
} lazy_function;

/* Ends with NULL. A program that was linked without the stubs has none. */
extern lazy_function *const lazy_functions[] __attribute__((weak));

/* Where a stub first leads. It binds the function and goes on to it, with every argument intact. */
void lazy_enter(void);

/* Loads a function's library, binds all of its functions, and gives this one's address. */
void *lazy_bind(lazy_function *function);

/* A stub leaves its lazy_function in a register that calls need not preserve, and jumps. */
#if defined(__x86_64__)
#define LAZY_JUMP(slot) "endbr64\n lea " slot "(%rip), %r11\n jmp *(%r11)\n"
#elif defined(__aarch64__)
#define LAZY_JUMP(slot)                                                                            \
    "hint #34\n adrp x16, " slot "\n add x16, x16, :lo12:" slot "\n ldar x17, [x16]\n br x17\n"
#else
#error "rosgate builds for x86-64 and aarch64"
#endif

/* Defines a function in assembly. It is hidden, so that a library's own calls never come to it. */
#define LAZY_CODE(name, code)                                                                      \
    __asm__(".pushsection .text\n .balign 16\n .globl " name "\n .hidden " name "\n .type " name   \
            ", %function\n" name ":\n .cfi_startproc\n" code ".cfi_endproc\n .size " name          \
            ", . - " name "\n .popsection")

/* Defines the stub of a library's function. */
#define LAZY_STUB(name, library)                                                                   \
    lazy_function lazy_slot_##name = {lazy_enter, #name, &(library)};                              \
    LAZY_CODE(#name, LAZY_JUMP("lazy_slot_" #name))

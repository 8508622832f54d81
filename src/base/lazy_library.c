#include "base/lazy_library.h"

#include "base/log.h"

#include <dlfcn.h>
#include <errno.h>
#include <openssl/crypto.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { WIND_DOWN_SECONDS = 10 };

/* Saves each register that can carry an argument, the count of a variadic call's floats too. */
/* clang-format off */
#if defined(__x86_64__)
LAZY_CODE("lazy_enter",
          "endbr64\n"
          ".irp r, rax, rdi, rsi, rdx, rcx, r8, r9\n push %\\r\n .cfi_adjust_cfa_offset 8\n .endr\n"
          "sub $128, %rsp\n .cfi_adjust_cfa_offset 128\n"
          ".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n movaps %xmm\\n, 16 * \\n(%rsp)\n .endr\n"
          "mov %r11, %rdi\n call lazy_bind\n mov %rax, %r11\n"
          ".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n movaps 16 * \\n(%rsp), %xmm\\n\n .endr\n"
          "add $128, %rsp\n .cfi_adjust_cfa_offset -128\n"
          ".irp r, r9, r8, rcx, rdx, rsi, rdi, rax\n pop %\\r\n .cfi_adjust_cfa_offset -8\n .endr\n"
          "jmp *%r11\n");
#else
LAZY_CODE("lazy_enter",
          "hint #34\n"
          "stp x29, x30, [sp, #-224]!\n .cfi_def_cfa_offset 224\n"
          ".cfi_offset x29, -224\n .cfi_offset x30, -216\n mov x29, sp\n"
          ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8\n str x\\n, [sp, #(16 + 8 * \\n)]\n .endr\n"
          ".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n str q\\n, [sp, #(96 + 16 * \\n)]\n .endr\n"
          "mov x0, x16\n bl lazy_bind\n mov x17, x0\n"
          ".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n ldr q\\n, [sp, #(96 + 16 * \\n)]\n .endr\n"
          ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8\n ldr x\\n, [sp, #(16 + 8 * \\n)]\n .endr\n"
          "ldp x29, x30, [sp], #224\n .cfi_def_cfa_offset 0\n .cfi_restore x29\n .cfi_restore x30\n"
          "br x17\n");
#endif
/* clang-format on */

static status refuse(const lazy_library *library, error *err)
{
    return error_set(err, ERR_SYSTEM,
                     "cannot load %s: %s. If rosgate was moved or upgraded while it ran, start it "
                     "again",
                     library->file, dlerror());
}

/* Threads may do this side by side: the system loads a library once, and they store the same. */
static status load(const lazy_library *library, error *err)
{
    void *handle = dlopen(library->file, RTLD_NOW);
    if (!handle)
        return refuse(library, err);
    /*
     * OpenSSL, which also comes in with libcurl, would at exit free the state of a detached thread
     * that is still freeing it.
     */
    __typeof__(OPENSSL_init_crypto) *start_openssl = dlsym(handle, "OPENSSL_init_crypto");
    if (start_openssl)
        start_openssl(OPENSSL_INIT_NO_ATEXIT, NULL);
    for (lazy_function *const *each = lazy_functions; *each; each++) {
        if ((*each)->library != library)
            continue;
        void *address = dlsym(handle, (*each)->name);
        if (!address)
            return refuse(library, err);
        (*each)->address = address;
    }
    return OK;
}

void *lazy_bind(lazy_function *function)
{
    int callers_errno = errno;
    error err;
    if (load(function->library, &err) == OK) {
        log_debug("loaded %s for %s", function->library->file, function->name);
        errno = callers_errno;
        return function->address;
    }
    /* The caller cannot be told, so rosgate ends as on a signal, which stops the robot first. */
    fprintf(stderr, "rosgate: %s\n", err.text);
    if (syscall(SYS_gettid) != getpid() && kill(getpid(), SIGTERM) == 0)
        sleep(WIND_DOWN_SECONDS);
    _exit(1);
}

status lazy_load_for_stops(error *err)
{
    for (lazy_function *const *each = lazy_functions; each && *each; each++)
        if ((*each)->library->for_stops && (*each)->address == lazy_enter &&
            load((*each)->library, err))
            return err->code;
    return OK;
}

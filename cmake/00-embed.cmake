# embed(TARGET SYMBOL FILE...) puts the files, end to end and followed by a zero byte, into a library:
#   extern const char SYMBOL[];
#   extern const uint32_t SYMBOL_size; /* without the zero */
# The assembler reads them, which is far quicker than compiling an array.
function(embed target symbol)
  set(includes "")
  foreach(file IN LISTS ARGN)
    string(APPEND includes "        \".incbin \\\"${file}\\\"\\n\"\n")
  endforeach()
  set(source ${PROJECT_BINARY_DIR}/embedded/${symbol}.c)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
__asm__(".pushsection .rodata\n"
        ".globl @symbol@, @symbol@_size\n"
        ".balign 16\n"
        "@symbol@:\n"
@includes@        "1: .byte 0\n"
        ".balign 4\n"
        "@symbol@_size: .int 1b - @symbol@\n"
        ".popsection\n");
]])
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS "${ARGN}")
  target_sources(${target} PRIVATE ${source})
endfunction()

# These link only in the build that `make fuzz` configures. In others, they are here for clang-tidy.
if(NOT ROSGATE_TESTS)
  return()
endif()
add_library(fuzz_support STATIC EXCLUDE_FROM_ALL tests/fuzz/support.c)
target_link_libraries(fuzz_support PUBLIC rosgate_core)

file(GLOB targets CONFIGURE_DEPENDS tests/fuzz/fuzz_*.c)
foreach(source IN LISTS targets)
  cmake_path(GET source STEM name)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${name} PRIVATE fuzz_support)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
endforeach()

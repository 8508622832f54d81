# The program loads these libraries when it first calls them (src/base/lazy_library.h). It is linked
# with a stub for each function that it uses, so the linker finds no need for the library itself.
set(lazy_names curl zenohc microhttpd turbojpeg png16 plutovg yaml zstd lz4 bz2 z sqlite3 expat)
# Ending a motion can need these, so they are loaded before the first write.
set(lazy_names_for_stops crypto simdutf cbor)

foreach(name IN LISTS lazy_names lazy_names_for_stops)
  find_library(ROSGATE_SHARED_${name} lib${name}.so)
  mark_as_advanced(ROSGATE_SHARED_${name})
  if(ROSGATE_SHARED_${name})
    list(APPEND lazy_files ${ROSGATE_SHARED_${name}})
  endif()
endforeach()

get_directory_property(targets BUILDSYSTEM_TARGETS)
list(FILTER targets INCLUDE REGEX "^rosgate_")
foreach(target IN LISTS targets)
  get_target_property(type ${target} TYPE)
  if(type STREQUAL "STATIC_LIBRARY")
    list(APPEND lazy_callers $<TARGET_FILE:${target}>)
  endif()
endforeach()

set(lazy_script ${PROJECT_SOURCE_DIR}/cmake/scripts/write-stubs.cmake)
set(lazy_stubs ${PROJECT_BINARY_DIR}/generated/lazy_stubs.c)
add_custom_command(
  OUTPUT ${lazy_stubs} DEPENDS ${lazy_script} ${lazy_callers} ${lazy_files} VERBATIM
  COMMAND ${CMAKE_COMMAND} "-Dcallers=${lazy_callers}" "-Dlibraries=${lazy_files}"
          "-Dfor_stops=${lazy_names_for_stops}" -Dnm=${CMAKE_NM} -Dobjdump=${CMAKE_OBJDUMP}
          -Doutput=${lazy_stubs} -P ${lazy_script})
target_sources(rosgate PRIVATE ${lazy_stubs})

# Reading a number takes one function of libstdc++, which is too common a job to load it for.
if(NOT ROSGATE_SANITIZE)
  target_link_options(rosgate PRIVATE -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL
                                      LINKER:--gc-sections)
endif()
# A build's RPATH is otherwise padded with empty entries, which mean the working directory.
set_target_properties(rosgate PROPERTIES BUILD_WITH_INSTALL_RPATH ON)

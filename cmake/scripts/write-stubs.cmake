# Runs at build time. Writes `output`, with a stub for each function of the `libraries` that the
# `callers` use, and beside it the list of those libraries, for packaging/bundle.cmake.
cmake_policy(VERSION 3.25...4.4)

execute_process(COMMAND ${nm} --undefined-only --portability ${callers} OUTPUT_VARIABLE listing
                COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[A-Za-z0-9_]+ U" wanted "${listing}")
list(REMOVE_DUPLICATES wanted)
foreach(line IN LISTS wanted)
  string(REPLACE " U" "" name "${line}")
  set(wants_${name} ON)
endforeach()

foreach(library IN LISTS libraries)
  execute_process(COMMAND ${nm} --dynamic --defined-only --portability ${library}
                  OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
  cmake_path(GET library STEM stem)
  string(REGEX REPLACE "(@[^ \n]*)? [TWi] " "=function " listing "${listing}")
  string(REGEX MATCHALL "[A-Za-z0-9_]+=function" offered "${listing}")
  list(TRANSFORM offered REPLACE "=function" "")
  set(own "")
  foreach(name IN LISTS offered)
    if(wants_${name})
      unset(wants_${name})
      string(APPEND own "LAZY_STUB(${name}, ${stem});\n")
      string(APPEND table "    &lazy_slot_${name},\n")
    endif()
  endforeach()
  if(NOT own)
    continue()
  endif()

  execute_process(COMMAND ${objdump} --private-headers ${library} OUTPUT_VARIABLE headers
                  COMMAND_ERROR_IS_FATAL ANY)
  cmake_path(GET library FILENAME soname)
  if(headers MATCHES "SONAME +([^\n]+)")
    set(soname ${CMAKE_MATCH_1})
  endif()
  string(REGEX REPLACE "^lib" "" name ${stem})
  set(early false)
  if(name IN_LIST for_stops)
    set(early true)
  endif()
  string(APPEND stubs "\nstatic const lazy_library ${stem} = {\"${soname}\", ${early}};\n${own}")
  cmake_path(REPLACE_FILENAME library ${soname})
  string(APPEND used "${library}\n")
endforeach()

file(WRITE ${output} "#include \"base/lazy_library.h\"\n${stubs}\n"
                     "lazy_function *const lazy_functions[] = {\n${table}    0,\n};\n")
file(WRITE ${output}.libraries "${used}")

# Runs at install time. Copies the libraries that `program` needs from the conda `environment` to
# lib/rosgate, with their licences, and points the installed program at them alone.
cmake_policy(VERSION 3.25...4.4)
set(root "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}")
set(bundle "${root}/lib/rosgate")

# The program's headers do not name the `lazy` libraries. glibc belongs to the machine.
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES "${program}" LIBRARIES ${lazy}
     RESOLVED_DEPENDENCIES_VAR libraries
     CONFLICTING_DEPENDENCIES_PREFIX conflicts DIRECTORIES "${environment}/lib"
     PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|resolv|util)\\.so")
foreach(name IN LISTS conflicts_FILENAMES)
  list(APPEND libraries "${environment}/lib/${name}")
endforeach()
list(APPEND libraries ${lazy})
list(REMOVE_DUPLICATES libraries)

# Removing first leaves a rosgate that is running with the files that it has open.
file(REMOVE_RECURSE "${bundle}")
file(MAKE_DIRECTORY "${bundle}")
foreach(library IN LISTS libraries)
  cmake_path(GET library FILENAME name)
  execute_process(COMMAND "${strip}" --strip-debug -o "${bundle}/${name}" "${library}"
                  COMMAND_ERROR_IS_FATAL ANY)
  list(APPEND names "lib/${name}")
endforeach()
file(RPATH_SET FILE "${root}/bin/rosgate" NEW_RPATH "$ORIGIN/../lib/rosgate")

set(notices "${root}/share/doc/rosgate/libraries")
file(REMOVE_RECURSE "${notices}")
file(GLOB packages "${environment}/conda-meta/*.json")
foreach(package IN LISTS packages)
  file(READ "${package}" record)
  foreach(name IN LISTS names)
    string(FIND "${record}" "\"${name}\"" found)
    if(found LESS 0)
      continue()
    endif()
    cmake_path(GET package STEM LAST_ONLY title)
    string(JSON licence ERROR_VARIABLE absent GET "${record}" license)
    string(JSON source ERROR_VARIABLE absent GET "${record}" link source)
    file(APPEND "${notices}/INDEX" "${title} (conda-forge): ${licence}\n")
    if(EXISTS "${source}/info/licenses")
      file(COPY "${source}/info/licenses/" DESTINATION "${notices}/${title}")
    endif()
    break()
  endforeach()
endforeach()

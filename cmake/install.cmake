# `cmake --install` installs the program and its documents. The component `libraries` then adds the
# shared libraries that it needs, for a machine that does not have them.
install(TARGETS rosgate RUNTIME DESTINATION bin)
set_target_properties(rosgate PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/rosgate"
                                         INSTALL_RPATH_USE_LINK_PATH ON)
install(FILES LICENSE DESTINATION share/doc/rosgate)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md SECURITY.md DESTINATION share/doc/rosgate OPTIONAL)
install(DIRECTORY docs DESTINATION share/doc/rosgate)

function(install_generated kind directory name)
  set(file ${PROJECT_BINARY_DIR}/generated/${name})
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/generated)
  install(CODE "execute_process(COMMAND \"$<TARGET_FILE:rosgate>\" generate ${kind}
                                OUTPUT_FILE \"${file}\" COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${file} DESTINATION ${directory})
endfunction()

install_generated(man share/man/man1 rosgate.1)
install_generated(bash share/bash-completion/completions rosgate)
install_generated(zsh share/zsh/site-functions _rosgate)
install_generated(fish share/fish/vendor_completions.d rosgate.fish)

install(CODE "set(program \"$<TARGET_FILE:rosgate>\")
              file(STRINGS \"${PROJECT_BINARY_DIR}/generated/lazy_stubs.c.libraries\" lazy ENCODING UTF-8)
              set(environment \"${CMAKE_PREFIX_PATH}\")
              set(helper \"$<$<TARGET_EXISTS:rosgate-dds>:${PROJECT_BINARY_DIR}/rosgate-dds>\")
              set(fast_dds \"${ROSGATE_FAST_DDS}\")
              set(CMAKE_OBJDUMP \"${CMAKE_OBJDUMP}\")
              set(strip \"${CMAKE_STRIP}\")
              include(\"${PROJECT_SOURCE_DIR}/packaging/bundle.cmake\")"
        COMPONENT libraries EXCLUDE_FROM_ALL)

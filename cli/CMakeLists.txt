pkg_check_modules(POPT REQUIRED IMPORTED_TARGET popt)
file(GLOB cli_sources CONFIGURE_DEPENDS *.c)
add_executable(wilks_command ${cli_sources})
target_link_libraries(wilks_command PRIVATE wilks_static PkgConfig::POPT)
set_target_properties(wilks_command PROPERTIES OUTPUT_NAME wilks RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(SKBUILD) # python/CMakeLists.txt puts the command in the wheel
  return()
endif()
install(TARGETS wilks_command)

# The command writes its own man page and completions, from its option tables.
function(wilks_install_printed name destination)
  set(printed ${CMAKE_CURRENT_BINARY_DIR}/printed/${name})
  add_custom_command(TARGET wilks_command POST_BUILD COMMAND wilks_command ${ARGN} > ${printed})
  install(FILES ${printed} DESTINATION ${destination})
endfunction()
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/printed)
wilks_install_printed(wilks.1 ${CMAKE_INSTALL_MANDIR}/man1 manual)
wilks_install_printed(wilks ${CMAKE_INSTALL_DATADIR}/bash-completion/completions completion bash)
wilks_install_printed(_wilks ${CMAKE_INSTALL_DATADIR}/zsh/site-functions completion zsh)
wilks_install_printed(wilks.fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d completion fish)

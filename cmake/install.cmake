# What `cmake --install`, the .deb and a release's archives hold. Nothing here switches a unit on.
include(GNUInstallDirs)

set(packaging ${PROJECT_SOURCE_DIR}/packaging)
set(shared ${CMAKE_INSTALL_DATADIR}/blobcheck)

if(BLOBCHECK_TARGET)
  install(TARGETS blobcheck DESTINATION .)
else()
  install(TARGETS blobcheck)
endif()
install(FILES ${packaging}/report.schema.json DESTINATION ${shared})
install(FILES ${packaging}/prometheus/blobcheck.rules.yml DESTINATION ${shared}/prometheus)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES ${PROJECT_SOURCE_DIR}/CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)

if(NOT WIN32)
  install(DIRECTORY ${packaging}/examples DESTINATION ${shared} USE_SOURCE_PERMISSIONS)
  install(FILES ${packaging}/blobcheck.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES ${packaging}/completions/blobcheck.bash
          DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME blobcheck)
  install(FILES ${packaging}/completions/blobcheck.fish
          DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
  # Debian's zsh looks in vendor-completions under /usr, and in site-functions under /usr/local.
  foreach(directory vendor-completions site-functions)
    install(FILES ${packaging}/completions/_blobcheck
            DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/${directory})
  endforeach()
endif()

if(APPLE)
  install(DIRECTORY ${packaging}/launchd DESTINATION ${shared})
elseif(NOT WIN32)
  foreach(unit audit.service audit.timer strict.service watch.service)
    install(FILES ${packaging}/systemd/blobcheck-${unit} DESTINATION lib/systemd/system)
  endforeach()
  # A drop-in is active wherever systemd finds it, so it goes where systemd does not look.
  install(DIRECTORY ${packaging}/systemd/ollama.service.d DESTINATION ${shared})
endif()

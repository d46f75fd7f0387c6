# The .deb: what install.cmake installs, and the component `deb`.
set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The blobcheck project" CACHE STRING "The .deb's Maintainer field")
set(CPACK_PACKAGE_DESCRIPTION
    "Finds corrupt and missing model files in the stores of Ollama,\nHugging Face and similar tools, and repairs them.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# libcurl is loaded with dlopen, which dpkg-shlibdeps cannot see.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libcurl4 | libcurl4t64")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${packaging}/debian/postinst ${packaging}/debian/prerm
                                       ${packaging}/debian/postrm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

# Debian's libtbb12 depends on hwloc, which recommends its plug-ins, which depend on X11. TBB runs
# without all that, so the .deb, and only the .deb, has a copy of the one library.
get_target_property(tbb TBB::tbb LOCATION)
get_filename_component(tbb ${tbb} REALPATH)
string(REGEX MATCH "libtbb\\.so\\.([0-9]+)" tbb_name ${tbb})
set(tbb_licence /usr/share/doc/libtbb${CMAKE_MATCH_1}/copyright)
if(tbb MATCHES "^/usr/lib/" AND EXISTS ${tbb_licence})
  set(deb_only COMPONENT deb EXCLUDE_FROM_ALL)
  install(FILES ${tbb} DESTINATION lib/blobcheck RENAME ${tbb_name} ${deb_only})
  install(FILES ${tbb_licence} DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright.libtbb ${deb_only})
  # Or CMake keeps room for the path with empty entries, and each means the current directory.
  set_target_properties(blobcheck PROPERTIES INSTALL_RPATH $ORIGIN/../lib/blobcheck
                                             BUILD_WITH_INSTALL_RPATH ON)
  set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} blobcheck ALL /
                                   ${PROJECT_BINARY_DIR} blobcheck deb /)
endif()
include(CPack)

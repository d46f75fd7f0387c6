# HTTP and HTTPS, directly or through a proxy, on the OpenSSL that is in the prefix.
set(switches HTTP_ONLY ENABLE_IPV6 CURL_DISABLE_OPENSSL_AUTO_LOAD_CONFIG)
foreach(feature ALTSVC COOKIES DOH GETOPTIONS HSTS LDAP MIME NETRC NTLM PROGRESS_METER)
  list(APPEND switches CURL_DISABLE_${feature})
endforeach()

if(WIN32)
  # curl has a ready configuration for Windows. Probing for one would take minutes.
  file(GLOB_RECURSE sources ${SOURCES}/curl/lib/*.c)
  add_library(libcurl STATIC ${sources})
  set_target_properties(libcurl PROPERTIES OUTPUT_NAME curl)
  target_include_directories(libcurl PRIVATE ${SOURCES}/curl/include ${SOURCES}/curl/lib)
  target_compile_definitions(libcurl PRIVATE ${switches} BUILDING_LIBCURL CURL_STATICLIB USE_OPENSSL
                                             UNICODE _UNICODE)
  target_precompile_headers(libcurl PRIVATE ${SOURCES}/curl/lib/curl_setup.h)
else()
  foreach(switch IN LISTS switches ITEMS CURL_USE_OPENSSL)
    set(${switch} ON CACHE BOOL "")
  endforeach()
  foreach(switch BUILD_CURL_EXE BUILD_SHARED_LIBS BUILD_TESTING CURL_ENABLE_EXPORT_TARGET
                 CURL_USE_LIBPSL CURL_USE_LIBSSH2 ENABLE_MANUAL ENABLE_UNIX_SOCKETS PICKY_COMPILER
                 USE_LIBIDN2)
    set(${switch} OFF CACHE BOOL "")
  endforeach()
  set(CURL_ZLIB OFF CACHE STRING "")
  # src/net/certificates.cpp finds them on the machine where the program runs.
  set(CURL_CA_BUNDLE none CACHE STRING "")
  set(CURL_CA_PATH none CACHE STRING "")
  set(OPENSSL_INCLUDE_DIR ${CMAKE_INSTALL_PREFIX}/include CACHE PATH "")
  set(OPENSSL_CRYPTO_LIBRARY ${CMAKE_INSTALL_PREFIX}/lib/libcrypto.a CACHE FILEPATH "")
  set(OPENSSL_SSL_LIBRARY ${CMAKE_INSTALL_PREFIX}/lib/libssl.a CACHE FILEPATH "")
  add_subdirectory(${SOURCES}/curl curl EXCLUDE_FROM_ALL)
  set_target_properties(libcurl PROPERTIES EXCLUDE_FROM_ALL OFF)
endif()
install(TARGETS libcurl DESTINATION lib)

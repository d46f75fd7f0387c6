# The libraries as scripts/dependencies has built them for BLOBCHECK_TARGET, under the names that
# system_libraries.cmake gives them.
include(${CMAKE_CURRENT_LIST_DIR}/tools_directory.cmake)
set(prefix ${tools}/targets/${BLOBCHECK_TARGET})
if(NOT EXISTS ${prefix}/lib/libtbb.a)
  message(FATAL_ERROR "Run this first: scripts/dependencies ${BLOBCHECK_TARGET}")
endif()
if(CMAKE_CROSSCOMPILING)
  include_directories(SYSTEM ${prefix}/include)
  add_compile_options(-ffile-prefix-map=${prefix}/=)
endif()

# usage: import_archive(TARGET NAME [WHAT_IT_NEEDS...])
function(import_archive target name)
  add_library(${target} STATIC IMPORTED)
  set_target_properties(${target} PROPERTIES IMPORTED_LOCATION ${prefix}/lib/lib${name}.a
                                             INTERFACE_LINK_LIBRARIES "${ARGN}")
endfunction()

if(WIN32)
  set(sockets_and_certificates ws2_32 crypt32 bcrypt advapi32)
endif()
import_archive(OpenSSL::Crypto crypto ${sockets_and_certificates})
import_archive(TBB::tbb tbb Threads::Threads)
import_archive(Boost::filesystem boost_filesystem)
import_archive(fmt::fmt fmt)
set(ISAL_LIBRARY ${prefix}/lib/libisal.a)
foreach(headers CLI11::CLI11 nlohmann_json::nlohmann_json toml_headers)
  add_library(${headers} INTERFACE IMPORTED)
endforeach()

if(BLOBCHECK_USES_ZIG)
  # Debian's Boost does not know that this libc++ has dropped std::unary_function.
  add_compile_definitions(BOOST_NO_CXX98_FUNCTION_BASE)
else() # Zig's programs load the system's libcurl.
  import_archive(OpenSSL::SSL ssl OpenSSL::Crypto)
  import_archive(CURL::libcurl curl OpenSSL::SSL)
  set(BLOBCHECK_LINKS_CURL ON)
endif()

if(NOT CMAKE_CROSSCOMPILING)
  # These change nothing on ELF. With the release preset's very options, ccache has every object.
  target_compile_definitions(fmt::fmt INTERFACE FMT_SHARED)
  target_compile_definitions(Boost::filesystem INTERFACE BOOST_ALL_NO_LIB BOOST_FILESYSTEM_DYN_LINK)
endif()

# Debian's own configuration would put /usr/include on a cross-compiler's path.
set(doctest_DIR ${CMAKE_CURRENT_LIST_DIR}/doctest)

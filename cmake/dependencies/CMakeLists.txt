# For scripts/dependencies: the parts of other projects that blobcheck calls, as static libraries.
# Their own builds would make much more, and take several times as long.
cmake_minimum_required(VERSION 3.22)
project(dependencies LANGUAGES C CXX)

set(SOURCES "" CACHE PATH "Has a directory for each of Debian's source packages")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
add_compile_options($<$<COMPILE_LANGUAGE:C,CXX>:-w>
                    $<$<COMPILE_LANGUAGE:C,CXX>:-fstack-protector-strong>
                    $<$<COMPILE_LANGUAGE:C,CXX>:-ffile-prefix-map=${SOURCES}/=>)
include_directories(SYSTEM ${CMAKE_INSTALL_PREFIX}/include)

add_library(fmt STATIC ${SOURCES}/fmtlib/src/format.cc)
install(TARGETS fmt DESTINATION lib)

include(isal.cmake)
include(tbb.cmake)
# Debian's archive of it is for Linux with libstdc++.
if(BLOBCHECK_USES_ZIG OR WIN32)
  include(boost_filesystem.cmake)
endif()
if(NOT BLOBCHECK_USES_ZIG)
  include(curl.cmake)
endif()

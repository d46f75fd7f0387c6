# conda-forge's Zig, through the wrappers that scripts/dependencies writes.
include(${CMAKE_CURRENT_LIST_DIR}/../tools_folder.cmake)
set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_VERSION 22)
set(CMAKE_SYSTEM_PROCESSOR arm64)
set(CMAKE_C_COMPILER ${tools}/targets/macos/bin/cc)
set(CMAKE_CXX_COMPILER ${tools}/targets/macos/bin/c++)
set(CMAKE_AR ${tools}/targets/macos/bin/ar CACHE FILEPATH "")
set(CMAKE_RANLIB ${tools}/targets/macos/bin/ranlib CACHE FILEPATH "")
# Zig's linker strips, and then signs. CMake would pick a strip for another system.
set(CMAKE_STRIP /bin/true CACHE FILEPATH "")
# Zig has a cache of its own.
set(CCACHE OFF CACHE FILEPATH "")

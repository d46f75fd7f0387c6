# conda-forge's Zig, through the wrappers that scripts/dependencies writes for ${zig_target}.
include(${CMAKE_CURRENT_LIST_DIR}/../tools_directory.cmake)
set(BLOBCHECK_USES_ZIG ON)
set(CMAKE_C_COMPILER ${tools}/targets/${zig_target}/bin/cc)
set(CMAKE_CXX_COMPILER ${tools}/targets/${zig_target}/bin/c++)
set(CMAKE_AR ${tools}/targets/${zig_target}/bin/ar CACHE FILEPATH "")
set(CMAKE_RANLIB ${tools}/targets/${zig_target}/bin/ranlib CACHE FILEPATH "")
# Zig's linker strips, and then signs. CMake would pick a strip for another system.
set(CMAKE_STRIP /bin/true CACHE FILEPATH "")
# Zig has a cache of its own.
set(CCACHE OFF CACHE FILEPATH "")
# CMake asks for it along with an assembler, though only a shared library needs it.
set(CMAKE_INSTALL_NAME_TOOL /bin/false CACHE FILEPATH "")

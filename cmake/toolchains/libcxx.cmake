# Linux with the libc++ of the macOS programs, so that the unit tests can run with it.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR x86_64)
set(zig_target libcxx)
include(${CMAKE_CURRENT_LIST_DIR}/zig.cmake)

# Debian's MinGW-w64, in the flavour that has std::thread.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR x86_64)
set(CMAKE_C_COMPILER x86_64-w64-mingw32-gcc-posix)
set(CMAKE_CXX_COMPILER x86_64-w64-mingw32-g++-posix)
set(CMAKE_RC_COMPILER x86_64-w64-mingw32-windres)
set(CMAKE_EXE_LINKER_FLAGS_INIT -static)
# Without these two, Wine offers to download .NET and a browser.
set(CMAKE_CROSSCOMPILING_EMULATOR env WINEDLLOVERRIDES=mscoree,mshtml= wine)

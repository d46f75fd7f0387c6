# This machine's own compiler.
set(CMAKE_EXE_LINKER_FLAGS_INIT -static-pie)

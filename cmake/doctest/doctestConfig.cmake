# For static_libraries.cmake: doctest is one header, which is on the include path already.
add_library(doctest::doctest INTERFACE IMPORTED)

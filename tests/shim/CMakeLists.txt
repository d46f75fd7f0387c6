# The end-to-end tests look for these beside the binary.
add_library(blobcheck_shim MODULE apple_fat.cpp calls.cpp plan.cpp)
target_link_libraries(blobcheck_shim PRIVATE ${CMAKE_DL_LIBS})
add_library(wrong_sha256 MODULE wrong_sha256.cpp)
set_target_properties(blobcheck_shim wrong_sha256 PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# The end-to-end tests look for it beside the binary.
add_library(blobcheck_shim MODULE calls.cpp plan.cpp)
target_link_libraries(blobcheck_shim PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(blobcheck_shim PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

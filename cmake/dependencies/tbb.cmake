# With the options of TBB's own static build, which loads no allocator or hwloc at run time.
file(GLOB sources ${SOURCES}/onetbb/src/tbb/*.cpp)
list(FILTER sources EXCLUDE REGEX parallel_pipeline) # Unused, and it fails in a unity build.
add_library(tbb STATIC ${sources})
target_compile_definitions(tbb PRIVATE __TBB_BUILD __TBB_DYNAMIC_LOAD_ENABLED=0
                                       __TBB_SOURCE_DIRECTLY_INCLUDED=1)
set_target_properties(tbb PROPERTIES UNITY_BUILD ON CXX_STANDARD 17)
if(APPLE)
  target_compile_definitions(tbb PRIVATE _XOPEN_SOURCE _DARWIN_C_SOURCE)
elseif(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  target_compile_options(tbb PRIVATE -flifetime-dse=1)
endif()
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  target_compile_options(tbb PRIVATE -mrtm -mwaitpkg)
endif()
install(TARGETS tbb DESTINATION lib)

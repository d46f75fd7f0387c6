find_package(doctest CONFIG REQUIRED)

# Tests take longer to optimise than to run.
add_compile_options(-O0)
if(BLOBCHECK_SANITIZE STREQUAL "thread" AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # Tracing each unoptimised call takes a fifth of the run. A race's stacks keep the frames of src/.
  add_compile_options(--param=tsan-instrument-func-entry-exit=0)
endif()

add_library(test_settings INTERFACE)
target_include_directories(test_settings INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_settings INTERFACE blobcheck_cli doctest::doctest OpenSSL::Crypto
                                              nlohmann_json::nlohmann_json)
target_compile_definitions(test_settings INTERFACE DOCTEST_CONFIG_SUPER_FAST_ASSERTS
                                                   DOCTEST_CONFIG_USE_STD_HEADERS
                                                   BOOST_ASIO_DISABLE_FENCED_BLOCK)

if(WIN32)
  set(other_system /posix/)
else()
  set(other_system /windows/)
endif()

file(GLOB_RECURSE support CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} support/*.cpp)
list(FILTER support EXCLUDE REGEX ${other_system})
add_executable(unit_tests ${support})
target_link_libraries(unit_tests PRIVATE test_settings)
set_source_files_properties(support/main.cpp support/one_range_registry.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(BLOBCHECK_USES_ZIG) # An old Asio does not know that libc++ has dropped std::result_of.
  set_source_files_properties(support/one_range_registry.cpp PROPERTIES
    COMPILE_DEFINITIONS BOOST_ASIO_HAS_STD_INVOKE_RESULT=1)
endif()
# Only this file knows where the sources are, so that ccache can share the others between clones.
set_source_files_properties(support/fixtures.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON
  COMPILE_DEFINITIONS BLOBCHECK_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")

file(GLOB_RECURSE tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
list(FILTER tests EXCLUDE REGEX ${other_system})
if(BLOBCHECK_SANITIZE STREQUAL "thread")
  list(FILTER tests EXCLUDE REGEX "^(domain|formats|report)/") # They start no thread.
endif()
# A unity source spends seconds on headers before its first test, so there are only a few of them.
function(add_test_group name directories)
  list(FILTER tests INCLUDE REGEX "^(${directories})/")
  add_library(tests_${name} OBJECT ${tests} ${ARGN})
  target_link_libraries(tests_${name} PRIVATE test_settings)
  blobcheck_precompile(tests_${name})
  target_link_libraries(unit_tests PRIVATE tests_${name})
endfunction()
set(low "base|domain|hash|net|parity|platform|state")
set(reading "formats|fuzz|hubs|report|stores")
add_test_group(low ${low} hash/kernels_to_test.cpp)
add_test_group(reading ${reading})
list(FILTER tests EXCLUDE REGEX "^(${low}|${reading})/")
add_test_group(rest ".*")

add_subdirectory(fuzz)

add_test(NAME unit_tests COMMAND unit_tests --test-suite-exclude=long)
if(WIN32)
  return()
endif()
add_test(NAME long_life COMMAND unit_tests --test-suite=long)
# glibc counts what its per-thread caches hold as in use, which would look like a leak.
set_tests_properties(long_life PROPERTIES ENVIRONMENT GLIBC_TUNABLES=glibc.malloc.tcache_count=0)
add_subdirectory(shim)

# Only the tests of code for ARM, since all the unit tests take minutes to build and to emulate.
set(tests ${PROJECT_SOURCE_DIR}/tests)
add_executable(arm_kernel_tests detection.cpp ../choice_test.cpp ../kernel_test.cpp
               ../kernels_to_test.cpp ../nist_test.cpp ${tests}/support/bytes.cpp
               ${tests}/support/fixtures.cpp ${tests}/support/main.cpp
               ${tests}/support/scratch.cpp ${tests}/support/posix/system_calls.cpp
               ${tests}/parity/same_bytes_test.cpp)
set_source_files_properties(${tests}/support/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(arm_kernel_tests PRIVATE ${tests})
target_compile_options(arm_kernel_tests PRIVATE -O0)
target_compile_definitions(arm_kernel_tests PRIVATE BLOBCHECK_FIXTURES="${tests}/fixtures"
                           DOCTEST_CONFIG_SUPER_FAST_ASSERTS DOCTEST_CONFIG_USE_STD_HEADERS)
# No Mac is at hand, so its ISA-L runs here. Linked whole, it leaves nothing to take from Linux's.
target_link_libraries(arm_kernel_tests PRIVATE
  -Wl,--whole-archive ${prefix}/lib/libisal_apple_silicon.a -Wl,--no-whole-archive
  blobcheck_hash blobcheck_parity OpenSSL::Crypto)
set_target_properties(arm_kernel_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

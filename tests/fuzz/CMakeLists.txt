file(GLOB targets CONFIGURE_DEPENDS *_targets.cpp)
target_sources(tests_reading PRIVATE ${targets})

if(BLOBCHECK_FUZZER)
  # Instrumented code is slow to compile, so of repair/ it takes just the parser.
  add_executable(fuzzer fuzzer.cpp ${targets} ../../src/repair/quarantine/record.cpp)
  target_include_directories(fuzzer PRIVATE ..)
  target_compile_options(fuzzer PRIVATE -O1)
  target_link_libraries(fuzzer PRIVATE blobcheck_stores blobcheck_state blobcheck_report
                                       blobcheck_formats blobcheck_parity
                                       nlohmann_json::nlohmann_json -fsanitize=fuzzer)
endif()

# One library for each folder. tests/architecture holds every #include against the same graph.
function(blobcheck_library folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(blobcheck_${folder} STATIC ${sources})
  target_include_directories(blobcheck_${folder} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(blobcheck_${folder} ${ARGN})
endfunction()

blobcheck_library(model PUBLIC fmt::fmt)
blobcheck_library(io PUBLIC blobcheck_model PRIVATE Boost::filesystem ${CMAKE_DL_LIBS})
blobcheck_library(hash PUBLIC blobcheck_model PRIVATE OpenSSL::Crypto)
blobcheck_library(stores PUBLIC blobcheck_io blobcheck_hash
                  PRIVATE Boost::headers nlohmann_json::nlohmann_json)
blobcheck_library(state PUBLIC blobcheck_io blobcheck_hash)
blobcheck_library(verify PUBLIC blobcheck_state Threads::Threads PRIVATE TBB::tbb)
blobcheck_library(repair PUBLIC blobcheck_verify PRIVATE nlohmann_json::nlohmann_json)
blobcheck_library(report PUBLIC blobcheck_model PRIVATE nlohmann_json::nlohmann_json)
blobcheck_library(cli PUBLIC blobcheck_stores blobcheck_repair blobcheck_report PRIVATE CLI11::CLI11)

target_compile_definitions(blobcheck_hash PRIVATE OPENSSL_API_COMPAT=10101)
target_compile_definitions(blobcheck_io PUBLIC BLOBCHECK_VERSION="${PROJECT_VERSION}")
target_include_directories(blobcheck_io SYSTEM PRIVATE ${CURL_INCLUDE_DIRS})

# Unoptimised, the kernels are too slow to test.
target_compile_options(blobcheck_hash PRIVATE -O2)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  # The SHA instructions have no VEX form, and on Intel they stall after a 256-bit register is used.
  target_compile_options(blobcheck_hash PRIVATE -mprefer-vector-width=128)
endif()
if(BLOBCHECK_SANITIZE STREQUAL "thread")
  set_source_files_properties(verify/parallel.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=thread)
endif()

add_executable(blobcheck cli/main.cpp)
target_link_libraries(blobcheck PRIVATE blobcheck_cli)
set_target_properties(blobcheck PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

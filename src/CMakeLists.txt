# The directories of platform/ that this system does not use.
if(WIN32)
  set(other_systems posix|linux|macos)
elseif(APPLE)
  set(other_systems linux|windows)
else()
  set(other_systems macos|not_linux|windows)
endif()

# One library for each directory. tests/e2e/test_architecture.py holds every #include against the same graph.
function(blobcheck_library directory)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${directory}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$|^platform/(${other_systems}|static_glibc)/")
  add_library(blobcheck_${directory} STATIC ${sources})
  target_include_directories(blobcheck_${directory} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(blobcheck_${directory} ${ARGN})
  blobcheck_precompile(blobcheck_${directory})
endfunction()

set(json nlohmann_json::nlohmann_json)
blobcheck_library(base PUBLIC fmt::fmt Boost::filesystem Threads::Threads)
blobcheck_library(domain PUBLIC blobcheck_base)
blobcheck_library(platform PUBLIC blobcheck_domain PRIVATE ${CMAKE_DL_LIBS})
blobcheck_library(hash PUBLIC blobcheck_domain PRIVATE blobcheck_platform OpenSSL::Crypto)
blobcheck_library(formats PUBLIC blobcheck_domain PRIVATE ${json})
blobcheck_library(parity PUBLIC blobcheck_domain PRIVATE ${ISAL_LIBRARY})
blobcheck_library(net PUBLIC blobcheck_platform PRIVATE ${json})
blobcheck_library(stores PUBLIC blobcheck_state blobcheck_formats PRIVATE ${json})
blobcheck_library(state PUBLIC blobcheck_platform blobcheck_hash)
blobcheck_library(engine PUBLIC blobcheck_state PRIVATE TBB::tbb)
blobcheck_library(verify PUBLIC blobcheck_engine blobcheck_formats)
blobcheck_library(repair PUBLIC blobcheck_verify blobcheck_net blobcheck_parity PRIVATE ${json})
blobcheck_library(report PUBLIC blobcheck_domain PRIVATE ${json})
blobcheck_library(watch PUBLIC blobcheck_stores blobcheck_repair)
blobcheck_library(operations PUBLIC blobcheck_watch blobcheck_report)
blobcheck_library(selftest PUBLIC blobcheck_operations)
blobcheck_library(cli PUBLIC blobcheck_selftest PRIVATE CLI11::CLI11)

if(WIN32)
  target_link_libraries(blobcheck_base PUBLIC advapi32 bcrypt crypt32 mswsock ntdll ole32 shell32
                                              uuid ws2_32)
endif()

target_compile_definitions(blobcheck_base PUBLIC BLOBCHECK_VERSION="${PROJECT_VERSION}")
target_compile_definitions(blobcheck_hash PRIVATE OPENSSL_API_COMPAT=10101)
target_include_directories(blobcheck_net SYSTEM PRIVATE ${CURL_INCLUDE_DIRS})
if(BLOBCHECK_LINKS_CURL)
  target_compile_definitions(blobcheck_net PRIVATE BLOBCHECK_LINKS_CURL CURL_STATICLIB)
  target_link_libraries(blobcheck_net PRIVATE CURL::libcurl)
endif()
target_include_directories(blobcheck_parity SYSTEM PRIVATE ${ISAL_INCLUDE_DIR})

# The queue's own mutex orders memory already, and ThreadSanitizer cannot follow a fence.
target_compile_definitions(blobcheck_engine PRIVATE BOOST_ASIO_DISABLE_FENCED_BLOCK)

# Unoptimised, the kernels are too slow to test.
target_compile_options(blobcheck_hash PRIVATE -O2)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  # The SHA instructions have no VEX form, and on Intel they stall after a 256-bit register is used.
  target_compile_options(blobcheck_hash PRIVATE -mprefer-vector-width=128)
  if(BLOBCHECK_USES_ZIG)
    # Zig forbids 512-bit vectors even to a function that asks for them. This enables no instruction.
    target_compile_options(blobcheck_hash PRIVATE -mcpu=baseline+evex512)
  endif()
endif()
if(MINGW)
  # GCC spills wide vectors with aligned moves, to a stack that it cannot align on Windows.
  target_compile_options(blobcheck_hash PRIVATE -Wa,-muse-unaligned-vector-move)
  # Asio includes windows.h, and this keeps most of its macros out.
  target_compile_definitions(blobcheck_engine PRIVATE NOGDI NOUSER WIN32_LEAN_AND_MEAN)
  # As much stack as Linux gives each thread, and the library of its guards, which libc has there.
  target_link_options(blobcheck_base PUBLIC LINKER:--stack,8388608 -fstack-protector-strong)
endif()
if(APPLE OR BLOBCHECK_USES_ZIG)
  # An old Asio does not know that libc++ has dropped std::result_of.
  target_compile_definitions(blobcheck_engine PRIVATE BOOST_ASIO_HAS_STD_INVOKE_RESULT=1)
endif()
if(BLOBCHECK_SANITIZE STREQUAL "thread")
  set_source_files_properties(engine/workers.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=thread)
endif()

add_executable(blobcheck cli/main.cpp)
target_link_libraries(blobcheck PRIVATE blobcheck_cli)
if(BLOBCHECK_TARGET MATCHES "^linux-")
  target_sources(blobcheck PRIVATE platform/static_glibc/name_services.cpp)
endif()
set_target_properties(blobcheck PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# Structs here give every member a default, so leaving one out of an initializer is meant.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wnon-virtual-dtor
                    -Wno-missing-field-initializers)
if(BLOBCHECK_WERROR)
  add_compile_options(-Werror)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC 12 sees overlapping copies in std::string's operator+ where there are none.
  add_compile_options(-Wno-restrict)
  # It builds a tenth faster if it collects its garbage later.
  add_compile_options(--param=ggc-min-heapsize=1000000)
endif()

if(BLOBCHECK_SANITIZE)
  add_compile_options(-fsanitize=${BLOBCHECK_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${BLOBCHECK_SANITIZE})
endif()
if(BLOBCHECK_SANITIZE MATCHES "address")
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
endif()

add_compile_options(-fstack-protector-strong -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
add_compile_definitions(_FILE_OFFSET_BITS=64)
if(NOT APPLE AND NOT BLOBCHECK_USES_ZIG)
  add_link_options(LINKER:--as-needed)
endif()

find_program(CCACHE ccache)
if(CCACHE)
  # With relative paths and in any locale, clones and presets share what they compile.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_SLOPPINESS=locale
                                  ${CCACHE})
endif()

# File by file, these headers would take most of the time. The first target compiles them for all.
function(blobcheck_precompile target)
  if(CMAKE_UNITY_BUILD)
    return()
  elseif(target STREQUAL "blobcheck_base")
    target_precompile_headers(${target} PRIVATE <algorithm> <chrono> <functional> <future> <map>
                              <set> <span> <unordered_map> <variant> <fmt/format.h>
                              <boost/filesystem/path.hpp>)
  elseif(NOT target STREQUAL "blobcheck_hash") # It has other options.
    target_precompile_headers(${target} REUSE_FROM blobcheck_base)
  endif()
endfunction()

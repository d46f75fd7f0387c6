# The libraries as this machine has them installed. libcurl is loaded at run time.
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(CURL REQUIRED)
find_package(TBB CONFIG REQUIRED)
find_package(Boost CONFIG REQUIRED COMPONENTS filesystem)
find_package(CLI11 CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_path(ISAL_INCLUDE_DIR isa-l/erasure_code.h REQUIRED)
find_library(ISAL_LIBRARY isal REQUIRED)
# Its own package would link a shared library, on some systems. The headers are enough.
find_path(TOML_INCLUDE_DIR toml++/toml.h REQUIRED)
add_library(toml_headers INTERFACE IMPORTED)
target_include_directories(toml_headers INTERFACE ${TOML_INCLUDE_DIR})

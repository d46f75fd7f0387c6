# ISA-L's erasure codes and CRCs. Every variant gives the same bytes.
set(isal ${SOURCES}/libisal)
add_library(isal STATIC ${isal}/erasure_code/ec_base.c ${isal}/crc/crc_base.c
                        ${isal}/crc/crc64_base.c)
target_include_directories(isal PRIVATE ${isal}/include ${isal}/erasure_code ${isal}/crc)
# libcrypto has a function of that name too.
target_compile_definitions(isal PRIVATE gf_mul=isal_gf_mul)

if(BLOBCHECK_USES_ZIG)
  # Its assembly for ARM is written for ELF, so macOS gets the plain C, which libcxx tests.
  set(variants ${isal}/erasure_code/ec_base_aliases.c ${isal}/crc/crc_base_aliases.c)
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  enable_language(ASM)
  file(GLOB variants ${isal}/erasure_code/aarch64/*.[cS] ${isal}/crc/aarch64/*.[cS])
  # These hold a table's absolute address among their code, which -static-pie cannot relocate.
  file(GLOB absolute ${isal}/erasure_code/aarch64/*_mad_neon.S)
  list(REMOVE_ITEM variants ${absolute})
  foreach(original IN LISTS absolute)
    file(READ ${original} code)
    string(REGEX REPLACE "ldr[ \t]+x_const, =const_tbl"
                         "adrp x_const, const_tbl\nadd x_const, x_const, :lo12:const_tbl" code "${code}")
    cmake_path(GET original FILENAME name)
    file(WRITE ${CMAKE_BINARY_DIR}/${name} "${code}")
    list(APPEND variants ${CMAKE_BINARY_DIR}/${name})
  endforeach()
  target_compile_definitions(isal PRIVATE $<$<COMPILE_LANGUAGE:ASM>:__ASSEMBLY__>)
else()
  enable_language(ASM_NASM)
  file(GLOB variants ${isal}/erasure_code/*.asm ${isal}/crc/crc16_*.asm ${isal}/crc/crc32_*.asm)
  list(APPEND variants ${isal}/erasure_code/ec_highlevel_func.c ${isal}/crc/crc_multibinary.asm)
  target_compile_definitions(isal PRIVATE HAVE_AS_KNOWS_AVX512 AS_FEATURE_LEVEL=10)
endif()
target_sources(isal PRIVATE ${variants})
install(TARGETS isal DESTINATION lib)

# ISA-L 2.30's code for ARM is written for Linux. This makes of it what Apple silicon needs, in a
# form that also builds for Linux, where the tests of a release run it.

# usage: rewrite(PATTERN REPLACEMENT), in the variable `code`
function(rewrite pattern replacement)
  string(REGEX REPLACE "${pattern}" "${replacement}" code "${code}")
  set(code "${code}" PARENT_SCOPE)
endfunction()

function(add_apple_silicon_code library)
  set(codes ${isal}/erasure_code/aarch64)
  set(crcs ${isal}/crc/aarch64)
  file(GLOB originals ${codes}/*_mad_neon.S ${codes}/*_dot_prod_neon.S ${codes}/*_highlevel_func.c
                      ${crcs}/crc32_*_crc_ext.S ${crcs}/crc32_aarch64_common.h)
  foreach(original IN LISTS originals)
    file(READ ${original} code)
    cmake_path(GET original FILENAME name)
    # macOS may clear x18 at any moment. x_tbl1 is free by the time that x_const is set.
    rewrite("x_const[ \t]+\\.req[ \t]+x18" "x_const .req x_tbl1")
    # Beside the code, the table needs no relocation.
    rewrite("\\.section \\.data" "")
    rewrite("ldr[ \t]+x_const, =const_tbl" "adr x_const, .Lconst_tbl")
    rewrite("\nconst_tbl:" "\n.Lconst_tbl:")
    # The assembly reads the whole register of each int, whose upper half C leaves undefined.
    rewrite("(extern void [a-z0-9_]+)\\(int len, int vec, int vec_i," "\\1(long, long, long,")
    rewrite("(extern void [a-z0-9_]+)\\(int len, int vlen," "\\1(long, long,")
    if(APPLE)
      # Mach-O has no .type or .size, starts C's names with _, and local labels with L.
      rewrite("\n[ \t]*\\.(type|size)[ \t][^\n]*" "")
      rewrite("\\.global[ \t]+" ".p2align 2\n.global _")
      rewrite("\n([a-z0-9_]+_(neon|crc_ext)):" "\n_\\1:")
      rewrite("([ \t\n])\\.(L|return_|less|loop_|align_|zero_length)" "\\1L\\2")
    endif()
    file(WRITE ${CMAKE_BINARY_DIR}/apple_silicon/${name} "${code}")
    target_sources(${library} PRIVATE ${CMAKE_BINARY_DIR}/apple_silicon/${name})
  endforeach()
  target_sources(${library} PRIVATE isal_apple_silicon.c)
endfunction()

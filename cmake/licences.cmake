# The licences of what is compiled into a release, as Debian's packages state them.
set(licences ${CMAKE_INSTALL_DOCDIR}/licences)
set(packages libboost1.74-dev:boost libcli11-dev:cli11 libfmt-dev:fmt libtbb-dev:onetbb
             libtomlplusplus-dev:tomlplusplus nlohmann-json3-dev:nlohmann-json)
set(common_texts Apache-2.0)

if(BLOBCHECK_TARGET)
  list(APPEND packages libisal-dev:isa-l libssl-dev:openssl)
  if(APPLE)
    foreach(library libcxx libcxxabi libunwind)
      install(FILES ${tools}/zig/lib/zig/${library}/LICENSE.TXT DESTINATION ${licences}
              RENAME ${library}.txt)
    endforeach()
    install(FILES ${tools}/zig/LICENSE DESTINATION ${licences} RENAME zig-compiler-rt.txt)
  else()
    list(APPEND packages libcurl4-openssl-dev:curl gcc-12-base:libstdc++-and-libgcc)
    list(APPEND common_texts GPL-3 LGPL-2.1)
    if(WIN32)
      list(APPEND packages mingw-w64-common:mingw-w64-and-winpthreads)
    else()
      list(APPEND packages libc6-dev:glibc)
    endif()
  endif()
else()
  # Only the .deb is handed on. Boost's package has another name in each release of Debian.
  file(GLOB boost RELATIVE /usr/share/doc /usr/share/doc/libboost1.*-dev)
  list(TRANSFORM boost APPEND :boost)
  list(POP_FRONT packages)
  list(APPEND packages ${boost})
  set(for_the_deb OPTIONAL COMPONENT deb EXCLUDE_FROM_ALL)
endif()

foreach(entry IN LISTS packages)
  string(REGEX MATCH "(.*):(.*)" entry ${entry})
  install(FILES /usr/share/doc/${CMAKE_MATCH_1}/copyright DESTINATION ${licences}
          RENAME ${CMAKE_MATCH_2}.txt ${for_the_deb})
endforeach()
# Debian's files only point to these.
foreach(text IN LISTS common_texts)
  install(FILES /usr/share/common-licenses/${text} DESTINATION ${licences} RENAME ${text}.txt
          ${for_the_deb})
endforeach()

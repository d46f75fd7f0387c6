# The same directory as $tools in scripts/common.sh.
if(NOT "$ENV{BLOBCHECK_TOOLS}" STREQUAL "")
  set(tools $ENV{BLOBCHECK_TOOLS})
elseif(NOT "$ENV{XDG_CACHE_HOME}" STREQUAL "")
  set(tools $ENV{XDG_CACHE_HOME}/blobcheck/tools)
else()
  set(tools $ENV{HOME}/.cache/blobcheck/tools)
endif()

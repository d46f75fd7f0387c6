# shellcheck shell=bash
# Builds for Windows, and keeps a Wine running until the script ends. Needs common.sh.

# shellcheck disable=SC2154 # $root is common.sh's.
export WINEPREFIX=$root/build/wine WINEDEBUG=-all LC_ALL=C.UTF-8
# So that Wine neither offers to download .NET and a browser, nor adds to the user's menus.
export WINEDLLOVERRIDES=mscoree,mshtml,winemenubuilder.exe=

# usage: build_for_windows [CMAKE_BUILD_OPTION...]
build_for_windows() {
  "$root/scripts/dependencies" windows
  configure windows
  build windows "$@"
}

# Its services would otherwise start with the first program, and hold that one's output open.
start_wine() {
  install_packages try-windows
  mkdir -p "$WINEPREFIX"
  wineserver -k || true
  wineserver -w
  trap 'wineserver -k' EXIT
  wineserver -p
  DISPLAY='' wineboot &>/dev/null </dev/null
}

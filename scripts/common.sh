# shellcheck shell=bash
# What the scripts beside this file share. All of it prints on standard error only.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
tools=${BLOBCHECK_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/blobcheck/tools}
[[ $tools == /* ]] || tools=$PWD/$tools

say() {
  printf '%s\n' "$*" >&2
}

# Prints the lines of files, less comments and blank lines.
entries_of() {
  sed -E 's/[[:space:]]*#.*//; /^$/d' "$@"
}

# usage: install_packages LIST...
# Installs those Debian packages of scripts/packages/LIST.txt that are missing.
install_packages() {
  local list package missing=() as_root=()
  if ! command -v dpkg-query >/dev/null; then
    say "This is not Debian or Ubuntu: install the like of what $root/scripts/packages/ lists."
    return
  fi
  for list in "$@"; do
    for package in $(entries_of "$root/scripts/packages/$list.txt"); do
      if [[ $(dpkg-query -W -f '${db:Status-Status} ' "$package" 2>/dev/null) != installed* ]]; then
        missing+=("$package")
      fi
    done
  done
  ((${#missing[@]} > 0)) || return 0

  say "Installing the packages that are missing: ${missing[*]}"
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      say "There is no sudo. As root, run: apt-get install ${missing[*]}"
      return 1
    fi
    as_root=(sudo)
  fi
  # One dead repository fails the update, and need not stop the installation.
  "${as_root[@]}" apt-get update -qq >&2 </dev/null || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2 </dev/null
}

# Puts the programs of scripts/packages/conda-forge.txt in $tools/bin, or says why it cannot.
install_tools() {
  local wanted=$root/scripts/packages/conda-forge.txt installed=$tools/blobcheck-specs.txt
  local specs action=create
  if cmp -s "$wanted" "$installed"; then
    return
  fi
  mapfile -t specs < <(entries_of "$wanted")
  if ! command -v micromamba >/dev/null; then
    say "There is no micromamba, so these are not installed: ${specs[*]}"
    return
  fi
  say "Installing from conda-forge into $tools: ${specs[*]}"
  [[ ! -d $tools/conda-meta ]] || action=install
  micromamba "$action" -y -q -p "$tools" --override-channels -c conda-forge "${specs[@]}" >&2
  cp "$wanted" "$installed"
}

# usage: configure PRESET [CMAKE_OPTION...]
configure() {
  (cd "$root" && cmake --log-level=WARNING --preset "$@") >&2 </dev/null
}

# usage: build PRESET [CMAKE_BUILD_OPTION...]
build() {
  cmake --build "$root/build/$1" --parallel "$(nproc)" "${@:2}" >&2 </dev/null
}

# usage: run_unit_tests PRESET
run_unit_tests() {
  ctest --test-dir "$root/build/$1" --parallel "$(nproc)" --output-on-failure --no-tests=error >&2
}

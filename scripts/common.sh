# shellcheck shell=bash
# What the scripts beside this file share. All of it prints on standard error only.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
tools=${BLOBCHECK_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/blobcheck/tools}
[[ $tools == /* ]] || tools=$PWD/$tools
# shellcheck disable=SC2034 # Other scripts use it.
acceptance_suite=$root/../shared/acceptance
# shellcheck disable=SC2034 # Other scripts use it.
release_targets=(linux-x86_64 linux-aarch64 windows macos macos-x86_64)

say() {
  printf '%s\n' "$*" >&2
}

# usage: require_among "TARGETS" WORD...
require_among() {
  local word
  for word in "${@:2}"; do
    [[ " $1 " == *" $word "* ]] || { say "There is no target $word. There are: $1" && exit 2; }
  done
}

# Prints the lines of files, less comments and blank lines.
entries_of() {
  sed -E 's/[[:space:]]*#.*//; /^$/d' "$@"
}

# usage: as_root COMMAND...
as_root() {
  if ((EUID == 0)); then
    "$@"
  else
    sudo "$@"
  fi >&2 </dev/null
}

# One dead repository fails the update, and need not stop what follows.
update_package_lists() {
  as_root apt-get update -qq || true
}

has_apt() {
  command -v apt-get >/dev/null && command -v dpkg-query >/dev/null
}

# usage: name_packages_without_apt LIST...
name_packages_without_apt() {
  local manager rest list
  while read -r manager rest; do
    if [[ $1 == build ]] && command -v "$manager" >/dev/null; then
      [[ $manager == brew ]] || ((EUID == 0)) || manager="sudo $manager"
      # Once CMake has found them, there is no need to name them at every run.
      [[ -e $root/build/release/build.ninja ]] ||
        say "There is no apt here, so nothing is installed. The build needs:"$'\n'"    $manager $rest"
      shift
      break
    fi
  done < <(entries_of "$root/scripts/packages/without-apt.txt")
  for list in "$@"; do
    say "There is no apt here: install the like of what $root/scripts/packages/$list.txt lists."
  done
}

# usage: install_packages LIST...
# Installs those Debian packages of scripts/packages/LIST.txt that are missing.
install_packages() {
  local list package missing=() installer=$root/scripts/install-without-services
  if ! has_apt; then
    name_packages_without_apt "$@"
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
  if ((EUID != 0)) && ! command -v sudo >/dev/null; then
    say "There is no sudo. As root, run: apt-get update; $installer ${missing[*]}"
    return 1
  fi
  update_package_lists
  as_root "$installer" "${missing[@]}"
}

# usage: unpack_package PACKAGE
# The directory gets its name only when it is whole.
unpack_package() (
  mkdir -p "$tools/debian"
  work=$(mktemp -d "$tools/debian/.unpacking.XXXXXX") || exit
  trap 'rm -rf "$work"' EXIT
  cd "$work" &&
    apt-get download -qq -o "APT::Sandbox::User=$(id -un)" "$1" >&2 </dev/null &&
    dpkg-deb -x ./*.deb files &&
    { mv -T files "$tools/debian/$1" || [[ -d $tools/debian/$1 ]]; }
)

# Puts the files of each package of scripts/packages/unpacked.txt in $tools/debian/PACKAGE.
unpack_servers() {
  local package
  has_apt || return 0
  for package in $(entries_of "$root/scripts/packages/unpacked.txt"); do
    [[ ! -d $tools/debian/$package ]] || continue
    say "Unpacking $package into $tools/debian, without installing it."
    unpack_package "$package" || { update_package_lists && unpack_package "$package"; } ||
      say "Could not unpack $package, so the tests will look for its programs on PATH."
  done
}

# Puts the programs of scripts/packages/conda-forge*.txt below $tools, or says why it cannot.
install_tools() {
  install_from_conda_forge conda-forge "$tools"
  install_from_conda_forge conda-forge-llama "$tools/llama"
}

# usage: install_from_conda_forge LIST DIRECTORY
install_from_conda_forge() {
  local wanted=$root/scripts/packages/$1.txt tools=$2 installed=$2/blobcheck-specs.txt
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
  # micromamba creates nothing in a directory that unpack_servers has used, but it installs there.
  if [[ $(ls -A "$tools" 2>/dev/null) == debian ]]; then
    mkdir "$tools/conda-meta"
    touch "$tools/conda-meta/history"
  fi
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

# shellcheck shell=bash
# Fetches source packages, and packages of other architectures, from the Debian mirrors that this
# machine uses. Apt gets a state of its own, so the machine's is not touched. Needs common.sh.

# shellcheck disable=SC2154 # $tools is common.sh's.
own_apt_state=$tools/apt

# usage: own_apt apt-get|apt-cache ARGUMENT...
own_apt() {
  "$1" -qq -c "$own_apt_state/apt.conf" "${@:2}" </dev/null
}

debian_mirrors() {
  # shellcheck disable=SC2016 # Apt expands these.
  apt-get indextargets --format '$(REPO_URI) $(RELEASE) $(COMPONENT)' 'Origin: Debian' \
    'Created-By: Packages' | sort -u
}

# Fetches the indexes, unless they are less than an hour old.
update_own_apt() {
  local state=$own_apt_state mirrors
  [[ -z $(find "$state/updated" -mmin -60 2>/dev/null) ]] || return 0
  [[ -n $(debian_mirrors) ]] || update_package_lists
  mirrors=$(debian_mirrors)
  if [[ -z $mirrors ]]; then
    say "Apt knows no mirror of Debian's. Releases are built on Debian 12."
    return 1
  fi
  mkdir -p "$state"/{lists,archives}/partial
  touch "$state/status"
  awk '{print "deb-src", $0; print "deb", $0}' <<<"$mirrors" >"$state/sources.list"
  # The machine's hooks would act on its own state.
  cat >"$state/apt.conf" <<EOF
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
#clear APT::Architectures;
APT { Architecture arm64; Sandbox::User "$(id -un)"; };
Dir { State "$state"; State::status "$state/status"; Cache "$state"; };
Dir::Etc { SourceList "$state/sources.list"; SourceParts "-"; };
EOF
  own_apt apt-get update >&2
  touch "$state/updated"
}

# usage: download_newest Sources|Packages NAME
# Into the current directory. A mirror's index can name a version whose files it does not have yet.
download_newest() {
  local command=(download) version
  [[ $1 != Sources ]] || command=(source --download-only --only-source)
  update_own_apt
  for version in $(own_apt apt-cache madison "$2" |
    awk -v name="$2" -v kind="$1" '$1 == name && $NF == kind {print $3}' | sort -Vru); do
    own_apt apt-get "${command[@]}" "$2=$version" >&2 && return
    say "WARNING: the mirror does not give $2 $version. Trying an older one, which may lack fixes."
    rm -f ./*.dsc
  done
  say "Could not download $2."
  return 1
}

# usage: unpack_source NAME DIRECTORY
# With Debian's patches, which hold its security fixes.
unpack_source() {
  download_newest Sources "$1"
  dpkg-source -q --no-check --no-copy -x "$1"_*.dsc "$2" >/dev/null # Apt has checked it.
}

# usage: unpack_arm64_package NAME DIRECTORY
unpack_arm64_package() {
  download_newest Packages "$1"
  dpkg-deb -x "$1"_*.deb "$2"
}

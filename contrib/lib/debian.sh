# shellcheck shell=bash
# What the scripts in contrib/ need from Debian: packages, and the source of the installed Slurm.

COMMAND_PACKAGES=(
  libcctz-dev libcli11-dev libcsv-dev libfmt-dev libhwloc-dev libutf8proc-dev rapidjson-dev
  tzdata zlib1g-dev autoconf automake libtool make g++ pkg-config
)
# Slurm's own configure wants MUNGE's headers.
BUILD_PACKAGES=("${COMMAND_PACKAGES[@]}" dpkg-dev libmunge-dev python3 check librapidcheck-dev)

# Debian 12's default, 14, cannot parse the ranges of its own C++ library.
# shellcheck disable=SC2034
CLANG=19

# Debian's Python modules are invisible to any other python3 that comes first in PATH.
: "${PYTHON:=/usr/bin/python3}"

# Prints the comment at the top of the running script.
usage() {
  sed -n '2,/^set /s/^# \?//p' "$0"
  exit
}

say() { printf '==> %s\n' "$*" >&2; }

die() {
  printf '%s: %s\n' "$0" "$*" >&2
  exit 1
}

# quietly LOG COMMAND...: shows the end of the command's output only if it fails.
quietly() {
  local log=$1
  shift
  "$@" >"$log" 2>&1 && return
  tail -n 20 "$log" >&2
  die "$1 failed; its whole output is in $log"
}

# configured BUILD NAME: what configure found in that build folder.
configured() { sed -n "s/^ *\"$2\": \"\(.*\)\",\?$/\1/p" "$1/testsuite/testbed/build.json"; }

# build_beside BUILD FOLDER [ARGUMENT...]: contrib/build in another folder, for the Slurm of BUILD.
build_beside() {
  local first=$1 script
  script=$(dirname "${BASH_SOURCE[0]}")/../build
  [[ -f $first/configured ]] || DOVETAIL_BUILD_DIR=$first "$script" --configure-only || return
  DOVETAIL_BUILD_DIR=$2 "$script" "${@:3}" "--with-slurm=$(configured "$first" slurm_prefix)" \
    "--with-slurm-source=$(configured "$first" slurm_source)" \
    "--with-slurm-build=$(configured "$first" slurm_build)"
}

is_installed() { [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif command -v sudo >/dev/null; then
    sudo "$@"
  else
    die "there is no sudo here. Run this as root first: $*"
  fi
}

# install_missing PACKAGE[=VERSION]...: on other systems, configure names what is missing instead.
install_missing() {
  command -v apt-get >/dev/null || return 0
  local package missing=()
  for package; do
    is_installed "${package%%=*}" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "Installing ${missing[*]}"
  # One unreachable repository need not stop us: the next step shows whether it mattered.
  as_root apt-get -qq update >&2 || true
  as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 \
    install --no-install-recommends "${missing[@]}" >/dev/null ||
    die "could not install ${missing[*]}"
}

# The version of Debian's Slurm packages on this machine; empty if there are none.
debian_slurm_version() {
  is_installed slurm-wlm-basic-plugins || return 0
  dpkg-query -W -f "\${${1:-Version}}" slurm-wlm-basic-plugins
}

# install_slurm PACKAGE...: adds parts of Debian's Slurm, but never upgrades a Slurm that is there,
# and never puts Debian's beside a site's own.
install_slurm() {
  [[ -z ${DOVETAIL_SLURM_PREFIX:-} ]] || return 0
  local version
  version=$(debian_slurm_version)
  if [[ -n $version ]]; then
    install_missing "${@/%/=$version}"
  elif ! PATH=$PATH:/usr/local/sbin:/usr/sbin command -v slurmctld >/dev/null; then
    install_missing "$@"
  fi
}

install_command_packages() {
  install_missing "${COMMAND_PACKAGES[@]}"
  # A host without slurmctld may still have a site's own Slurm.
  if [[ -n $(debian_slurm_version) ]] || ! command -v sinfo >/dev/null; then
    install_slurm libslurm-dev
  fi
}

install_build_packages() {
  install_missing "${BUILD_PACKAGES[@]}"
  install_slurm slurmctld libslurm-dev
}

# The -core packages of MariaDB bring its programs without a system-wide database.
install_cluster_packages() {
  install_missing munge mariadb-server-core mariadb-client-core
  install_slurm slurmctld slurmd slurmdbd slurmrestd slurm-client
}

# The addresses of the machine's apt archives that offer Slurm, with Debian's main one last.
slurm_archives() {
  apt-cache madison slurmctld | awk '$NF == "Packages" { sub("/$", "", $5); print ($6 ~ /security/), $5 }' |
    sort -ru | cut -d' ' -f2
}

# write_source_lists DIR: deb-src twins of those of the machine's apt sources that offer Slurm.
write_source_lists() {
  local out=$1 list parts file
  eval "$(apt-config shell list Dir::Etc::sourcelist/f parts Dir::Etc::sourceparts/d)"
  # Other vendors' repositories seldom carry source, and would only slow the update or fail it.
  local archives
  archives=$(slurm_archives)
  for file in "$list" "$parts"/*.list "$parts"/*.sources; do
    if ! grep -qsF -- "$archives" "$file"; then
      continue
    elif [[ $file == *.sources ]]; then
      sed -E 's/^Types:.*/Types: deb-src/I' "$file" >"$out/part-${file##*/}"
    else
      sed -En 's/^[[:space:]]*deb[[:space:]]/deb-src /p' "$file" >"$out/part-${file##*/}"
    fi
  done
}

# fetch_slurm_source DIR: unpacks the source of Debian's installed Slurm as DIR/source. Apt works
# on private lists under DIR, so this needs no root and leaves the machine's settings alone.
fetch_slurm_source() {
  local dir=$1 version
  version=$(debian_slurm_version source:Version)
  [[ -n $version ]] ||
    die "this Slurm is not Debian's. Set DOVETAIL_SLURM_SOURCE to the folder of its source."
  say "Fetching the source of Slurm $version"
  rm -rf "$dir/apt"
  mkdir -p "$dir"/apt/{parts,lists/partial,cache}
  write_source_lists "$dir/apt/parts"
  local apt=(apt-get -o Dir::Etc::sourcelist=/dev/null -o "Dir::Etc::sourceparts=$dir/apt/parts"
    -o "Dir::State::lists=$dir/apt/lists" -o "Dir::Cache=$dir/apt/cache")
  (
    cd "$dir/apt" || exit
    "${apt[@]}" update >update.log 2>&1 || tail -n 5 update.log >&2
    # The archive drops a revision once it has a newer one; configure checks that it still fits.
    "${apt[@]}" source "slurm-wlm=$version" >source.log 2>&1 ||
      quietly "$PWD/source.log" "${apt[@]}" source slurm-wlm
  ) || exit
  mv "$dir"/apt/slurm-wlm-*/ "$dir/source"
  rm -rf "$dir/apt"
}

# unpack_slurm_source FILE DIR: unpacks a tarball or a source RPM of Slurm as DIR/source.
unpack_slurm_source() {
  local file=$1 dir=$2 found
  say "Unpacking $file"
  rm -rf "$dir/unpacked"
  mkdir -p "$dir"/unpacked/{rpm,tree}
  if [[ $file == *.rpm ]]; then
    rpm2archive - <"$file" | tar -C "$dir/unpacked/rpm" -xz || die "$file is no RPM"
    found=$(find "$dir/unpacked/rpm" -name 'slurm*.tar*' -print -quit)
    [[ -n $found ]] || die "$file holds no tarball of Slurm: give its source RPM"
    [[ -z $(find "$dir/unpacked/rpm" -name '*.patch') ]] ||
      die "$file has patches. Apply them with rpmbuild -rp, and give the folder that it makes."
    file=$found
  fi
  tar -C "$dir/unpacked/tree" --strip-components=1 --no-same-owner -xf "$file" ||
    die "$file is no tarball"
  mv "$dir/unpacked/tree" "$dir/source"
  rm -rf "$dir/unpacked"
}

# configure_slurm_source SOURCE DIR: generates Slurm's config.h in DIR. Of the options that Debian
# builds with, it repeats those that change what the headers declare.
configure_slurm_source() {
  local source=$1 dir=$2 options=()
  if [[ -f $source/debian/rules ]]; then
    mapfile -t options < <(grep -m1 'dh_auto_configure --' "$source/debian/rules" |
      grep -oE -- '--(en|dis)able-(debug|front-end|memory-leak-debug|multiple-slurmd)')
  fi
  say "Configuring Slurm's headers"
  rm -rf "$dir"
  mkdir -p "$dir"
  (
    cd "$dir" || exit
    quietly "$PWD/configure.out" "$source/configure" --no-create "${options[@]}"
    quietly "$PWD/status.out" ./config.status slurm/slurm_version.h config.h
  ) || exit
}

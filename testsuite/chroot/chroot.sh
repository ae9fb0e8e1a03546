# shellcheck shell=bash
# Debian systems in a folder, for tests against other releases and for tests of the package.

need_root() { ((EUID == 0)) || die "a chroot needs root: run this with sudo"; }

# bootstrap SUITE DIR: a minimal Debian, from the archive that this machine uses.
bootstrap() {
  local suite=$1 root=$2 mirror script=$1
  install_missing debootstrap git
  [[ -n $(slurm_archives) ]] || apt-get -qq update || true
  mirror=$(slurm_archives | tail -n 1)
  [[ -n $mirror ]] || die "none of this machine's apt sources is a Debian archive"
  say "Installing Debian $suite in $root"
  mkdir -p "$root"
  chmod 755 "$root"
  # debootstrap has no script for a release that is newer than itself, and sid's fits those.
  [[ -f /usr/share/debootstrap/scripts/$script ]] || script=sid
  quietly "$root/bootstrap.out" debootstrap --variant=minbase "$suite" "$root" "$mirror" "$script"
  echo "force-unsafe-io" >"$root/etc/dpkg/dpkg.cfg.d/unsafe-io"
  apt-config dump | grep -i '^Acquire::.*\(proxy\|check-\)' >"$root/etc/apt/apt.conf.d/host" || true
  cp /etc/hosts "$root/etc/hosts"
  # No package may start a service: the chroot shares this machine's network.
  printf '#!/bin/sh\nexit 101\n' >"$root/usr/sbin/policy-rc.d"
  chmod +x "$root/usr/sbin/policy-rc.d"
}

# inside DIR FOLDER COMMAND...: runs a command in FOLDER of the chroot. The mounts are private
# to it and vanish with it, so removing DIR afterwards is safe.
inside() {
  local root=$1 folder=$2 name kept=()
  shift 2
  for name in PLUGINS KEEP TERM http_proxy https_proxy no_proxy; do
    [[ ! -v $name ]] || kept+=("$name=${!name}")
  done
  # shellcheck disable=SC2016  # expanded by the inner shell
  unshare --mount sh -ec '
    mount -t proc proc "$1/proc"
    mount --rbind /dev "$1/dev"
    mount --rbind /sys "$1/sys"
    exec chroot "$@"' sh "$root" env -i -C "$folder" HOME=/root LANG=C.UTF-8 \
    DEBIAN_FRONTEND=noninteractive PATH=/usr/lib/ccache:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin \
    "${kept[@]}" "$@"
}

# copy_checkout FROM TO: the files of a git checkout, uncommitted changes included. They keep their
# times, so that a second copy to the same place rebuilds only what changed.
copy_checkout() {
  local from=$1 to=$2
  mkdir -p "$to"
  [[ ! -f $to/.copied ]] || (cd "$to" && xargs -0 rm -f <.copied)
  git -C "$from" ls-files -z --cached --others --exclude-standard >"$to/.copied" ||
    die "this needs a git checkout"
  tar -C "$from" -c --null --ignore-failed-read -T "$to/.copied" | tar -C "$to" -x --no-same-owner
}

# scratch_folder: sets scratch to a folder that goes when the script ends, unless KEEP is set.
scratch_folder() {
  scratch=$(mktemp -d -t dovetail-chroot-XXXXXX)
  if [[ -n ${KEEP:-} ]]; then
    say "Keeping $scratch"
  else
    trap 'rm -rf --one-file-system "$scratch"' EXIT
  fi
}

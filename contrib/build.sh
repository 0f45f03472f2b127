# Installs packages and builds, for the scripts that start from a fresh clone. They set `root` to
# the top of the clone, and source this.
# shellcheck shell=bash disable=SC2034,SC2154

readonly build_packages=(
  autoconf automake libtool make g++ pkg-config libucx-dev libopenmpi-dev openmpi-bin libevent-dev
  libpmix-dev libhwloc-dev libibverbs-dev libisal-dev libcli11-dev nlohmann-json3-dev libgtest-dev
  libgmock-dev libbenchmark-dev libmnl-dev libmicrohttpd-dev
)
readonly lab_packages=(iproute2 ethtool nftables hostname mount)
readonly guest_packages=(qemu-system-x86 busybox-static cpio kmod iproute2 ibverbs-providers
  valgrind)
readonly plot_packages=(python3-pygal)

readonly test_packages=(tshark hpcc netpipe-openmpi ucx-utils jq tcl dpkg-dev curl procps systemd
  ansible-core python3-apt libsnmp40 clang libclang-rt-dev python3-pytest python3-pytest-xdist
  python3-pytest-timeout)
readonly matrix_packages=(ucx-utils libmpich-dev mpich debootstrap munge slurmctld slurmd slurm-client
  environment-modules bash-completion man-db)
readonly full_matrix_packages=(git gfortran libcoarrays-openmpi-dev)
# Lmod's own package would remove environment-modules, so it is only unpacked, and needs these.
readonly lmod_packages=(lua5.3 lua-filesystem lua-json lua-posix lua-term tcl)
readonly lint_packages=(clang-format-14 clang-tidy-22 shellcheck)

install_packages() { # PACKAGE...
  local package missing=() sudo=()
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian, so nothing is installed. Debian 12 would need: $*" >&2
    return 0
  fi
  for package in "$@"; do
    dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0

  if ((EUID == 0)); then
    echo "Installing with apt-get: ${missing[*]}"
  elif command -v sudo >/dev/null; then
    echo "Installing with apt-get, through sudo: ${missing[*]}"
    sudo=(sudo)
  else
    echo "There is no sudo here. As root, run: apt-get install ${missing[*]}" >&2
    return 1
  fi
  local apt=("${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)
  # One source that is out of reach fails the update, though the others may have all we need.
  "${apt[@]}" update || true
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null
}

logged() { # LOG COMMAND...
  "${@:2}" >>"$1" 2>&1 && return
  tail -n 40 "$1" >&2
  echo "Failed: ${*:2}. The whole output is in $1" >&2
  return 1
}

# Copies what a fresh clone has. A tarball lists that in MANIFEST.
copy_sources() ( # FOLDER
  set -o pipefail
  mkdir -p "$1" && cd "$root" || return
  if [[ -f MANIFEST ]]; then cat MANIFEST; else git ls-files; fi | xargs -d '\n' cp -p --parents -t "$1"
)

# What build_flavour installs. A caller that needs less may change this.
install_targets=(install)

# Builds in build/FLAVOUR and installs to build/FLAVOUR/prefix.
build_flavour() ( # plain|address|thread [MAKE_TARGET]...
  local folder=$root/build/$1
  local log=$folder/build.log options=("--prefix=$folder/prefix" --enable-werror)
  [[ $1 == plain ]] || options+=("--enable-sanitizer=$1")
  if [[ $root == *[[:space:]]* ]]; then
    echo "libtool cannot build under \"$root\": move it to a path without spaces" >&2
    return 1
  fi
  echo "Building in $folder"
  mkdir -p "$folder" && cd "$folder" && : >"$log" || return
  [[ -x $root/configure ]] || logged "$log" "$root/autogen.sh" || return
  # A Makefile keeps itself up to date, unless the clone has moved or it was configured otherwise.
  if ! grep -qsxF "prefix = $folder/prefix" Makefile || [[ $(./config.status --config) != *--enable-werror* ]]; then
    logged "$log" ../../configure "${options[@]}" || return
  fi
  logged "$log" make -j"$(nproc)" "${install_targets[@]}" || return
  (($# < 2)) || logged "$log" make -j"$(nproc)" "${@:2}"
)

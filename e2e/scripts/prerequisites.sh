# shellcheck shell=bash
# What must come from the operating system.

has() { command -v "$1" >/dev/null; }

require() { has "$1" || die "$1 is missing: $2"; }

can_apt() { is_root && has apt-get; }

# One of the machine's sources may be unreachable; the next command says if that matters.
apt_update() { apt-get update -qq || true; }

apt_install() {
  say "Installing $*"
  apt_update
  DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$@" >/dev/null
}

require_build_tools() {
  require cargo "install Rust with rustup (https://rustup.rs)"
  require cc "install a C toolchain (Debian: build-essential; macOS: xcode-select --install)"
  [ "$(uname)" = Linux ] || return 0
  pkg-config --exists openssl 2>/dev/null && return
  can_apt || die "OpenSSL's headers are missing: install pkg-config and libssl-dev (Fedora: openssl-devel)"
  apt_install pkg-config libssl-dev
}

cni_directory() {
  local directory
  for directory in /usr/lib/cni /usr/libexec/cni /opt/cni/bin; do
    [ ! -x "$directory/bridge" ] || { echo "$directory" && return; }
  done
  return 1
}

# Prints the Debian names of the packages that the cluster lacks.
missing_cluster_packages() {
  local pair
  for pair in containerd:containerd runc:runc buildah:buildah iptables:iptables conntrack:conntrack ip:iproute2 \
    pgrep:procps; do
    has "${pair%:*}" || printf '%s ' "${pair#*:}"
  done
  cni_directory >/dev/null || printf containernetworking-plugins
}

# Prints why no cluster can start here, or nothing if one can.
cluster_obstacle() {
  if [ "$(uname)" != Linux ]; then
    echo "it needs Linux"
  elif ! is_root; then
    echo "it needs root"
  elif ! unshare --net --mount --pid --fork true 2>/dev/null; then
    echo "namespaces cannot be created here"
  elif ! can_apt && [ -n "$(missing_cluster_packages)" ]; then
    echo "these packages are missing: $(missing_cluster_packages)"
  fi
}

install_cluster_packages() {
  local missing
  read -ra missing <<<"$(missing_cluster_packages)"
  [ ${#missing[@]} -eq 0 ] || apt_install "${missing[@]}"
}

# shellcheck shell=bash disable=SC2034
# Where things live. Nothing is kept in the checkout, so all checkouts share one stack.

is_root() { [ "$(id -u)" = 0 ]; }

if is_root; then
  CACHE=${TAILRACE_CACHE:-/var/cache/tailrace-stack}
else
  CACHE=${TAILRACE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/tailrace-stack}
fi
STATE=$CACHE/state
PKI=$CACHE/pki
CONFIG=$ROOT/e2e/config
TARGET=${CARGO_TARGET_DIR:-$ROOT/target}
JAVA=$CACHE/java/lib/jvm/bin/java

PG_VERSION=${TAILRACE_PG_VERSION:-$NEWEST_POSTGRES}
PROFILE=${TAILRACE_PROFILE:-release}

KAFKA_PORT=19092
postgres_port() { echo "154$1"; }

IMAGE_REPOSITORY=localhost/tailrace

export PATH=$STATE/bin:$CACHE/bin:$PATH:/usr/sbin:/sbin

# shellcheck shell=bash
# Loads every part of the stack. The caller sets ROOT to the checkout.

# PostgreSQL runs as another user when we are root, and must be able to read the cache.
umask 022

. "$ROOT/e2e/scripts/versions.sh"
. "$ROOT/e2e/scripts/paths.sh"
. "$ROOT/e2e/scripts/process.sh"
. "$ROOT/e2e/scripts/prerequisites.sh"
. "$ROOT/e2e/scripts/fetch.sh"
. "$ROOT/e2e/scripts/certificates.sh"
. "$ROOT/e2e/scripts/network.sh"
. "$ROOT/e2e/scripts/postgres.sh"
. "$ROOT/e2e/scripts/kafka.sh"
. "$ROOT/e2e/scripts/cgroups.sh"
. "$ROOT/e2e/scripts/cluster.sh"
. "$ROOT/e2e/scripts/image.sh"
. "$ROOT/e2e/scripts/lifecycle.sh"

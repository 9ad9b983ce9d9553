# shellcheck shell=bash
# PostgreSQL: a data directory template for each version, and one shared server.

# PostgreSQL refuses to run as root.
POSTGRES_UID=65534

set_unprivileged() {
  UNPRIVILEGED=(env)
  if is_root; then UNPRIVILEGED=(setpriv "--reuid=$POSTGRES_UID" "--regid=$POSTGRES_UID" --clear-groups); fi
}

give_to_postgres() { if is_root; then chown -R "$POSTGRES_UID:$POSTGRES_UID" "$1"; fi; }

make_postgres_template() {
  local version=$1 folder=$2 options=(--auth=scram-sha-256 --username=postgres --encoding=UTF8 --locale=C --no-sync)
  # Debug builds take a tenth of a second over the usual 4096 rounds.
  ((version < 16)) || options+=(--set scram_iterations=64)
  # On by default from 18, and pg_upgrade needs both sides to agree.
  options+=(--data-checksums)
  mkdir -p "$folder"
  echo postgres >"$folder/password"
  give_to_postgres "$folder"
  set_unprivileged
  (cd / && "${UNPRIVILEGED[@]}" "$CACHE/postgres-$version/bin/initdb" "${options[@]}" \
    "--pwfile=$folder/password" -D "$folder/data" >/dev/null)
  cat "$CONFIG/postgresql.conf" >>"$folder/data/postgresql.conf"
  cp "$CONFIG/pg_hba.conf" "$PKI"/{ca.crt,server.crt,server.key} "$folder/data/"
  give_to_postgres "$folder"
}

postgres_fetch() {
  local packages
  packages=$(postgres_packages "$1")
  conda_fetch "postgres-$1" "$packages"
  cached "postgres-$1-template" "$packages $(cat "$CONFIG"/{postgresql,pg_hba}.conf "$PKI/server.crt" | cksum)" \
    make_postgres_template "$1"
}

postgres_up() {
  local version=$1 name=postgres-$1 addresses=127.0.0.1 port
  daemon_gone "$name" || return 0
  port=$(postgres_port "$version")
  if isolated; then addresses+=,$NODE_IP; fi
  [ -d "$STATE/$name" ] || cp -Rp "$CACHE/$name-template/data" "$STATE/$name"
  set_enter
  set_unprivileged
  daemon "$name" "${ENTER[@]}" "${UNPRIVILEGED[@]}" "$CACHE/$name/bin/postgres" -D "$STATE/$name" -p "$port" \
    -h "$addresses" -c max_connections=400 -c shared_buffers=256MB
  wait_for "PostgreSQL $version" in_network "$CACHE/$name/bin/pg_isready" -h 127.0.0.1 -p "$port"
}

postgres_down() {
  local version
  for version in $POSTGRES_VERSIONS; do daemon_stop "postgres-$version" QUIT; done
}

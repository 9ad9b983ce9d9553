# shellcheck shell=bash
# Starting, entering and stopping the stack as a whole. Starting what is already up changes nothing.

stack_running() { daemon_running kafka; }

require_stack() { stack_running || die "the stack is not running; start it with 'e2e/stack up'"; }

servers_up() {
  fetch_servers
  # A reboot leaves the files of a stack without its processes.
  if ! stack_running; then
    stack_down
    say "Starting PostgreSQL and Kafka"
    mkdir -p "$STATE"/{tmp,ports}
    network_up
  fi
  postgres_up "$PG_VERSION"
  kafka_up
}

stack_up() {
  cluster_up
  operator_install
  say "The stack is up. Try: e2e/stack exec kubectl get pods -A"
}

stack_down() {
  daemon_stop demo KILL
  cluster_down
  postgres_down
  daemon_stop kafka KILL
  network_down
  rm -rf "$STATE"
}

stack_env() {
  local host
  host=$(stack_host)
  kubernetes_env
  export TAILRACE_CACHE=$CACHE TAILRACE_STACK_HOST=$host TAILRACE_PG_VERSION=$PG_VERSION
  export KAFKA_BOOTSTRAP=$host:$KAFKA_PORT
  DATABASE_URL=postgres://postgres:postgres@$host:$(postgres_port "$PG_VERSION")/postgres
  export DATABASE_URL
}

stack_exec() {
  [ $# -gt 0 ] || die "exec needs a command, such as: e2e/stack exec bash"
  require_stack
  stack_env
  set_enter
  exec "${ENTER[@]}" "$@"
}

# cargo builds outside the stack's network, which has no route out, and runs what it built inside.
cargo_in_stack() {
  require_stack
  fetch_tests
  postgres_up "$PG_VERSION"
  (cd "$ROOT" && cargo --config "target.'cfg(unix)'.runner=['$ROOT/e2e/stack', 'exec']" "$@")
}

run_tests() {
  [ -n "${TAILRACE_BIN:-}" ] || (cd "$ROOT" && cargo build --bin tailrace)
  cargo_in_stack test --workspace --test e2e -- "$@"
}

during() {
  [ $# -gt 1 ] || die "during needs a part to start and a command"
  stack_running || trap stack_down EXIT
  "$ROOT/e2e/stack" "$1"
  "${@:2}"
}

with_tools() {
  require_build_tools
  fetch_lint
  exec "$@"
}

# shellcheck shell=bash
# Messages, waiting, and the servers that outlive the command that started them.

say() { printf '==> %s\n' "$*" >&2; }

die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

# wait_for WHAT CMD...
wait_for() {
  local what=$1 deadline=$((SECONDS + 180))
  shift
  until "$@" >/dev/null 2>&1; do
    ((SECONDS < deadline)) || die "timed out waiting for $what; the logs are in $STATE/log"
    sleep 0.25
  done
}

# daemon NAME CMD...: CMD's arguments must mention $STATE, which tells it from a reused process id.
daemon() {
  local name=$1
  shift
  mkdir -p "$STATE/log" "$STATE/pid"
  # Job control gives it a process group of its own, out of reach of the terminal's Ctrl-C.
  (
    set -m
    cd /
    nohup "$@" >"$STATE/log/$name.log" 2>&1 </dev/null &
    echo $! >"$STATE/pid/$name"
  )
}

daemon_pid() { cat "$STATE/pid/$1"; }

daemon_running() {
  [ -f "$STATE/pid/$1" ] && [[ $(ps -ww -o command= -p "$(daemon_pid "$1")") == *"$STATE"* ]]
}

daemon_gone() { ! daemon_running "$1"; }

# daemon_stop NAME SIGNAL
daemon_stop() {
  daemon_running "$1" || return 0
  kill "-$2" "$(daemon_pid "$1")"
  wait_for "$1 to stop" daemon_gone "$1"
}

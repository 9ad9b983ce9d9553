# shellcheck shell=bash
# Where a cluster can run, the whole stack lives in a network namespace with no route out, and the servers
# listen on the pods' bridge. Elsewhere they listen on loopback.

# One for each cache, so that stacks with different caches can run side by side.
NETNS=tailrace-$(cksum <<<"$CACHE" | cut -d" " -f1)
NODE_IP=10.244.0.1

stack_host() { cat "$STATE/host"; }

isolated() { [ "$(stack_host 2>/dev/null)" = "$NODE_IP" ]; }

# Sets ENTER to the words that run a command in the stack's network.
set_enter() {
  if isolated; then ENTER=(nsenter "--net=/run/netns/$NETNS"); else ENTER=(env); fi
}

in_network() {
  set_enter
  "${ENTER[@]}" "$@"
}

network_up() {
  if [ -n "$(cluster_obstacle)" ]; then
    echo 127.0.0.1 >"$STATE/host"
    return
  fi
  install_cluster_packages
  ip netns add "$NETNS"
  echo "$NODE_IP" >"$STATE/host"
  ip -n "$NETNS" link set lo up
  ip -n "$NETNS" link add cni0 address 02:00:0a:f4:00:01 type bridge
  ip -n "$NETNS" addr add "$NODE_IP/24" dev cni0
  ip -n "$NETNS" link set cni0 up
  ip -n "$NETNS" route add 10.96.0.0/16 dev cni0
}

network_down() {
  isolated && [ -e "/run/netns/$NETNS" ] || return 0
  local left
  left=$(ip netns pids "$NETNS" | xargs)
  [ -z "$left" ] || say "Commands started with 'e2e/stack exec' are still running: $left"
  ip netns del "$NETNS"
}

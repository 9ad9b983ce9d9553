# shellcheck shell=bash
# A one-node Kubernetes with real pods. e2e/scripts/node is its first process.

NODE=$STATE/node

kubernetes_env() {
  export KUBECONFIG=$NODE/admin.conf KUBECACHEDIR=$NODE/kubectl-cache
  export HELM_CACHE_HOME=$NODE/helm HELM_CONFIG_HOME=$NODE/helm HELM_DATA_HOME=$NODE/helm
}

# render NAME [USER]: fills in config/kubernetes/NAME.
render() {
  sed -e "s|@NODE@|$NODE|g; s|@NODE_IP@|$NODE_IP|g; s|@CNI@|$(cni_directory)|g; s|@USER@|${2:-}|g" \
    "$CONFIG/kubernetes/$1"
}

write_node_files() {
  local pki=$NODE/pki entry file
  mkdir -m 700 "$NODE"
  mkdir "$NODE"/{pki,cni,var-lib,var-log,sysctl}
  new_certificate "$pki/ca" /CN=kubernetes-ca
  new_certificate "$pki/service-accounts" /CN=service-accounts
  issue "$pki" server /CN=node "subjectAltName=IP:127.0.0.1,IP:$NODE_IP,IP:10.96.0.1,DNS:kubernetes.default.svc"
  for entry in admin=/O=system:masters/CN=admin controllers=/CN=system:kube-controller-manager \
    scheduler=/CN=system:kube-scheduler proxy=/CN=system:kube-proxy kubelet=/O=system:nodes/CN=system:node:stack; do
    issue "$pki" "${entry%%=*}" "${entry#*=}" extendedKeyUsage=clientAuth
    (umask 077 && render kubeconfig.yaml "${entry%%=*}" >"$NODE/${entry%%=*}.conf")
  done
  for file in containerd.toml kubelet.yaml proxy.yaml Corefile; do render $file >"$NODE/$file"; done
  render bridge.conflist >"$NODE/cni/10-bridge.conflist"
}

node_init_pid() { pgrep -P "$(daemon_pid node)"; }

in_node() { nsenter -t "$(node_init_pid)" --net --mount --pid "$@"; }

schedulable() {
  local state
  state=$(in_network kubectl get node stack -o 'jsonpath={.status.conditions[?(@.type=="Ready")].status}{.spec.taints}')
  [ "$state" = True ] && in_network kubectl get serviceaccount/default configmap/kube-root-ca.crt
}

cluster_up() {
  local obstacle
  obstacle=$(cluster_obstacle)
  [ -z "$obstacle" ] || die "Kubernetes cannot start: $obstacle. 'e2e/stack servers' starts the rest."
  servers_up
  fetch_cluster
  kubernetes_env
  daemon_gone node || return 0
  say "Starting Kubernetes"
  cluster_down
  write_node_files
  cgroups_create
  modprobe br_netfilter 2>/dev/null || true # It may be built in; the next line tells.
  in_network sysctl -qw net.ipv4.ip_forward=1 net.bridge.bridge-nf-call-iptables=1
  set_enter
  daemon node env -i "PATH=$PATH" "HOME=$NODE" "TAILRACE_CACHE=$CACHE" "${ENTER[@]}" \
    unshare --mount --uts --ipc --pid --fork --kill-child --mount-proc "$ROOT/e2e/scripts/node" "$STATE"
  wait_for "the API server" grep -q 'node is starting' "$STATE/log/node.log"
  wait_for "a schedulable node" schedulable
}

cluster_down() {
  if daemon_running node; then
    kill -KILL "$(node_init_pid)"
    wait_for "the node to stop" daemon_gone node
  fi
  cgroups_remove
  rm -rf "$NODE"
}

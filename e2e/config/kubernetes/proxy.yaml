apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
clientConnection: {kubeconfig: "@NODE@/proxy.conf"}
hostnameOverride: stack
mode: iptables
clusterCIDR: 10.244.0.0/24
oomScoreAdj: 0
# The size of the connection table is the whole machine's.
conntrack: {maxPerCore: 0}

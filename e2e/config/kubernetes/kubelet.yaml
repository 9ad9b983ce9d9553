apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: cgroupfs
failCgroupV1: false
failSwapOn: false
oomScoreAdj: 0
tlsCertFile: "@NODE@/pki/server.crt"
tlsPrivateKeyFile: "@NODE@/pki/server.key"
authentication:
  x509: {clientCAFile: "@NODE@/pki/ca.crt"}
resolvConf: ""
clusterDomain: cluster.local
clusterDNS: ["@NODE_IP@"]
volumePluginDir: "@NODE@/flex"
# A collected image cannot be pulled again.
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 100Mi, nodefs.available: 0%, imagefs.available: 0%}

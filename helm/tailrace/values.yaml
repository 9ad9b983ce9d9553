# Tells this cluster's slots, publications, roles and checkpoints from those of any other cluster
# that reaches the same servers. Required. Keep it when the cluster is rebuilt, so that pipelines
# resume, and give a staging clone another.
clusterName: ""

# The operator and its workers run the same image.
image:
  repository: tailrace
  # Defaults to the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of pull Secrets. Workers look for the same names in their own namespace.
  pullSecrets: []

# The namespaces to serve, with a Role in each and no cluster-wide rights. Empty serves all.
watchNamespaces: []
# Namespaces that a cluster-wide install leaves to another release.
excludeNamespaces: []

crds:
  # They upgrade with the chart and survive an uninstall. Only one release per cluster installs them.
  install: true

# One replica leads and the others wait. No WAL cap is enforced while none is up.
replicas: 1

log:
  # Text | Json, for the operator and its workers.
  format: Text
  # A level, or directives such as "info,tailrace_operator=debug".
  level: info

# The most connections that provisioning holds to one database at a time.
connectionsPerDatabase: 4

workers:
  # How many workers restart at once when an upgrade changes their image or settings.
  maxConcurrentUpgrades: 3
  # For pipelines that set no spec.worker.resources.
  resources:
    requests: {cpu: 20m, memory: 64Mi}
    limits: {memory: 512Mi}

resources:
  requests: {cpu: 50m, memory: 64Mi}
  limits: {memory: 256Mi}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
podLabels: {}
podAnnotations: {}

networkPolicy:
  # Admits only the operator and the scrapers below to the pods' HTTP port. Egress is left open.
  enabled: false
  # Namespaces whose workers get a policy, besides watchNamespaces.
  workerNamespaces: []
  # NetworkPolicy peers that may scrape metrics.
  scrapers: []

monitoring:
  # PodMonitors for the operator and the workers. These and the rules need the Prometheus Operator.
  podMonitors:
    enabled: false
    interval: 30s
    labels: {}
  rules:
    enabled: false
    labels: {}
    # Where alerts link to: your copy of the runbook.
    runbookUrl: docs/runbook.md
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard:
    enabled: false
    labels: {grafana_dashboard: "1"}

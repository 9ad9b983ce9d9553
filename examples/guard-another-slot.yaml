# Watches a slot that Debezium, or any other tool, created and consumes. Past the cap Tailrace disconnects that consumer
# and drops its slot, which saves the database and loses the consumer's position. `cap: Unlimited` only warns.
# Deleting this resource leaves the slot alone. Needs the Secret of minimal.yaml.
apiVersion: tailrace.dev/v1alpha1
kind: ReplicationSlot
metadata:
  name: debezium
  annotations:
    argocd.argoproj.io/sync-options: Prune=confirm,Delete=confirm
spec:
  source:
    postgres:
      secretRef: {name: orders-db}
  name: debezium
  adopt: true
  wal:
    cap: 100Gi
    warnAt: 20Gi
  alerts:
    lagTime: 15m
    inactiveFor: 10m

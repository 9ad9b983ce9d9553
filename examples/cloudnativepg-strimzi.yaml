# Every Secret here is written by CloudNativePG or by Strimzi, whose Kafka `events` is in the same namespace and has a
# TLS listener with SCRAM on port 9093.
apiVersion: postgresql.cnpg.io/v1
kind: Cluster
metadata:
  name: shop
  annotations:
    argocd.argoproj.io/sync-options: Prune=confirm,Delete=confirm
spec:
  instances: 3
  enableSuperuserAccess: true
  # With these, the slot survives a failover. They need PostgreSQL 17 and CloudNativePG 1.27.
  replicationSlots:
    highAvailability:
      synchronizeLogicalDecoding: true
  postgresql:
    parameters:
      hot_standby_feedback: "on"
      sync_replication_slots: "on"
  storage:
    size: 200Gi
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata:
  name: orders-cdc
  labels:
    strimzi.io/cluster: events
spec:
  authentication:
    type: scram-sha-512
  # `tailrace plan` prints the ACLs for any spec.
  authorization:
    type: simple
    acls:
      - resource: {type: topic, name: shop.orders., patternType: prefix}
        operations: [Create, Describe, DescribeConfigs, Read, Write]
      - resource: {type: transactionalId, name: shop.orders.tailrace}
        operations: [Describe, Write]
---
apiVersion: tailrace.dev/v1alpha1
kind: CdcPipeline
metadata:
  name: orders
  annotations:
    argocd.argoproj.io/sync-options: Prune=confirm,Delete=confirm
spec:
  source:
    postgres:
      secretRef: {name: shop-superuser}
      database: app
      tls:
        caSecretRef: {name: shop-ca}
  tables:
    - name: public.orders
  wal:
    cap: 50Gi
  sink:
    kafka:
      bootstrapServers: [events-kafka-bootstrap:9093]
      topicPrefix: shop.orders
      tls:
        caSecretRef: {name: events-cluster-ca-cert}
      sasl:
        mechanism: ScramSha512
        secretRef: {name: orders-cdc}
  worker:
    replicas: 2

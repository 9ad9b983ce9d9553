# Tailrace gets no admin login: a DBA has made the role and the publication.
#
#   CREATE ROLE cdc LOGIN REPLICATION PASSWORD '...';   -- on RDS, without REPLICATION: GRANT rds_replication TO cdc;
#   GRANT SELECT ON orders, order_items TO cdc;
#   CREATE PUBLICATION orders FOR TABLE orders, order_items WITH (publish_via_partition_root);
#
#   kubectl create secret generic orders-cdc --from-literal=username=cdc --from-literal=password=...
#   kubectl create secret generic provider-ca --from-file=ca.crt=bundle.pem
#   kubectl create secret generic kafka-login --from-literal=username=... --from-literal=password=...
#   kubectl create secret generic registry-login --from-literal=username=... --from-literal=password=...
apiVersion: tailrace.dev/v1alpha1
kind: CdcPipeline
metadata:
  name: orders
  annotations:
    argocd.argoproj.io/sync-options: Prune=confirm,Delete=confirm
spec:
  source:
    postgres:
      replicationSecretRef: {name: orders-cdc}
      host: orders.db.example.com
      database: shop
      tls:
        mode: VerifyFull
        caSecretRef: {name: provider-ca}
  publication: {name: orders, adopt: true}
  tables:
    - name: public.orders
    - name: public.order_items
  snapshot:
    maxRowsPerSecond: 50000
  # Such services do not let SQL set max_slot_wal_keep_size, so this cap is what protects the disk.
  wal:
    cap: 100Gi
    warnAt: 30Gi
  format:
    encoding: Avro
    schemaRegistry:
      url: https://registry.example.com
      secretRef: {name: registry-login}
  sink:
    kafka:
      bootstrapServers: [kafka.example.com:9096]
      tls: {}
      sasl:
        mechanism: ScramSha512
        secretRef: {name: kafka-login}
      topics: {partitions: 6, replicationFactor: 3}

apiVersion: tailrace.dev/v1alpha1
kind: CdcPipeline
metadata:
  name: orders
  namespace: default
spec:
  source:
    postgres:
      secretRef: {name: orders-db}
  tables:
    - name: public.orders
  wal:
    cap: 5Gi
  sink:
    kafka:
      bootstrapServers: ["@KAFKA@"]

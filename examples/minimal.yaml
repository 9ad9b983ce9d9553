# The rows of public.orders, and every later change, in the topic NAMESPACE.orders.public.orders.
#
#   kubectl create secret generic orders-db --from-literal=uri=postgresql://admin:PASSWORD@db.internal/shop
apiVersion: tailrace.dev/v1alpha1
kind: CdcPipeline
metadata:
  name: orders
  annotations:
    argocd.argoproj.io/sync-options: Prune=confirm,Delete=confirm
spec:
  source:
    postgres:
      secretRef: {name: orders-db}
  tables:
    - name: public.orders
  wal:
    cap: 50Gi
  sink:
    kafka:
      bootstrapServers: [kafka:9092]

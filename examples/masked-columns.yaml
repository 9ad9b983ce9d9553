# Personal data stays out of Kafka. Needs the Secret of minimal.yaml, and:
#
#   kubectl create secret generic pii --from-literal=salt="$(openssl rand -hex 32)"
apiVersion: tailrace.dev/v1alpha1
kind: CdcPipeline
metadata:
  name: customers
  annotations:
    argocd.argoproj.io/sync-options: Prune=confirm,Delete=confirm
spec:
  source:
    postgres:
      secretRef: {name: orders-db}
  tables:
    # If one of these columns is dropped or renamed, the pipeline halts before it publishes anything unmasked.
    - name: public.customers
      excludeColumns: [password_hash]
      rename: {fname: first_name}
      mask:
        ssn: {replace: "***"}
        email: {hash: {secretKeyRef: {name: pii, key: salt}}}
        bio: {truncate: 20}
    # Other rows and columns never leave the database. The primary key is (region, id).
    - name: public.orders
      columns: [region, id, status]
      where: region = 'eu'
    # New tables are added as they appear, and only some have the column.
    - name: billing.*
      except: [billing.tmp_*]
      mask:
        iban: {replace: "***", optional: true}
  wal:
    cap: 50Gi
  sink:
    kafka:
      bootstrapServers: [kafka:9092]

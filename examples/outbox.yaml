# Each row inserted into the outbox becomes one event on outbox.event.<aggregatetype>, keyed by aggregateid. The
# application may delete the row in the same transaction. Needs the Secret of minimal.yaml.
#
#   CREATE TABLE outbox (
#     id uuid PRIMARY KEY, aggregatetype text NOT NULL, aggregateid text NOT NULL, type text NOT NULL, payload jsonb
#   );
apiVersion: tailrace.dev/v1alpha1
kind: CdcPipeline
metadata:
  name: order-events
  annotations:
    argocd.argoproj.io/sync-options: Prune=confirm,Delete=confirm
spec:
  source:
    postgres:
      secretRef: {name: orders-db}
  tables:
    - name: public.outbox
      outbox:
        expandJson: true
        additionalFields:
          - {column: type, placement: Header, alias: eventType}
  format:
    keyEncoding: String
  wal:
    cap: 50Gi
  sink:
    kafka:
      bootstrapServers: [kafka:9092]

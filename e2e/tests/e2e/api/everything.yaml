# Every field of the three kinds that can stand together.
apiVersion: tailrace.dev/v1alpha1
kind: CdcPipeline
metadata: {name: everything, labels: {team: shop}, annotations: {note: text}}
spec:
  suspend: true
  source:
    postgres:
      secretRef: {name: db}
      replicationSecretRef: {name: replication}
      host: db.invalid
      port: 5432
      database: shop
      tls: {mode: VerifyFull, caSecretRef: {name: ca}, clientCertSecretRef: {name: client}}
  publication: {name: Odd "name", adopt: true}
  slot: {name: s, adopt: true, failover: false}
  tables:
    - name: '"Sales".orders'
      where: region = 'eu'
      replicaIdentity: Full
      key: [region, id]
      topic: events.{table}
      excludeColumns: [password_hash]
      rename: {fname: first_name}
      mask:
        ssn: {replace: "***"}
        email: {hash: {secretKeyRef: {name: pii, key: salt}}}
        bio: {truncate: 20, optional: true}
      filter: op != 'd'
    - {name: billing.*, except: [billing.tmp_*], columns: [id], route: "'orders.' + after.region"}
    - name: outbox
      outbox:
        {idColumn: a, keyColumn: b, payloadColumn: c, timestampColumn: d, routeByColumn: e, topic: "events.{value}",
         expandJson: true, tombstoneOnEmptyPayload: true, onUpdate: Halt,
         additionalFields: [{column: f, placement: Header, alias: g}]}
  operations: [Insert, Update]
  snapshot: {mode: Never, parallelism: 4, maxRowsPerSecond: 50000}
  onGap: Resnapshot
  onBadRecord: DeadLetter
  wal: {cap: 50Gi, warnAt: 25Gi, setServerCap: true}
  alerts: {lagBytes: 1Gi, lagTime: 5m, inactiveFor: 1h30m, xminAge: 500000000}
  heartbeat: {interval: 10s, topic: heartbeat}
  format:
    encoding: Avro
    keyEncoding: String
    envelope: Flat
    flat: {deletes: Rewrite, addFields: [op], addFieldsPrefix: _, addHeaders: ["source.lsn:at"], addHeadersPrefix: _}
    decimals: Double
    times: Connect
    intervals: Numeric
    binary: Hex
    hstore: Map
    unchangedToast: Placeholder
    toastPlaceholder: unchanged
    tombstones: false
    transactionMetadata: true
    logicalMessages: {prefixes: [app]}
    partitions: Leaf
    schemaRegistry:
      {url: "https://registry.invalid", secretRef: {name: registry}, tls: {}, autoRegister: false,
       subjectNameStrategy: RecordName}
  sink:
    kafka:
      bootstrapServers: [kafka.invalid:9092]
      topicPrefix: shop
      checkpointTopic: checkpoint
      transactionalId: id
      delivery: ExactlyOnce
      topics: {create: true, partitions: 3, replicationFactor: 1, config: {retention.ms: 1000}}
      tls: {caSecretRef: {name: ca}}
      sasl: {mechanism: Plain, secretRef: {name: kafka}}
      producer: {linger.ms: 5, compression.type: zstd}
  worker:
    replicas: 2
    resources: {requests: {cpu: 1}, limits: {memory: 1Gi}}
    nodeSelector: {zone: a}
    tolerations: [{key: k, operator: Exists, tolerationSeconds: 5}]
    affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone}]}}
    topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule}]
    priorityClassName: high
    labels: {a: b}
    annotations: {a: b}
  deletionPolicy: Retain
---
apiVersion: tailrace.dev/v1alpha1
kind: Publication
metadata: {name: everything-published}
spec:
  source: {postgres: {secretRef: {name: db}}}
  name: p
  adopt: false
  tables: [{name: t}, {name: a.*, except: [a.b], columns: [id], where: id > 0, replicaIdentity: Default}]
  operations: [Insert]
  partitions: Root
  deletionPolicy: Retain
---
apiVersion: tailrace.dev/v1alpha1
kind: ReplicationSlot
metadata: {name: everything-guarded}
spec:
  source: {postgres: {replicationSecretRef: {name: db}}}
  name: s
  adopt: false
  plugin: test_decoding
  failover: true
  publicationRef: {name: p}
  wal: {cap: 2000000000, warnAt: 1000000000}
  heartbeat: {interval: 1m, table: public.heartbeat}
  deletionPolicy: Retain

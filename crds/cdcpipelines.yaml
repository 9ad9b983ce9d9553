apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: cdcpipelines.tailrace.dev
spec:
  group: tailrace.dev
  scope: Namespaced
  names:
    kind: CdcPipeline
    listKind: CdcPipelineList
    plural: cdcpipelines
    singular: cdcpipeline
    shortNames:
    - cdc
    categories:
    - tailrace
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].status
    - name: Reason
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].reason
    - name: Tables
      type: integer
      jsonPath: .status.tables
    - name: Lag
      type: string
      jsonPath: .status.lag
    - name: Retained
      type: string
      jsonPath: .status.wal.retained
    - name: Cap
      type: string
      jsonPath: .spec.wal.cap
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Message
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].message
      priority: 1
    schema:
      openAPIV3Schema:
        description: Streams the rows and changes of PostgreSQL tables to Kafka. It owns a Publication, a ReplicationSlot, a replication role and a worker Deployment.
        type: object
        required:
        - spec
        properties:
          spec:
            type: object
            properties:
              suspend:
                type: boolean
                description: 'Stops the worker. The slot stays, retains WAL and is still guarded. Default: `false`.'
              source:
                type: object
                properties:
                  postgres:
                    type: object
                    properties:
                      secretRef:
                        type: object
                        properties:
                          name:
                            type: string
                            description: Its name, of lower-case letters, digits, `-` and `.`.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        required:
                        - name
                        description: 'A Secret for the role that provisions: a `uri`, or the separate keys that CloudNativePG, Crunchy and Zalando write. A pipeline''s worker never sees it.'
                      replicationSecretRef:
                        type: object
                        properties:
                          name:
                            type: string
                            description: Its name, of lower-case letters, digits, `-` and `.`.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        required:
                        - name
                        description: A Secret for an existing replication role. The worker uses it, no role is provisioned, and `secretRef` becomes optional.
                      host:
                        type: string
                        description: The server's name or IP address, where the Secret has none. A bare Service name means this namespace.
                        maxLength: 253
                        pattern: ^[A-Za-z0-9_.:-]+$
                      port:
                        type: integer
                        format: int32
                        minimum: 1
                        maximum: 65535
                        description: The port, where the Secret does not name one. Unset means 5432.
                      database:
                        type: string
                        description: The database. Unset takes the Secret's.
                        minLength: 1
                        maxLength: 63
                      tls:
                        type: object
                        properties:
                          mode:
                            type: string
                            enum:
                            - Disable
                            - Require
                            - VerifyCa
                            - VerifyFull
                            description: As libpq's `sslmode`. Unset takes the URI's, else `VerifyFull` given a CA, else `Require` (`Disable` for a loopback address).
                          caSecretRef:
                            type: object
                            properties:
                              name:
                                type: string
                                description: Its name, of lower-case letters, digits, `-` and `.`.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            required:
                            - name
                            description: A Secret whose `ca.crt` holds the certificates to trust. Unset trusts the system's roots.
                          clientCertSecretRef:
                            type: object
                            properties:
                              name:
                                type: string
                                description: Its name, of lower-case letters, digits, `-` and `.`.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            required:
                            - name
                            description: A Secret with a client certificate in `tls.crt` and `tls.key`.
                        x-kubernetes-validations:
                        - rule: self.?mode.orValue('') != 'Disable' || !has(self.caSecretRef) && !has(self.clientCertSecretRef)
                          message: cannot be Disable together with certificates
                          fieldPath: .mode
                        description: How the connection is secured.
                    x-kubernetes-validations:
                    - rule: has(self.secretRef) || has(self.replicationSecretRef)
                      message: is required unless replicationSecretRef is set
                      fieldPath: .secretRef
                    description: A PostgreSQL database, version 14 or newer, with `wal_level = logical`.
                required:
                - postgres
                description: Where changes come from.
              publication:
                type: object
                properties:
                  name:
                    type: string
                    description: Its name in PostgreSQL. Unset derives one from the cluster, namespace and name. Cannot be changed.
                    minLength: 1
                    maxLength: 63
                  adopt:
                    type: boolean
                    description: 'Uses a publication that Tailrace did not create. It is checked, and never altered or dropped. Default: `false`.'
                description: The pipeline's own publication.
              publicationRef:
                type: object
                properties:
                  name:
                    type: string
                    description: Its name, of lower-case letters, digits, `-` and `.`.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                required:
                - name
                description: A Publication resource to read, in place of `publication`. Cannot be changed.
              slot:
                type: object
                properties:
                  name:
                    type: string
                    maxLength: 63
                    pattern: ^[a-z0-9_]+$
                    description: Its name in PostgreSQL, of lower-case letters, digits and underscores. Unset derives one from the cluster, namespace and name. Cannot be changed.
                  adopt:
                    type: boolean
                    description: 'Carries on from a slot that Tailrace did not create, once its consumer has stopped. Default: `false`.'
                  failover:
                    type: boolean
                    description: Lets standbys keep a copy of the slot. Unset turns it on where the server supports it, from PostgreSQL 17.
                description: The pipeline's own replication slot.
              slotRef:
                type: object
                properties:
                  name:
                    type: string
                    description: Its name, of lower-case letters, digits, `-` and `.`.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                required:
                - name
                description: A ReplicationSlot resource to consume, in place of `slot` and `wal`. Cannot be changed.
              tables:
                type: array
                items:
                  description: A table, or a pattern of tables, and what to do with its rows. Column names are spelled as in the catalog, without quotes.
                  type: object
                  properties:
                    name:
                      description: '`schema.table`, by SQL''s rules for case and quotes. No schema means `public`. An unquoted `*` matches any characters, and new tables that match are added. An exact name wins over patterns, and an earlier pattern over a later one.'
                      type: string
                      maxLength: 260
                      pattern: ^(([A-Za-z0-9_$*]|[^\x00-\x7F]|"([^"\x00]|"")+")+\.)?([A-Za-z0-9_$*]|[^\x00-\x7F]|"([^"\x00]|"")+")+$
                    except:
                      description: Names or patterns that `name` leaves out.
                      type: array
                      items:
                        type: string
                        maxLength: 260
                        pattern: ^(([A-Za-z0-9_$*]|[^\x00-\x7F]|"([^"\x00]|"")+")+\.)?([A-Za-z0-9_$*]|[^\x00-\x7F]|"([^"\x00]|"")+")+$
                      maxItems: 500
                    columns:
                      description: The only columns that leave the database. They must cover the replica identity. Needs PostgreSQL 15.
                      type: array
                      items:
                        type: string
                        minLength: 1
                        maxLength: 63
                      minItems: 1
                      maxItems: 1600
                    where:
                      description: 'One SQL expression: only rows that meet it leave the database. It may use only columns of the replica identity. Needs PostgreSQL 15.'
                      type: string
                      minLength: 1
                      maxLength: 8192
                    replicaIdentity:
                      description: The replica identity to set on the table. `Full` lets a table without a key be captured, and gives whole `before` images. Unset leaves it alone.
                      type: string
                      enum:
                      - Default
                      - Full
                    key:
                      description: The columns of the record's key. They must be unique together, and inside the replica identity. Unset takes the primary key.
                      type: array
                      items:
                        type: string
                        minLength: 1
                        maxLength: 63
                      maxItems: 32
                    topic:
                      description: The topic, with `{schema}` and `{table}` filled in. Unset means `topicPrefix.schema.table`.
                      type: string
                      maxLength: 249
                      pattern: ^([A-Za-z0-9._-]|\{schema\}|\{table\})+$
                    excludeColumns:
                      description: Columns that the worker leaves out. If one is missing from the table, the pipeline halts.
                      type: array
                      items:
                        type: string
                        minLength: 1
                        maxLength: 63
                      maxItems: 1600
                    rename:
                      description: New names for columns, by their names in the table.
                      type: object
                      additionalProperties:
                        type: string
                      maxProperties: 1600
                    mask:
                      description: Masks, by the column's name in the table. Each is one of `replace`, `hash` and `truncate`, makes the column a string, and covers `before`, `after`, keys, headers and dead letters.
                      type: object
                      additionalProperties:
                        description: Exactly one of `replace`, `hash` and `truncate`. The column becomes a string.
                        type: object
                        properties:
                          replace:
                            description: Text that stands in for every value.
                            type: string
                            maxLength: 1024
                          hash:
                            description: Replaces each value with its HMAC-SHA-256 in hex, so that equal values stay equal. It is the only mask that a key column may have.
                            type: object
                            properties:
                              secretKeyRef:
                                description: The secret key of the hash.
                                type: object
                                properties:
                                  name:
                                    description: The Secret's name.
                                    type: string
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                  key:
                                    description: The key within it.
                                    type: string
                                    minLength: 1
                                    maxLength: 253
                                required:
                                - name
                                - key
                            required:
                            - secretKeyRef
                          truncate:
                            description: Keeps this many characters.
                            type: integer
                            format: int32
                            minimum: 0
                            maximum: 2147483647
                          optional:
                            description: 'Lets a table lack the column. Otherwise a missing or renamed column halts the pipeline. Default: `false`.'
                            type: boolean
                        x-kubernetes-validations:
                        - rule: 'has(self.replace) ? !has(self.hash) && !has(self.truncate) : has(self.hash) != has(self.truncate)'
                          message: needs exactly one of replace, hash and truncate
                      maxProperties: 500
                    filter:
                      description: A CEL expression over `op`, `before`, `after` and `source`. Only events for which it is true are published.
                      type: string
                      minLength: 1
                      maxLength: 8192
                    route:
                      description: A CEL expression over `op`, `before`, `after` and `source` that gives the topic of each event.
                      type: string
                      minLength: 1
                      maxLength: 8192
                    outbox:
                      description: 'Treats the table as an outbox, as Debezium''s EventRouter does: each insert is one business event.'
                      type: object
                      properties:
                        idColumn:
                          description: 'The column with the event''s id, which becomes the `id` header. Default: `id`.'
                          type: string
                          minLength: 1
                          maxLength: 63
                        keyColumn:
                          description: 'The column with the record''s key. Default: `aggregateid`.'
                          type: string
                          minLength: 1
                          maxLength: 63
                        payloadColumn:
                          description: 'The column with the record''s value. Default: `payload`.'
                          type: string
                          minLength: 1
                          maxLength: 63
                        timestampColumn:
                          description: The column with the record's timestamp. Unset takes the time of the event.
                          type: string
                          minLength: 1
                          maxLength: 63
                        routeByColumn:
                          description: 'The column that chooses the topic. Default: `aggregatetype`.'
                          type: string
                          minLength: 1
                          maxLength: 63
                        topic:
                          description: 'The topic, with `{value}` filled in from `routeByColumn`. Default: `outbox.event.{value}`.'
                          type: string
                          maxLength: 249
                          pattern: ^([A-Za-z0-9._-]|\{value\})+$
                        expandJson:
                          description: 'Publishes a payload of JSON text as that JSON, not as a string. Default: `false`.'
                          type: boolean
                        additionalFields:
                          description: Further columns to publish.
                          type: array
                          items:
                            description: A column of the outbox, and where it goes.
                            type: object
                            properties:
                              column:
                                description: The column.
                                type: string
                                minLength: 1
                                maxLength: 63
                              placement:
                                description: A `Header`, a field of an `Envelope` around the payload, or the number of the record's `Partition`.
                                type: string
                                enum:
                                - Header
                                - Envelope
                                - Partition
                              alias:
                                description: The name of the header or field. Unset takes the column's.
                                type: string
                                minLength: 1
                                maxLength: 255
                            required:
                            - column
                            - placement
                          maxItems: 100
                        tombstoneOnEmptyPayload:
                          description: 'Publishes a tombstone for a null or empty payload. Default: `false`.'
                          type: boolean
                        onUpdate:
                          description: 'What an update of an outbox row does: `Skip` it, or `Halt`. Deletes are always skipped. Default: `Skip`.'
                          type: string
                          enum:
                          - Skip
                          - Halt
                  required:
                  - name
                  x-kubernetes-validations:
                  - rule: '!has(self.route) || !has(self.topic)'
                    message: cannot be combined with topic
                    fieldPath: .route
                  - rule: '!has(self.topic) || !has(self.outbox)'
                    message: cannot be combined with outbox
                    fieldPath: .topic
                  - rule: '!has(self.route) || !has(self.outbox)'
                    message: cannot be combined with outbox
                    fieldPath: .route
                description: The tables to capture.
                minItems: 1
                maxItems: 2000
              operations:
                type: array
                items:
                  type: string
                  enum:
                  - Insert
                  - Update
                  - Delete
                  - Truncate
                description: The kinds of change to publish. Unset means all four.
                minItems: 1
                maxItems: 4
              snapshot:
                type: object
                properties:
                  mode:
                    type: string
                    enum:
                    - Initial
                    - Never
                    - InitialOnly
                    description: '`Initial` reads existing rows beside the stream. `Never` only streams. `InitialOnly` reads them, ends, and releases the slot. Default: `Initial`.'
                  parallelism:
                    type: integer
                    format: int32
                    minimum: 1
                    description: 'How many connections read at once. Default: `2`.'
                    maximum: 32
                  maxRowsPerSecond:
                    type: integer
                    format: int32
                    minimum: 1
                    description: A limit over all readers. Unset is unlimited.
                    maximum: 2147483647
                description: How existing rows are read.
              onGap:
                type: string
                enum:
                - Halt
                - Resnapshot
                description: 'What happens when changes can no longer be delivered: `Halt` until someone answers, or `Resnapshot` the tables. Default: `Halt`.'
              onBadRecord:
                type: string
                enum:
                - Halt
                - DeadLetter
                description: 'What happens to a record that is too large or cannot be encoded: `Halt`, or publish what identifies it to a `DeadLetter` topic and go on. Default: `Halt`.'
              wal:
                type: object
                properties:
                  cap:
                    x-kubernetes-int-or-string: true
                    minimum: 0
                    maxLength: 32
                    pattern: ^([0-9]{1,19}(\.[0-9]{1,3})?(k|Ki|[MGTP]i?)?|Unlimited)$
                    description: A size such as `50Gi`, or `Unlimited`. Past it the slot is dropped, which saves the database and is a gap in the stream. Neither outcome is a safe default, so you must choose.
                  warnAt:
                    x-kubernetes-int-or-string: true
                    minimum: 0
                    maxLength: 32
                    pattern: ^[0-9]{1,19}(\.[0-9]{1,3})?(k|Ki|[MGTP]i?)?$
                    description: The size from which a warning is given, such as `25Gi`. Unset means half the cap, or 10Gi when that is `Unlimited`.
                  setServerCap:
                    type: boolean
                    description: 'Also sets the server''s `max_slot_wal_keep_size`, as a backstop above every declared cap. It applies to every slot on the server, those of standbys too. Default: `false`.'
                required:
                - cap
                description: The limit on the WAL that the slot retains. Required unless `slotRef` is set.
                x-kubernetes-validations:
                - rule: 'type(self.cap) == int ? self.cap >= 1048576 : self.cap == ''Unlimited'' || !quantity(self.cap).isLessThan(quantity(''1Mi''))'
                  message: must be at least 1Mi; a number without a unit counts bytes
                  fieldPath: .cap
                - rule: '!has(self.warnAt) || type(self.cap) == string && self.cap == ''Unlimited'' || (type(self.warnAt) == int ? quantity(''0'').add(int(self.warnAt)) : quantity(self.warnAt)).isLessThan(type(self.cap) == int ? quantity(''0'').add(int(self.cap)) : quantity(self.cap))'
                  message: must be below cap
                  fieldPath: .warnAt
                - rule: '!self.?setServerCap.orValue(false) || type(self.cap) == int || self.cap != ''Unlimited'''
                  message: needs a cap other than Unlimited
                  fieldPath: .setServerCap
              alerts:
                type: object
                properties:
                  lagBytes:
                    x-kubernetes-int-or-string: true
                    minimum: 0
                    maxLength: 32
                    pattern: ^[0-9]{1,19}(\.[0-9]{1,3})?(k|Ki|[MGTP]i?)?$
                    description: '`LagWithinLimit` is false when the consumer is further behind than this much WAL, such as `500Mi`. Default: `1Gi`.'
                  lagTime:
                    type: string
                    maxLength: 32
                    pattern: ^([0-9]{1,5}h)?([0-9]{1,6}m)?([0-9]{1,8}s)?([0-9]{1,9}ms)?$
                    minLength: 2
                    description: '`LagWithinLimit` is false when the consumer is further behind than this long, such as `1h30m`. Default: `5m`.'
                  inactiveFor:
                    type: string
                    maxLength: 32
                    pattern: ^([0-9]{1,5}h)?([0-9]{1,6}m)?([0-9]{1,8}s)?([0-9]{1,9}ms)?$
                    minLength: 2
                    description: '`Active` is false when the slot has had no consumer for this long, such as `90s`. Default: `5m`.'
                  xminAge:
                    type: integer
                    format: int32
                    minimum: 1
                    description: '`XminAgeWithinLimit` is false when the slot holds back vacuum by more than this many transactions. Default: `500000000`.'
                    maximum: 2147483647
                description: The thresholds past which conditions turn false.
                x-kubernetes-validations:
                - rule: '!has(self.lagTime) || duration(self.lagTime) >= duration(''1s'') && duration(self.lagTime) <= duration(''8760h'')'
                  message: must be from 1s to 8760h
                  fieldPath: .lagTime
                - rule: '!has(self.inactiveFor) || duration(self.inactiveFor) >= duration(''1s'') && duration(self.inactiveFor) <= duration(''8760h'')'
                  message: must be from 1s to 8760h
                  fieldPath: .inactiveFor
              heartbeat:
                type: object
                properties:
                  interval:
                    type: string
                    maxLength: 32
                    pattern: ^([0-9]{1,5}h)?([0-9]{1,6}m)?([0-9]{1,8}s)?([0-9]{1,9}ms)?$
                    minLength: 2
                    description: 'How often one is sent, such as `500ms` or `1m`. `HeartbeatFresh` is false after three intervals without one. Default: `10s`.'
                  topic:
                    type: string
                    description: A topic that gets a record for each, as Debezium writes it. Unset publishes none.
                    maxLength: 249
                    pattern: ^[A-Za-z0-9._-]+$
                x-kubernetes-validations:
                - rule: '!has(self.interval) || duration(self.interval) >= duration(''100ms'') && duration(self.interval) <= duration(''1h'')'
                  message: must be from 100ms to 1h
                  fieldPath: .interval
                description: Heartbeats prove the whole path and move an idle slot. They write nothing to the database.
              format:
                type: object
                properties:
                  encoding:
                    type: string
                    enum:
                    - Json
                    - JsonWithSchema
                    - Avro
                    description: 'How values are written. `JsonWithSchema` is what Kafka Connect''s `JsonConverter` writes with schemas enabled. `Avro` needs `schemaRegistry`. Default: `Json`.'
                  keyEncoding:
                    type: string
                    enum:
                    - Json
                    - JsonWithSchema
                    - Avro
                    - String
                    description: How keys are written. `String` is what Kafka Connect's `StringConverter` writes. Unset follows `encoding`.
                  envelope:
                    type: string
                    enum:
                    - Debezium
                    - Flat
                    description: '`Debezium` has `before`, `after`, `source` and `op`. `Flat` is the row alone, as ExtractNewRecordState gives it. Default: `Debezium`.'
                  flat:
                    type: object
                    properties:
                      deletes:
                        type: string
                        enum:
                        - Drop
                        - Rewrite
                        description: '`Drop` leaves only the tombstone of a delete. `Rewrite` publishes the old row with `__deleted` set to true. Default: `Drop`.'
                      addFields:
                        type: array
                        items:
                          type: string
                          maxLength: 255
                          pattern: ^(op|(source\.)?(version|connector|name|ts_ms|ts_us|ts_ns|snapshot|db|sequence|schema|table|txId|lsn|xmin|origin|origin_lsn)|(transaction\.)?(id|total_order|data_collection_order))(:[^:]+)?$
                        description: 'Fields of the envelope to add to the row, as in Debezium''s `add.fields`: `op`, `table`, `source.ts_ms`, or `lsn:position` to choose the name.'
                        maxItems: 100
                      addFieldsPrefix:
                        type: string
                        description: 'Goes before the names of added fields. Default: `__`.'
                        maxLength: 63
                      addHeaders:
                        type: array
                        items:
                          type: string
                          maxLength: 255
                          pattern: ^(op|(source\.)?(version|connector|name|ts_ms|ts_us|ts_ns|snapshot|db|sequence|schema|table|txId|lsn|xmin|origin|origin_lsn)|(transaction\.)?(id|total_order|data_collection_order))(:[^:]+)?$
                        description: Fields of the envelope to add as headers, spelled as in `addFields`.
                        maxItems: 100
                      addHeadersPrefix:
                        type: string
                        description: 'Goes before the names of added headers. Default: `__`.'
                        maxLength: 63
                    description: Options of the `Flat` envelope.
                  decimals:
                    type: string
                    enum:
                    - String
                    - Precise
                    - Double
                    description: Debezium's `decimal.handling.mode`. Unset means `Precise` where the encoding has a schema, else `String`.
                  times:
                    type: string
                    enum:
                    - Iso
                    - Adaptive
                    - AdaptiveTimeMicroseconds
                    - Connect
                    - IsoString
                    - Microseconds
                    - Nanoseconds
                    description: '`Iso` is ISO 8601 text as PostgreSQL''s `to_json` spells it, and the others are Debezium''s `time.precision.mode`. Unset means `Adaptive` where the encoding has a schema, else `Iso`.'
                  intervals:
                    type: string
                    enum:
                    - Numeric
                    - String
                    description: 'Debezium''s `interval.handling.mode`: microseconds, or ISO 8601 text. Unset means `Numeric` where the encoding has a schema, else `String`.'
                  binary:
                    type: string
                    enum:
                    - Bytes
                    - Base64
                    - Base64UrlSafe
                    - Hex
                    description: 'Debezium''s `binary.handling.mode`. Default: `Bytes`.'
                  hstore:
                    type: string
                    enum:
                    - Json
                    - Map
                    description: 'Debezium''s `hstore.handling.mode`. Default: `Json`.'
                  unchangedToast:
                    type: string
                    enum:
                    - Reselect
                    - Placeholder
                    description: 'An update omits large values that it did not change. `Reselect` reads them from the table, and `Placeholder` writes `toastPlaceholder`. Default: `Reselect`.'
                  toastPlaceholder:
                    type: string
                    description: 'The text that stands for a large value that is not available. Default: `__debezium_unavailable_value`.'
                    minLength: 1
                    maxLength: 255
                  tombstones:
                    type: boolean
                    description: 'Follows each delete with a record without a value, so that compaction removes the key. Default: `true`.'
                  transactionMetadata:
                    type: boolean
                    description: 'Publishes BEGIN and END records to `topicPrefix.transaction`, and fills in each event''s `transaction`. Default: `false`.'
                  logicalMessages:
                    type: object
                    properties:
                      prefixes:
                        type: array
                        items:
                          type: string
                          minLength: 1
                          maxLength: 255
                        description: The prefixes of the messages to publish, each matched whole. Unset publishes every message.
                        maxItems: 100
                    description: Publishes what `pg_logical_emit_message` writes to `topicPrefix.message`. Unset publishes none.
                  partitions:
                    type: string
                    enum:
                    - Root
                    - Leaf
                    description: 'Whether rows of a partitioned table are published under the `Root` table''s name or under each `Leaf`''s. Default: `Root`.'
                  schemaRegistry:
                    type: object
                    properties:
                      url:
                        type: string
                        description: Its address, without credentials.
                        maxLength: 2048
                        pattern: ^https?://[^/@?# ]+(/[^?# ]*)?$
                      secretRef:
                        type: object
                        properties:
                          name:
                            type: string
                            description: Its name, of lower-case letters, digits, `-` and `.`.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        required:
                        - name
                        description: A Secret with `username` and `password`.
                      tls:
                        type: object
                        properties:
                          caSecretRef:
                            type: object
                            properties:
                              name:
                                type: string
                                description: Its name, of lower-case letters, digits, `-` and `.`.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            required:
                            - name
                            description: A Secret whose `ca.crt` holds the certificates to trust. Unset trusts the system's roots.
                          clientCertSecretRef:
                            type: object
                            properties:
                              name:
                                type: string
                                description: Its name, of lower-case letters, digits, `-` and `.`.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            required:
                            - name
                            description: 'A Secret with a client certificate: `tls.crt` and `tls.key`, or Strimzi''s `user.crt` and `user.key`.'
                        description: Certificates for an `https` address.
                      autoRegister:
                        type: boolean
                        description: 'Registers new schemas. Otherwise each must be there already. Default: `true`.'
                      subjectNameStrategy:
                        type: string
                        enum:
                        - TopicName
                        - RecordName
                        - TopicRecordName
                        description: 'What a subject is named after, as in Confluent''s serializers. Default: `TopicName`.'
                    required:
                    - url
                    x-kubernetes-validations:
                    - rule: '!has(self.tls) || self.url.startsWith(''https://'')'
                      message: needs an https url
                      fieldPath: .tls
                    description: The registry for Avro schemas, which speaks Confluent's API.
                description: What records look like.
                x-kubernetes-validations:
                - rule: has(self.schemaRegistry) || !(self.?encoding.orValue('') == 'Avro' || self.?keyEncoding.orValue('') == 'Avro')
                  message: is required for Avro
                  fieldPath: .schemaRegistry
                - rule: '!has(self.schemaRegistry) || (self.?encoding.orValue('''') == ''Avro'' || self.?keyEncoding.orValue('''') == ''Avro'')'
                  message: is used only with encoding or keyEncoding Avro
                  fieldPath: .schemaRegistry
              sink:
                type: object
                properties:
                  kafka:
                    type: object
                    properties:
                      bootstrapServers:
                        type: array
                        items:
                          type: string
                          maxLength: 260
                          pattern: ^([A-Za-z0-9_.-]+|\[[0-9A-Fa-f:.]+\]):[0-9]{1,5}$
                        description: Brokers to connect to first, each as `host:port`.
                        minItems: 1
                        maxItems: 100
                      topicPrefix:
                        type: string
                        description: Topics are named `topicPrefix.schema.table`. Unset means `namespace.name`. Cannot be changed.
                        maxLength: 200
                        pattern: ^[A-Za-z0-9._-]+$
                      checkpointTopic:
                        type: string
                        description: The topic that holds the pipeline's position. Unset means `topicPrefix.tailrace-checkpoint`. Cannot be changed.
                        maxLength: 249
                        pattern: ^[A-Za-z0-9._-]+$
                      transactionalId:
                        type: string
                        description: The producer's transactional id. Unset means `topicPrefix.tailrace`. Cannot be changed.
                        maxLength: 249
                        pattern: ^[A-Za-z0-9._-]+$
                      delivery:
                        type: string
                        enum:
                        - ExactlyOnce
                        - AtLeastOnce
                        description: '`ExactlyOnce` uses Kafka transactions. `AtLeastOnce` serves brokers without them: it may repeat events, and allows only one worker. Default: `ExactlyOnce`.'
                      topics:
                        type: object
                        properties:
                          create:
                            type: boolean
                            description: 'Creates topics that are missing. Existing topics are never altered. Default: `true`.'
                          partitions:
                            type: integer
                            format: int32
                            description: Partitions of each new topic. Unset takes the broker's default.
                            minimum: 1
                            maximum: 100000
                          replicationFactor:
                            type: integer
                            format: int32
                            description: Replicas of each new topic. Unset takes the broker's default.
                            minimum: 1
                            maximum: 32767
                          config:
                            type: object
                            maxProperties: 100
                            additionalProperties:
                              x-kubernetes-int-or-string: true
                              maxLength: 1024
                            description: Settings of each new topic, such as `retention.ms`. They override Tailrace's own.
                        description: How missing topics are created.
                      tls:
                        type: object
                        properties:
                          caSecretRef:
                            type: object
                            properties:
                              name:
                                type: string
                                description: Its name, of lower-case letters, digits, `-` and `.`.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            required:
                            - name
                            description: A Secret whose `ca.crt` holds the certificates to trust. Unset trusts the system's roots.
                          clientCertSecretRef:
                            type: object
                            properties:
                              name:
                                type: string
                                description: Its name, of lower-case letters, digits, `-` and `.`.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            required:
                            - name
                            description: 'A Secret with a client certificate: `tls.crt` and `tls.key`, or Strimzi''s `user.crt` and `user.key`.'
                        description: Turns TLS on. `{}` trusts the system's roots.
                      sasl:
                        type: object
                        properties:
                          mechanism:
                            type: string
                            enum:
                            - Plain
                            - ScramSha256
                            - ScramSha512
                            description: The mechanism. `Plain` needs `tls`.
                          secretRef:
                            type: object
                            properties:
                              name:
                                type: string
                                description: Its name, of lower-case letters, digits, `-` and `.`.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            required:
                            - name
                            description: A Secret with `username` and `password`, or the one that Strimzi writes for a KafkaUser.
                        required:
                        - mechanism
                        - secretRef
                        description: Turns SASL authentication on.
                      producer:
                        type: object
                        maxProperties: 100
                        additionalProperties:
                          x-kubernetes-int-or-string: true
                          maxLength: 1024
                        description: Tuning for librdkafka, such as `batch.size` or `compression.type`. Keys that would weaken a guarantee or name a file are refused.
                    required:
                    - bootstrapServers
                    x-kubernetes-validations:
                    - rule: '!has(self.sasl) || self.sasl.mechanism != ''Plain'' || has(self.tls)'
                      message: Plain sends the password as it is, so it needs tls
                      fieldPath: .sasl.mechanism
                    - rule: '!has(self.producer) || self.producer.all(key, key in [''batch.num.messages'', ''batch.size'', ''broker.address.family'', ''broker.address.ttl'', ''client.dns.lookup'', ''client.id'', ''client.rack'', ''compression.codec'', ''compression.level'', ''compression.type'', ''connections.max.idle.ms'', ''linger.ms'', ''max.in.flight.requests.per.connection'', ''message.max.bytes'', ''metadata.max.age.ms'', ''queue.buffering.max.kbytes'', ''queue.buffering.max.ms'', ''reconnect.backoff.max.ms'', ''reconnect.backoff.ms'', ''request.timeout.ms'', ''retry.backoff.max.ms'', ''retry.backoff.ms'', ''socket.connection.setup.timeout.ms'', ''socket.receive.buffer.bytes'', ''socket.send.buffer.bytes'', ''socket.timeout.ms'', ''topic.metadata.refresh.interval.ms'', ''transaction.timeout.ms''])'
                      message: 'takes only settings that weaken no guarantee: batch.num.messages, batch.size, broker.address.family, broker.address.ttl, client.dns.lookup, client.id, client.rack, compression.codec, compression.level, compression.type, connections.max.idle.ms, linger.ms, max.in.flight.requests.per.connection, message.max.bytes, metadata.max.age.ms, queue.buffering.max.kbytes, queue.buffering.max.ms, reconnect.backoff.max.ms, reconnect.backoff.ms, request.timeout.ms, retry.backoff.max.ms, retry.backoff.ms, socket.connection.setup.timeout.ms, socket.receive.buffer.bytes, socket.send.buffer.bytes, socket.timeout.ms, topic.metadata.refresh.interval.ms, transaction.timeout.ms'
                      fieldPath: .producer
                    - rule: '(has(self.topicPrefix) ? self.topicPrefix : '''') == (has(oldSelf.topicPrefix) ? oldSelf.topicPrefix : '''')'
                      message: cannot be changed, since the stream would start over; create another resource
                      fieldPath: .topicPrefix
                    - rule: '(has(self.checkpointTopic) ? self.checkpointTopic : '''') == (has(oldSelf.checkpointTopic) ? oldSelf.checkpointTopic : '''')'
                      message: cannot be changed, since the stream would start over; create another resource
                      fieldPath: .checkpointTopic
                    - rule: '(has(self.transactionalId) ? self.transactionalId : '''') == (has(oldSelf.transactionalId) ? oldSelf.transactionalId : '''')'
                      message: cannot be changed, since the stream would start over; create another resource
                      fieldPath: .transactionalId
                    description: A Kafka cluster, version 3 or newer.
                required:
                - kafka
                description: Where events go.
              worker:
                type: object
                properties:
                  replicas:
                    type: integer
                    format: int32
                    description: '2 adds a hot standby. Default: `1`.'
                    minimum: 1
                    maximum: 2
                  resources:
                    type: object
                    properties:
                      requests:
                        type: object
                        additionalProperties:
                          description: A quantity such as `100m` or `256Mi`.
                          x-kubernetes-int-or-string: true
                          pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                        description: As in a container.
                      limits:
                        type: object
                        additionalProperties:
                          description: A quantity such as `100m` or `256Mi`.
                          x-kubernetes-int-or-string: true
                          pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                        description: As in a container.
                    description: CPU and memory. Unset takes the chart's.
                  nodeSelector:
                    type: object
                    additionalProperties:
                      type: string
                    description: As in a Pod.
                  tolerations:
                    type: array
                    items:
                      description: The pod this Toleration is attached to tolerates any taint that matches the triple <key,value,effect> using the matching operator <operator>.
                      type: object
                      properties:
                        effect:
                          description: Effect indicates the taint effect to match. Empty means match all taint effects. When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                          type: string
                        key:
                          description: Key is the taint key that the toleration applies to. Empty means match all taint keys. If the key is empty, operator must be Exists; this combination means to match all values and all keys.
                          type: string
                        operator:
                          description: Operator represents a key's relationship to the value. Valid operators are Exists and Equal. Defaults to Equal. Exists is equivalent to wildcard for value, so that a pod can tolerate all taints of a particular category.
                          type: string
                        tolerationSeconds:
                          description: TolerationSeconds represents the period of time the toleration (which must be of effect NoExecute, otherwise this field is ignored) tolerates the taint. By default, it is not set, which means tolerate the taint forever (do not evict). Zero and negative values will be treated as 0 (evict immediately) by the system.
                          type: integer
                          format: int64
                        value:
                          description: Value is the taint value the toleration matches to. If the operator is Exists, the value should be empty, otherwise just a regular string.
                          type: string
                    description: As in a Pod.
                    maxItems: 100
                  affinity:
                    description: As in a Pod.
                    type: object
                    properties:
                      nodeAffinity:
                        description: Describes node affinity scheduling rules for the pod.
                        type: object
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            description: The scheduler will prefer to schedule pods to nodes that satisfy the affinity expressions specified by this field, but it may choose a node that violates one or more of the expressions. The node that is most preferred is the one with the greatest sum of weights, i.e. for each node that meets all of the scheduling requirements (resource request, requiredDuringScheduling affinity expressions, etc.), compute a sum by iterating through the elements of this field and adding "weight" to the sum if the node matches the corresponding matchExpressions; the node(s) with the highest sum are the most preferred.
                            type: array
                            items:
                              description: An empty preferred scheduling term matches all objects with implicit weight 0 (i.e. it's a no-op). A null preferred scheduling term matches no objects (i.e. is also a no-op).
                              type: object
                              properties:
                                preference:
                                  description: A node selector term, associated with the corresponding weight.
                                  type: object
                                  properties:
                                    matchExpressions:
                                      description: A list of node selector requirements by node's labels.
                                      type: array
                                      items:
                                        description: A node selector requirement is a selector that contains values, a key, and an operator that relates the key and values.
                                        type: object
                                        properties:
                                          key:
                                            description: The label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: Represents a key's relationship to a set of values. Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: An array of string values. If the operator is In or NotIn, the values array must be non-empty. If the operator is Exists or DoesNotExist, the values array must be empty. If the operator is Gt or Lt, the values array must have a single element, which will be interpreted as an integer. This array is replaced during a strategic merge patch.
                                            type: array
                                            items:
                                              type: string
                                        required:
                                        - key
                                        - operator
                                    matchFields:
                                      description: A list of node selector requirements by node's fields.
                                      type: array
                                      items:
                                        description: A node selector requirement is a selector that contains values, a key, and an operator that relates the key and values.
                                        type: object
                                        properties:
                                          key:
                                            description: The label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: Represents a key's relationship to a set of values. Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: An array of string values. If the operator is In or NotIn, the values array must be non-empty. If the operator is Exists or DoesNotExist, the values array must be empty. If the operator is Gt or Lt, the values array must have a single element, which will be interpreted as an integer. This array is replaced during a strategic merge patch.
                                            type: array
                                            items:
                                              type: string
                                        required:
                                        - key
                                        - operator
                                weight:
                                  description: Weight associated with matching the corresponding nodeSelectorTerm, in the range 1-100.
                                  type: integer
                                  format: int32
                                  minimum: -2147483648
                                  maximum: 2147483647
                              required:
                              - preference
                              - weight
                          requiredDuringSchedulingIgnoredDuringExecution:
                            description: If the affinity requirements specified by this field are not met at scheduling time, the pod will not be scheduled onto the node. If the affinity requirements specified by this field cease to be met at some point during pod execution (e.g. due to an update), the system may or may not try to eventually evict the pod from its node.
                            type: object
                            properties:
                              nodeSelectorTerms:
                                description: Required. A list of node selector terms. The terms are ORed.
                                type: array
                                items:
                                  description: A null or empty node selector term matches no objects. The requirements of them are ANDed. The TopologySelectorTerm type implements a subset of the NodeSelectorTerm.
                                  type: object
                                  properties:
                                    matchExpressions:
                                      description: A list of node selector requirements by node's labels.
                                      type: array
                                      items:
                                        description: A node selector requirement is a selector that contains values, a key, and an operator that relates the key and values.
                                        type: object
                                        properties:
                                          key:
                                            description: The label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: Represents a key's relationship to a set of values. Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: An array of string values. If the operator is In or NotIn, the values array must be non-empty. If the operator is Exists or DoesNotExist, the values array must be empty. If the operator is Gt or Lt, the values array must have a single element, which will be interpreted as an integer. This array is replaced during a strategic merge patch.
                                            type: array
                                            items:
                                              type: string
                                        required:
                                        - key
                                        - operator
                                    matchFields:
                                      description: A list of node selector requirements by node's fields.
                                      type: array
                                      items:
                                        description: A node selector requirement is a selector that contains values, a key, and an operator that relates the key and values.
                                        type: object
                                        properties:
                                          key:
                                            description: The label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: Represents a key's relationship to a set of values. Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: An array of string values. If the operator is In or NotIn, the values array must be non-empty. If the operator is Exists or DoesNotExist, the values array must be empty. If the operator is Gt or Lt, the values array must have a single element, which will be interpreted as an integer. This array is replaced during a strategic merge patch.
                                            type: array
                                            items:
                                              type: string
                                        required:
                                        - key
                                        - operator
                            required:
                            - nodeSelectorTerms
                      podAffinity:
                        description: Describes pod affinity scheduling rules (e.g. co-locate this pod in the same node, zone, etc. as some other pod(s)).
                        type: object
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            description: The scheduler will prefer to schedule pods to nodes that satisfy the affinity expressions specified by this field, but it may choose a node that violates one or more of the expressions. The node that is most preferred is the one with the greatest sum of weights, i.e. for each node that meets all of the scheduling requirements (resource request, requiredDuringScheduling affinity expressions, etc.), compute a sum by iterating through the elements of this field and adding "weight" to the sum if the node has pods which matches the corresponding podAffinityTerm; the node(s) with the highest sum are the most preferred.
                            type: array
                            items:
                              description: The weights of all of the matched WeightedPodAffinityTerm fields are added per-node to find the most preferred node(s)
                              type: object
                              properties:
                                podAffinityTerm:
                                  description: Required. A pod affinity term, associated with the corresponding weight.
                                  type: object
                                  properties:
                                    labelSelector:
                                      description: A label query over a set of resources, in this case pods. If it's null, this PodAffinityTerm matches with no Pods.
                                      type: object
                                      properties:
                                        matchExpressions:
                                          description: matchExpressions is a list of label selector requirements. The requirements are ANDed.
                                          type: array
                                          items:
                                            description: A label selector requirement is a selector that contains values, a key, and an operator that relates the key and values.
                                            type: object
                                            properties:
                                              key:
                                                description: key is the label key that the selector applies to.
                                                type: string
                                              operator:
                                                description: operator represents a key's relationship to a set of values. Valid operators are In, NotIn, Exists and DoesNotExist.
                                                type: string
                                              values:
                                                description: values is an array of string values. If the operator is In or NotIn, the values array must be non-empty. If the operator is Exists or DoesNotExist, the values array must be empty. This array is replaced during a strategic merge patch.
                                                type: array
                                                items:
                                                  type: string
                                            required:
                                            - key
                                            - operator
                                        matchLabels:
                                          description: matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels map is equivalent to an element of matchExpressions, whose key field is "key", the operator is "In", and the values array contains only "value". The requirements are ANDed.
                                          type: object
                                          additionalProperties:
                                            type: string
                                    matchLabelKeys:
                                      description: MatchLabelKeys is a set of pod label keys to select which pods will be taken into consideration. The keys are used to lookup values from the incoming pod labels, those key-value labels are merged with `labelSelector` as `key in (value)` to select the group of existing pods which pods will be taken into consideration for the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming pod labels will be ignored. The default value is empty. The same key is forbidden to exist in both matchLabelKeys and labelSelector. Also, matchLabelKeys cannot be set when labelSelector isn't set.
                                      type: array
                                      items:
                                        type: string
                                    mismatchLabelKeys:
                                      description: MismatchLabelKeys is a set of pod label keys to select which pods will be taken into consideration. The keys are used to lookup values from the incoming pod labels, those key-value labels are merged with `labelSelector` as `key notin (value)` to select the group of existing pods which pods will be taken into consideration for the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming pod labels will be ignored. The default value is empty. The same key is forbidden to exist in both mismatchLabelKeys and labelSelector. Also, mismatchLabelKeys cannot be set when labelSelector isn't set.
                                      type: array
                                      items:
                                        type: string
                                    namespaceSelector:
                                      description: A label query over the set of namespaces that the term applies to. The term is applied to the union of the namespaces selected by this field and the ones listed in the namespaces field. null selector and null or empty namespaces list means "this pod's namespace". An empty selector ({}) matches all namespaces.
                                      type: object
                                      properties:
                                        matchExpressions:
                                          description: matchExpressions is a list of label selector requirements. The requirements are ANDed.
                                          type: array
                                          items:
                                            description: A label selector requirement is a selector that contains values, a key, and an operator that relates the key and values.
                                            type: object
                                            properties:
                                              key:
                                                description: key is the label key that the selector applies to.
                                                type: string
                                              operator:
                                                description: operator represents a key's relationship to a set of values. Valid operators are In, NotIn, Exists and DoesNotExist.
                                                type: string
                                              values:
                                                description: values is an array of string values. If the operator is In or NotIn, the values array must be non-empty. If the operator is Exists or DoesNotExist, the values array must be empty. This array is replaced during a strategic merge patch.
                                                type: array
                                                items:
                                                  type: string
                                            required:
                                            - key
                                            - operator
                                        matchLabels:
                                          description: matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels map is equivalent to an element of matchExpressions, whose key field is "key", the operator is "In", and the values array contains only "value". The requirements are ANDed.
                                          type: object
                                          additionalProperties:
                                            type: string
                                    namespaces:
                                      description: namespaces specifies a static list of namespace names that the term applies to. The term is applied to the union of the namespaces listed in this field and the ones selected by namespaceSelector. null or empty namespaces list and null namespaceSelector means "this pod's namespace".
                                      type: array
                                      items:
                                        type: string
                                    topologyKey:
                                      description: This pod should be co-located (affinity) or not co-located (anti-affinity) with the pods matching the labelSelector in the specified namespaces, where co-located is defined as running on a node whose value of the label with key topologyKey matches that of any node on which any of the selected pods is running. Empty topologyKey is not allowed.
                                      type: string
                                  required:
                                  - topologyKey
                                weight:
                                  description: weight associated with matching the corresponding podAffinityTerm, in the range 1-100.
                                  type: integer
                                  format: int32
                                  minimum: -2147483648
                                  maximum: 2147483647
                              required:
                              - podAffinityTerm
                              - weight
                          requiredDuringSchedulingIgnoredDuringExecution:
                            description: If the affinity requirements specified by this field are not met at scheduling time, the pod will not be scheduled onto the node. If the affinity requirements specified by this field cease to be met at some point during pod execution (e.g. due to a pod label update), the system may or may not try to eventually evict the pod from its node. When there are multiple elements, the lists of nodes corresponding to each podAffinityTerm are intersected, i.e. all terms must be satisfied.
                            type: array
                            items:
                              description: Defines a set of pods (namely those matching the labelSelector relative to the given namespace(s)) that this pod should be co-located (affinity) or not co-located (anti-affinity) with, where co-located is defined as running on a node whose value of the label with key <topologyKey> matches that of any node on which a pod of the set of pods is running
                              type: object
                              properties:
                                labelSelector:
                                  description: A label query over a set of resources, in this case pods. If it's null, this PodAffinityTerm matches with no Pods.
                                  type: object
                                  properties:
                                    matchExpressions:
                                      description: matchExpressions is a list of label selector requirements. The requirements are ANDed.
                                      type: array
                                      items:
                                        description: A label selector requirement is a selector that contains values, a key, and an operator that relates the key and values.
                                        type: object
                                        properties:
                                          key:
                                            description: key is the label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: operator represents a key's relationship to a set of values. Valid operators are In, NotIn, Exists and DoesNotExist.
                                            type: string
                                          values:
                                            description: values is an array of string values. If the operator is In or NotIn, the values array must be non-empty. If the operator is Exists or DoesNotExist, the values array must be empty. This array is replaced during a strategic merge patch.
                                            type: array
                                            items:
                                              type: string
                                        required:
                                        - key
                                        - operator
                                    matchLabels:
                                      description: matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels map is equivalent to an element of matchExpressions, whose key field is "key", the operator is "In", and the values array contains only "value". The requirements are ANDed.
                                      type: object
                                      additionalProperties:
                                        type: string
                                matchLabelKeys:
                                  description: MatchLabelKeys is a set of pod label keys to select which pods will be taken into consideration. The keys are used to lookup values from the incoming pod labels, those key-value labels are merged with `labelSelector` as `key in (value)` to select the group of existing pods which pods will be taken into consideration for the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming pod labels will be ignored. The default value is empty. The same key is forbidden to exist in both matchLabelKeys and labelSelector. Also, matchLabelKeys cannot be set when labelSelector isn't set.
                                  type: array
                                  items:
                                    type: string
                                mismatchLabelKeys:
                                  description: MismatchLabelKeys is a set of pod label keys to select which pods will be taken into consideration. The keys are used to lookup values from the incoming pod labels, those key-value labels are merged with `labelSelector` as `key notin (value)` to select the group of existing pods which pods will be taken into consideration for the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming pod labels will be ignored. The default value is empty. The same key is forbidden to exist in both mismatchLabelKeys and labelSelector. Also, mismatchLabelKeys cannot be set when labelSelector isn't set.
                                  type: array
                                  items:
                                    type: string
                                namespaceSelector:
                                  description: A label query over the set of namespaces that the term applies to. The term is applied to the union of the namespaces selected by this field and the ones listed in the namespaces field. null selector and null or empty namespaces list means "this pod's namespace". An empty selector ({}) matches all namespaces.
                                  type: object
                                  properties:
                                    matchExpressions:
                                      description: matchExpressions is a list of label selector requirements. The requirements are ANDed.
                                      type: array
                                      items:
                                        description: A label selector requirement is a selector that contains values, a key, and an operator that relates the key and values.
                                        type: object
                                        properties:
                                          key:
                                            description: key is the label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: operator represents a key's relationship to a set of values. Valid operators are In, NotIn, Exists and DoesNotExist.
                                            type: string
                                          values:
                                            description: values is an array of string values. If the operator is In or NotIn, the values array must be non-empty. If the operator is Exists or DoesNotExist, the values array must be empty. This array is replaced during a strategic merge patch.
                                            type: array
                                            items:
                                              type: string
                                        required:
                                        - key
                                        - operator
                                    matchLabels:
                                      description: matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels map is equivalent to an element of matchExpressions, whose key field is "key", the operator is "In", and the values array contains only "value". The requirements are ANDed.
                                      type: object
                                      additionalProperties:
                                        type: string
                                namespaces:
                                  description: namespaces specifies a static list of namespace names that the term applies to. The term is applied to the union of the namespaces listed in this field and the ones selected by namespaceSelector. null or empty namespaces list and null namespaceSelector means "this pod's namespace".
                                  type: array
                                  items:
                                    type: string
                                topologyKey:
                                  description: This pod should be co-located (affinity) or not co-located (anti-affinity) with the pods matching the labelSelector in the specified namespaces, where co-located is defined as running on a node whose value of the label with key topologyKey matches that of any node on which any of the selected pods is running. Empty topologyKey is not allowed.
                                  type: string
                              required:
                              - topologyKey
                      podAntiAffinity:
                        description: Describes pod anti-affinity scheduling rules (e.g. avoid putting this pod in the same node, zone, etc. as some other pod(s)).
                        type: object
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            description: The scheduler will prefer to schedule pods to nodes that satisfy the anti-affinity expressions specified by this field, but it may choose a node that violates one or more of the expressions. The node that is most preferred is the one with the greatest sum of weights, i.e. for each node that meets all of the scheduling requirements (resource request, requiredDuringScheduling anti-affinity expressions, etc.), compute a sum by iterating through the elements of this field and adding "weight" to the sum if the node has pods which matches the corresponding podAffinityTerm; the node(s) with the highest sum are the most preferred.
                            type: array
                            items:
                              description: The weights of all of the matched WeightedPodAffinityTerm fields are added per-node to find the most preferred node(s)
                              type: object
                              properties:
                                podAffinityTerm:
                                  description: Required. A pod affinity term, associated with the corresponding weight.
                                  type: object
                                  properties:
                                    labelSelector:
                                      description: A label query over a set of resources, in this case pods. If it's null, this PodAffinityTerm matches with no Pods.
                                      type: object
                                      properties:
                                        matchExpressions:
                                          description: matchExpressions is a list of label selector requirements. The requirements are ANDed.
                                          type: array
                                          items:
                                            description: A label selector requirement is a selector that contains values, a key, and an operator that relates the key and values.
                                            type: object
                                            properties:
                                              key:
                                                description: key is the label key that the selector applies to.
                                                type: string
                                              operator:
                                                description: operator represents a key's relationship to a set of values. Valid operators are In, NotIn, Exists and DoesNotExist.
                                                type: string
                                              values:
                                                description: values is an array of string values. If the operator is In or NotIn, the values array must be non-empty. If the operator is Exists or DoesNotExist, the values array must be empty. This array is replaced during a strategic merge patch.
                                                type: array
                                                items:
                                                  type: string
                                            required:
                                            - key
                                            - operator
                                        matchLabels:
                                          description: matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels map is equivalent to an element of matchExpressions, whose key field is "key", the operator is "In", and the values array contains only "value". The requirements are ANDed.
                                          type: object
                                          additionalProperties:
                                            type: string
                                    matchLabelKeys:
                                      description: MatchLabelKeys is a set of pod label keys to select which pods will be taken into consideration. The keys are used to lookup values from the incoming pod labels, those key-value labels are merged with `labelSelector` as `key in (value)` to select the group of existing pods which pods will be taken into consideration for the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming pod labels will be ignored. The default value is empty. The same key is forbidden to exist in both matchLabelKeys and labelSelector. Also, matchLabelKeys cannot be set when labelSelector isn't set.
                                      type: array
                                      items:
                                        type: string
                                    mismatchLabelKeys:
                                      description: MismatchLabelKeys is a set of pod label keys to select which pods will be taken into consideration. The keys are used to lookup values from the incoming pod labels, those key-value labels are merged with `labelSelector` as `key notin (value)` to select the group of existing pods which pods will be taken into consideration for the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming pod labels will be ignored. The default value is empty. The same key is forbidden to exist in both mismatchLabelKeys and labelSelector. Also, mismatchLabelKeys cannot be set when labelSelector isn't set.
                                      type: array
                                      items:
                                        type: string
                                    namespaceSelector:
                                      description: A label query over the set of namespaces that the term applies to. The term is applied to the union of the namespaces selected by this field and the ones listed in the namespaces field. null selector and null or empty namespaces list means "this pod's namespace". An empty selector ({}) matches all namespaces.
                                      type: object
                                      properties:
                                        matchExpressions:
                                          description: matchExpressions is a list of label selector requirements. The requirements are ANDed.
                                          type: array
                                          items:
                                            description: A label selector requirement is a selector that contains values, a key, and an operator that relates the key and values.
                                            type: object
                                            properties:
                                              key:
                                                description: key is the label key that the selector applies to.
                                                type: string
                                              operator:
                                                description: operator represents a key's relationship to a set of values. Valid operators are In, NotIn, Exists and DoesNotExist.
                                                type: string
                                              values:
                                                description: values is an array of string values. If the operator is In or NotIn, the values array must be non-empty. If the operator is Exists or DoesNotExist, the values array must be empty. This array is replaced during a strategic merge patch.
                                                type: array
                                                items:
                                                  type: string
                                            required:
                                            - key
                                            - operator
                                        matchLabels:
                                          description: matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels map is equivalent to an element of matchExpressions, whose key field is "key", the operator is "In", and the values array contains only "value". The requirements are ANDed.
                                          type: object
                                          additionalProperties:
                                            type: string
                                    namespaces:
                                      description: namespaces specifies a static list of namespace names that the term applies to. The term is applied to the union of the namespaces listed in this field and the ones selected by namespaceSelector. null or empty namespaces list and null namespaceSelector means "this pod's namespace".
                                      type: array
                                      items:
                                        type: string
                                    topologyKey:
                                      description: This pod should be co-located (affinity) or not co-located (anti-affinity) with the pods matching the labelSelector in the specified namespaces, where co-located is defined as running on a node whose value of the label with key topologyKey matches that of any node on which any of the selected pods is running. Empty topologyKey is not allowed.
                                      type: string
                                  required:
                                  - topologyKey
                                weight:
                                  description: weight associated with matching the corresponding podAffinityTerm, in the range 1-100.
                                  type: integer
                                  format: int32
                                  minimum: -2147483648
                                  maximum: 2147483647
                              required:
                              - podAffinityTerm
                              - weight
                          requiredDuringSchedulingIgnoredDuringExecution:
                            description: If the anti-affinity requirements specified by this field are not met at scheduling time, the pod will not be scheduled onto the node. If the anti-affinity requirements specified by this field cease to be met at some point during pod execution (e.g. due to a pod label update), the system may or may not try to eventually evict the pod from its node. When there are multiple elements, the lists of nodes corresponding to each podAffinityTerm are intersected, i.e. all terms must be satisfied.
                            type: array
                            items:
                              description: Defines a set of pods (namely those matching the labelSelector relative to the given namespace(s)) that this pod should be co-located (affinity) or not co-located (anti-affinity) with, where co-located is defined as running on a node whose value of the label with key <topologyKey> matches that of any node on which a pod of the set of pods is running
                              type: object
                              properties:
                                labelSelector:
                                  description: A label query over a set of resources, in this case pods. If it's null, this PodAffinityTerm matches with no Pods.
                                  type: object
                                  properties:
                                    matchExpressions:
                                      description: matchExpressions is a list of label selector requirements. The requirements are ANDed.
                                      type: array
                                      items:
                                        description: A label selector requirement is a selector that contains values, a key, and an operator that relates the key and values.
                                        type: object
                                        properties:
                                          key:
                                            description: key is the label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: operator represents a key's relationship to a set of values. Valid operators are In, NotIn, Exists and DoesNotExist.
                                            type: string
                                          values:
                                            description: values is an array of string values. If the operator is In or NotIn, the values array must be non-empty. If the operator is Exists or DoesNotExist, the values array must be empty. This array is replaced during a strategic merge patch.
                                            type: array
                                            items:
                                              type: string
                                        required:
                                        - key
                                        - operator
                                    matchLabels:
                                      description: matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels map is equivalent to an element of matchExpressions, whose key field is "key", the operator is "In", and the values array contains only "value". The requirements are ANDed.
                                      type: object
                                      additionalProperties:
                                        type: string
                                matchLabelKeys:
                                  description: MatchLabelKeys is a set of pod label keys to select which pods will be taken into consideration. The keys are used to lookup values from the incoming pod labels, those key-value labels are merged with `labelSelector` as `key in (value)` to select the group of existing pods which pods will be taken into consideration for the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming pod labels will be ignored. The default value is empty. The same key is forbidden to exist in both matchLabelKeys and labelSelector. Also, matchLabelKeys cannot be set when labelSelector isn't set.
                                  type: array
                                  items:
                                    type: string
                                mismatchLabelKeys:
                                  description: MismatchLabelKeys is a set of pod label keys to select which pods will be taken into consideration. The keys are used to lookup values from the incoming pod labels, those key-value labels are merged with `labelSelector` as `key notin (value)` to select the group of existing pods which pods will be taken into consideration for the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming pod labels will be ignored. The default value is empty. The same key is forbidden to exist in both mismatchLabelKeys and labelSelector. Also, mismatchLabelKeys cannot be set when labelSelector isn't set.
                                  type: array
                                  items:
                                    type: string
                                namespaceSelector:
                                  description: A label query over the set of namespaces that the term applies to. The term is applied to the union of the namespaces selected by this field and the ones listed in the namespaces field. null selector and null or empty namespaces list means "this pod's namespace". An empty selector ({}) matches all namespaces.
                                  type: object
                                  properties:
                                    matchExpressions:
                                      description: matchExpressions is a list of label selector requirements. The requirements are ANDed.
                                      type: array
                                      items:
                                        description: A label selector requirement is a selector that contains values, a key, and an operator that relates the key and values.
                                        type: object
                                        properties:
                                          key:
                                            description: key is the label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: operator represents a key's relationship to a set of values. Valid operators are In, NotIn, Exists and DoesNotExist.
                                            type: string
                                          values:
                                            description: values is an array of string values. If the operator is In or NotIn, the values array must be non-empty. If the operator is Exists or DoesNotExist, the values array must be empty. This array is replaced during a strategic merge patch.
                                            type: array
                                            items:
                                              type: string
                                        required:
                                        - key
                                        - operator
                                    matchLabels:
                                      description: matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels map is equivalent to an element of matchExpressions, whose key field is "key", the operator is "In", and the values array contains only "value". The requirements are ANDed.
                                      type: object
                                      additionalProperties:
                                        type: string
                                namespaces:
                                  description: namespaces specifies a static list of namespace names that the term applies to. The term is applied to the union of the namespaces listed in this field and the ones selected by namespaceSelector. null or empty namespaces list and null namespaceSelector means "this pod's namespace".
                                  type: array
                                  items:
                                    type: string
                                topologyKey:
                                  description: This pod should be co-located (affinity) or not co-located (anti-affinity) with the pods matching the labelSelector in the specified namespaces, where co-located is defined as running on a node whose value of the label with key topologyKey matches that of any node on which any of the selected pods is running. Empty topologyKey is not allowed.
                                  type: string
                              required:
                              - topologyKey
                  topologySpreadConstraints:
                    type: array
                    items:
                      description: TopologySpreadConstraint specifies how to spread matching pods among the given topology.
                      type: object
                      properties:
                        labelSelector:
                          description: LabelSelector is used to find matching pods. Pods that match this label selector are counted to determine the number of pods in their corresponding topology domain.
                          type: object
                          properties:
                            matchExpressions:
                              description: matchExpressions is a list of label selector requirements. The requirements are ANDed.
                              type: array
                              items:
                                description: A label selector requirement is a selector that contains values, a key, and an operator that relates the key and values.
                                type: object
                                properties:
                                  key:
                                    description: key is the label key that the selector applies to.
                                    type: string
                                  operator:
                                    description: operator represents a key's relationship to a set of values. Valid operators are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: values is an array of string values. If the operator is In or NotIn, the values array must be non-empty. If the operator is Exists or DoesNotExist, the values array must be empty. This array is replaced during a strategic merge patch.
                                    type: array
                                    items:
                                      type: string
                                required:
                                - key
                                - operator
                            matchLabels:
                              description: matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels map is equivalent to an element of matchExpressions, whose key field is "key", the operator is "In", and the values array contains only "value". The requirements are ANDed.
                              type: object
                              additionalProperties:
                                type: string
                        matchLabelKeys:
                          description: MatchLabelKeys is a set of pod label keys to select the pods over which spreading will be calculated. The keys are used to lookup values from the incoming pod labels, those key-value labels are ANDed with labelSelector to select the group of existing pods over which spreading will be calculated for the incoming pod. The same key is forbidden to exist in both MatchLabelKeys and LabelSelector. MatchLabelKeys cannot be set when LabelSelector isn't set. Keys that don't exist in the incoming pod labels will be ignored. A null or empty list means only match against labelSelector.  This is a beta field and requires the MatchLabelKeysInPodTopologySpread feature gate to be enabled (enabled by default).
                          type: array
                          items:
                            type: string
                        maxSkew:
                          description: 'MaxSkew describes the degree to which pods may be unevenly distributed. When `whenUnsatisfiable=DoNotSchedule`, it is the maximum permitted difference between the number of matching pods in the target topology and the global minimum. The global minimum is the minimum number of matching pods in an eligible domain or zero if the number of eligible domains is less than MinDomains. For example, in a 3-zone cluster, MaxSkew is set to 1, and pods with the same labelSelector spread as 2/2/1: In this case, the global minimum is 1. | zone1 | zone2 | zone3 | |  P P  |  P P  |   P   | - if MaxSkew is 1, incoming pod can only be scheduled to zone3 to become 2/2/2; scheduling it onto zone1(zone2) would make the ActualSkew(3-1) on zone1(zone2) violate MaxSkew(1). - if MaxSkew is 2, incoming pod can be scheduled onto any zone. When `whenUnsatisfiable=ScheduleAnyway`, it is used to give higher precedence to topologies that satisfy it. It''s a required field. Default value is 1 and 0 is not allowed.'
                          type: integer
                          format: int32
                          minimum: -2147483648
                          maximum: 2147483647
                        minDomains:
                          description: 'MinDomains indicates a minimum number of eligible domains. When the number of eligible domains with matching topology keys is less than minDomains, Pod Topology Spread treats "global minimum" as 0, and then the calculation of Skew is performed. And when the number of eligible domains with matching topology keys equals or greater than minDomains, this value has no effect on scheduling. As a result, when the number of eligible domains is less than minDomains, scheduler won''t schedule more than maxSkew Pods to those domains. If value is nil, the constraint behaves as if MinDomains is equal to 1. Valid values are integers greater than 0. When value is not nil, WhenUnsatisfiable must be DoNotSchedule.  For example, in a 3-zone cluster, MaxSkew is set to 2, MinDomains is set to 5 and pods with the same labelSelector spread as 2/2/2: | zone1 | zone2 | zone3 | |  P P  |  P P  |  P P  | The number of domains is less than 5(MinDomains), so "global minimum" is treated as 0. In this situation, new pod with the same labelSelector cannot be scheduled, because computed skew will be 3(3 - 0) if new Pod is scheduled to any of the three zones, it will violate MaxSkew.'
                          type: integer
                          format: int32
                          minimum: -2147483648
                          maximum: 2147483647
                        nodeAffinityPolicy:
                          description: 'NodeAffinityPolicy indicates how we will treat Pod''s nodeAffinity/nodeSelector when calculating pod topology spread skew. Options are: - Honor: only nodes matching nodeAffinity/nodeSelector are included in the calculations. - Ignore: nodeAffinity/nodeSelector are ignored. All nodes are included in the calculations.  If this value is nil, the behavior is equivalent to the Honor policy.'
                          type: string
                        nodeTaintsPolicy:
                          description: 'NodeTaintsPolicy indicates how we will treat node taints when calculating pod topology spread skew. Options are: - Honor: nodes without taints, along with tainted nodes for which the incoming pod has a toleration, are included. - Ignore: node taints are ignored. All nodes are included.  If this value is nil, the behavior is equivalent to the Ignore policy.'
                          type: string
                        topologyKey:
                          description: TopologyKey is the key of node labels. Nodes that have a label with this key and identical values are considered to be in the same topology. We consider each <key, value> as a "bucket", and try to put balanced number of pods into each bucket. We define a domain as a particular instance of a topology. Also, we define an eligible domain as a domain whose nodes meet the requirements of nodeAffinityPolicy and nodeTaintsPolicy. e.g. If TopologyKey is "kubernetes.io/hostname", each Node is a domain of that topology. And, if TopologyKey is "topology.kubernetes.io/zone", each zone is a domain of that topology. It's a required field.
                          type: string
                        whenUnsatisfiable:
                          description: 'WhenUnsatisfiable indicates how to deal with a pod if it doesn''t satisfy the spread constraint. - DoNotSchedule (default) tells the scheduler not to schedule it. - ScheduleAnyway tells the scheduler to schedule the pod in any location,   but giving higher precedence to topologies that would help reduce the   skew. A constraint is considered "Unsatisfiable" for an incoming pod if and only if every possible node assignment for that pod would violate "MaxSkew" on some topology. For example, in a 3-zone cluster, MaxSkew is set to 1, and pods with the same labelSelector spread as 3/1/1: | zone1 | zone2 | zone3 | | P P P |   P   |   P   | If WhenUnsatisfiable is set to DoNotSchedule, incoming pod can only be scheduled to zone2(zone3) to become 3/2/1(3/1/2) as ActualSkew(2-1) on zone2(zone3) satisfies MaxSkew(1). In other words, the cluster can still be imbalanced, but scheduler won''t make it *more* imbalanced. It''s a required field.'
                          type: string
                      required:
                      - maxSkew
                      - topologyKey
                      - whenUnsatisfiable
                    description: As in a Pod.
                    maxItems: 100
                  priorityClassName:
                    type: string
                    description: As in a Pod.
                    minLength: 1
                    maxLength: 253
                  labels:
                    type: object
                    additionalProperties:
                      type: string
                    description: Labels for the pods.
                  annotations:
                    type: object
                    additionalProperties:
                      type: string
                    description: Annotations for the pods.
                description: The worker's pods. Their image, service account, volumes and security context are the operator's to choose.
              deletionPolicy:
                type: string
                enum:
                - Delete
                - Retain
                description: '`Delete` drops what the pipeline created when it is deleted. `Retain` leaves its Publication and ReplicationSlot, still guarded. Topics and adopted objects always stay. Default: `Delete`.'
            required:
            - source
            - tables
            - sink
            description: What to capture, and where to deliver it.
            x-kubernetes-validations:
            - rule: has(self.wal) || has(self.slotRef)
              message: 'is required: set wal.cap to the WAL that the database''s disk can spare, such as 50Gi, or to Unlimited'
              fieldPath: .wal
            - rule: '!has(self.wal) || !has(self.slotRef)'
              message: cannot be combined with slotRef
              fieldPath: .wal
            - rule: '!has(self.slot) || !has(self.slotRef)'
              message: cannot be combined with slotRef
              fieldPath: .slot
            - rule: '!has(self.publication) || !has(self.publicationRef)'
              message: cannot be combined with publicationRef
              fieldPath: .publication
            - rule: self.?worker.?replicas.orValue(1) == 1 || self.sink.kafka.?delivery.orValue('') != 'AtLeastOnce'
              message: must be 1 with delivery AtLeastOnce, which cannot fence a second worker
              fieldPath: .worker.replicas
            - rule: '(has(self.slot) && has(self.slot.name) ? self.slot.name : '''') == (has(oldSelf.slot) && has(oldSelf.slot.name) ? oldSelf.slot.name : '''')'
              message: cannot be changed, since the stream would start over; create another resource
              fieldPath: .slot.name
            - rule: '(has(self.slotRef) && has(self.slotRef.name) ? self.slotRef.name : '''') == (has(oldSelf.slotRef) && has(oldSelf.slotRef.name) ? oldSelf.slotRef.name : '''')'
              message: cannot be changed, since the stream would start over; create another resource
              fieldPath: .slotRef.name
            - rule: '(has(self.publication) && has(self.publication.name) ? self.publication.name : '''') == (has(oldSelf.publication) && has(oldSelf.publication.name) ? oldSelf.publication.name : '''')'
              message: cannot be changed, since the stream would start over; create another resource
              fieldPath: .publication.name
            - rule: '(has(self.publicationRef) && has(self.publicationRef.name) ? self.publicationRef.name : '''') == (has(oldSelf.publicationRef) && has(oldSelf.publicationRef.name) ? oldSelf.publicationRef.name : '''')'
              message: cannot be changed, since the stream would start over; create another resource
              fieldPath: .publicationRef.name
          status:
            type: object
            properties:
              observedGeneration:
                type: integer
                format: int64
                description: The generation of the spec that this describes.
              conditions:
                type: array
                items:
                  description: One aspect of a resource's health.
                  type: object
                  properties:
                    type:
                      description: What it is about, such as `Ready`.
                      type: string
                    status:
                      description: '`True` is healthy, except for `Reconciling` and `Stalled`. What was not measured lately is `Unknown`.'
                      type: string
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                    reason:
                      description: The cause in one word, which the runbook explains.
                      type: string
                    message:
                      description: The cause and the next step.
                      type: string
                    observedGeneration:
                      description: The generation of the spec that was judged.
                      type: integer
                      format: int64
                    lastTransitionTime:
                      description: When `status` last changed.
                      type: string
                      format: date-time
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                description: The pipeline's health, its children's trouble included.
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - type
              server:
                type: object
                properties:
                  systemIdentifier:
                    type: string
                    description: 'The identifier that `initdb` gave the cluster. Default: ``.'
                  database:
                    type: string
                    description: 'The database. Default: ``.'
                  address:
                    type: string
                    description: 'Where it was reached, as `host:port`. Default: ``.'
                description: The server that the pipeline was provisioned on.
              role:
                type: string
                description: The replication role that Tailrace created.
              publication:
                type: string
                description: The publication's name in PostgreSQL.
              slot:
                type: string
                maxLength: 63
                pattern: ^[a-z0-9_]+$
                description: The slot's name in PostgreSQL.
              topicPrefix:
                type: string
                description: What the names of topics start with.
              checkpointTopic:
                type: string
                description: The topic that holds the pipeline's position.
              tables:
                type: integer
                format: int32
                minimum: 0
                description: How many tables are captured.
                maximum: 2147483647
              wal:
                type: object
                properties:
                  active:
                    type: boolean
                    description: 'Whether a consumer is attached. Default: `false`.'
                  retained:
                    type: string
                    description: 'The WAL that the slot keeps on disk, for people to read. Default: ``.'
                  retainedBytes:
                    type: integer
                    format: int64
                    minimum: 0
                    description: 'The same in bytes. Default: `0`.'
                  lagBytes:
                    type: integer
                    format: int64
                    minimum: 0
                    description: 'The WAL that the consumer has not confirmed, in bytes. Default: `0`.'
                  lagSeconds:
                    type: integer
                    format: int64
                    minimum: 0
                    description: The age of the oldest WAL that the consumer has not confirmed.
                  secondsToCap:
                    type: integer
                    format: int64
                    minimum: 0
                    description: The forecast of the time until the cap is reached.
                  walStatus:
                    type: string
                    description: PostgreSQL's `wal_status`.
                  restartLsn:
                    type: string
                    description: PostgreSQL's `restart_lsn`.
                  confirmedLsn:
                    type: string
                    description: PostgreSQL's `confirmed_flush_lsn`.
                  xminAge:
                    type: integer
                    format: int64
                    minimum: 0
                    description: By how many transactions the slot holds back vacuum.
                description: The slot's figures.
              confirmedLsn:
                type: string
                description: A position that the checkpoint in Kafka has reached. Once this is set, a missing checkpoint is a gap.
              lag:
                type: string
                description: How far the topics are behind the database, for people to read.
              lagSeconds:
                type: integer
                format: int64
                minimum: 0
                description: The same in seconds.
              events:
                type: integer
                format: int64
                minimum: 0
                description: Records that the current worker has delivered.
              deadLetters:
                type: integer
                format: int64
                minimum: 0
                description: The dead letters among them.
              snapshot:
                type: object
                properties:
                  tablesLeft:
                    type: integer
                    format: int32
                    minimum: 0
                    description: 'How many tables are not finished. Default: `0`.'
                    maximum: 2147483647
                  tables:
                    type: array
                    items:
                      type: object
                      properties:
                        table:
                          description: 'The table. Default: ``.'
                          type: string
                        rows:
                          description: 'Rows read so far. Default: `0`.'
                          type: integer
                          format: int64
                          minimum: 0
                        percent:
                          description: 'How much of the table that is. Default: `0`.'
                          type: integer
                          format: int32
                          minimum: 0
                          maximum: 255
                        secondsLeft:
                          description: The forecast of the time left.
                          type: integer
                          format: int64
                          minimum: 0
                        waitingFor:
                          description: What the read waits for, such as an open transaction.
                          type: string
                    description: The 20 of them that are furthest along.
                description: The tables that are being read or wait for their turn.
              doneRequests:
                type: array
                items:
                  type: object
                  properties:
                    id:
                      description: The kind of request, and a digest of its annotation's value.
                      type: string
                    refused:
                      description: Why it was not carried out.
                      type: string
                  required:
                  - id
                description: The requests in the annotations that have been carried out or refused.
              lastNotice:
                type: string
                description: The time of the worker's latest notice that became an Event.
              drained:
                type: boolean
                description: A drain has delivered everything, and only a resume goes on.
              completed:
                type: boolean
                description: An `InitialOnly` snapshot is whole, and the slot has been released.
            description: What the operator last saw.
            default:
              observedGeneration: -1
        x-kubernetes-validations:
        - rule: '!has(oldSelf.status) || !has(oldSelf.status.server) || !has(oldSelf.status.server.database) || !has(self.spec.source.postgres.database) || self.spec.source.postgres.database == oldSelf.status.server.database || has(oldSelf.spec.source.postgres.database) && self.spec.source.postgres.database == oldSelf.spec.source.postgres.database'
          message: cannot be changed, since the stream would start over; create another resource
          fieldPath: .spec.source.postgres.database

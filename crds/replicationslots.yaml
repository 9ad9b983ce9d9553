apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: replicationslots.tailrace.dev
spec:
  group: tailrace.dev
  scope: Namespaced
  names:
    kind: ReplicationSlot
    listKind: ReplicationSlotList
    plural: replicationslots
    singular: replicationslot
    shortNames:
    - cdcslot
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
    - name: Slot
      type: string
      jsonPath: .status.name
    - name: Active
      type: boolean
      jsonPath: .status.wal.active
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
        description: A logical replication slot with a cap on the WAL that it retains. Any tool may consume it.
        type: object
        required:
        - spec
        properties:
          spec:
            type: object
            properties:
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
                description: The database that holds it.
              name:
                type: string
                maxLength: 63
                pattern: ^[a-z0-9_]+$
                description: Its name in PostgreSQL, of lower-case letters, digits and underscores. Unset derives one from the cluster, namespace and name. Cannot be changed.
              adopt:
                type: boolean
                description: 'Guards a slot that Tailrace did not create, such as another tool''s. Deleting this resource leaves it in place, but `wal.cap` is enforced on it. Default: `false`.'
              plugin:
                type: string
                description: 'The output plugin of a slot that Tailrace creates. Cannot be changed. Default: `pgoutput`.'
                maxLength: 63
                pattern: ^[A-Za-z0-9_-]+$
              failover:
                type: boolean
                description: Lets standbys keep a copy of the slot. Unset turns it on where the server supports it, from PostgreSQL 17.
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
                description: A Publication that must be ready first, since a slot older than its publication cannot be decoded.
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
                description: The limit on the WAL that the slot retains.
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
                    description: 'How often the row is written, such as `500ms` or `1m`. Default: `10s`.'
                  table:
                    type: string
                    maxLength: 260
                    pattern: ^(([A-Za-z0-9_$]|[^\x00-\x7F]|"([^"\x00]|"")+")+\.)?([A-Za-z0-9_$]|[^\x00-\x7F]|"([^"\x00]|"")+")+$
                    description: The table to write to, as `schema.table`. The slot's consumer must capture it.
                required:
                - table
                x-kubernetes-validations:
                - rule: '!has(self.interval) || duration(self.interval) >= duration(''100ms'') && duration(self.interval) <= duration(''1h'')'
                  message: must be from 100ms to 1h
                  fieldPath: .interval
                description: Upserts a row at intervals, for consumers that advance only on captured changes. Unset writes nothing.
              deletionPolicy:
                type: string
                enum:
                - Delete
                - Retain
                description: 'Whether deleting this resource drops the slot. Default: `Delete`.'
            required:
            - source
            - wal
            description: The logical replication slot that should exist, and the limits on it.
            x-kubernetes-validations:
            - rule: '(has(self.name) ? self.name : '''') == (has(oldSelf.name) ? oldSelf.name : '''')'
              message: cannot be changed, since the stream would start over; create another resource
              fieldPath: .name
            - rule: '(has(self.plugin) ? self.plugin : ''pgoutput'') == (has(oldSelf.plugin) ? oldSelf.plugin : ''pgoutput'')'
              message: cannot be changed, since the stream would start over; create another resource
              fieldPath: .plugin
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
                description: The slot's health.
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - type
              name:
                type: string
                maxLength: 63
                pattern: ^[a-z0-9_]+$
                description: The name in use in PostgreSQL.
              origin:
                type: string
                enum:
                - Created
                - Adopted
                description: Whether Tailrace created or adopted it.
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
                description: The server that holds it.
              createdAtLsn:
                type: string
                description: Where the slot stood when Tailrace created it.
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
                description: The slot's figures, while they can be measured.
            description: What the operator last saw.
            default:
              observedGeneration: -1
        x-kubernetes-validations:
        - rule: '!has(oldSelf.status) || !has(oldSelf.status.server) || !has(oldSelf.status.server.database) || !has(self.spec.source.postgres.database) || self.spec.source.postgres.database == oldSelf.status.server.database || has(oldSelf.spec.source.postgres.database) && self.spec.source.postgres.database == oldSelf.spec.source.postgres.database'
          message: cannot be changed, since the stream would start over; create another resource
          fieldPath: .spec.source.postgres.database

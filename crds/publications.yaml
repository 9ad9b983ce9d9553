apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: publications.tailrace.dev
spec:
  group: tailrace.dev
  scope: Namespaced
  names:
    kind: Publication
    listKind: PublicationList
    plural: publications
    singular: publication
    shortNames:
    - cdcpub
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
    - name: Publication
      type: string
      jsonPath: .status.name
    - name: Tables
      type: integer
      jsonPath: .status.tables
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Message
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].message
      priority: 1
    schema:
      openAPIV3Schema:
        description: A PostgreSQL publication, kept as declared.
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
                description: Its name in PostgreSQL. Unset derives one from the cluster, namespace and name. Cannot be changed.
                minLength: 1
                maxLength: 63
              adopt:
                type: boolean
                description: 'Uses a publication that Tailrace did not create. It is checked, and never altered or dropped. Default: `false`.'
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
                  required:
                  - name
                description: The tables to publish.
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
              partitions:
                type: string
                enum:
                - Root
                - Leaf
                description: 'Whether rows of a partitioned table are published under the `Root` table''s name or under each `Leaf`''s. Default: `Root`.'
              deletionPolicy:
                type: string
                enum:
                - Delete
                - Retain
                description: 'Whether deleting this resource drops the publication. Default: `Delete`.'
            required:
            - source
            - tables
            description: The publication that should exist.
            x-kubernetes-validations:
            - rule: '(has(self.name) ? self.name : '''') == (has(oldSelf.name) ? oldSelf.name : '''')'
              message: cannot be changed, since the stream would start over; create another resource
              fieldPath: .name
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
                description: The publication's health.
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - type
              name:
                type: string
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
              tables:
                type: integer
                format: int32
                minimum: 0
                description: How many tables it publishes.
                maximum: 2147483647
            description: What the operator last saw.
            default:
              observedGeneration: -1
        x-kubernetes-validations:
        - rule: '!has(oldSelf.status) || !has(oldSelf.status.server) || !has(oldSelf.status.server.database) || !has(self.spec.source.postgres.database) || self.spec.source.postgres.database == oldSelf.status.server.database || has(oldSelf.spec.source.postgres.database) && self.spec.source.postgres.database == oldSelf.spec.source.postgres.database'
          message: cannot be changed, since the stream would start over; create another resource
          fieldPath: .spec.source.postgres.database

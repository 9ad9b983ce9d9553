//! PostgreSQL connections, the replication protocol and the catalog.

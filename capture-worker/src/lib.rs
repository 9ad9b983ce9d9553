//! Streams changes from a replication slot to Kafka.

//! Turns pgoutput messages and COPY rows into Kafka records.

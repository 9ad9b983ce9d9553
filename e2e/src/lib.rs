//! The harness of the end-to-end tests and benchmarks: real servers, and the `tailrace` binary.
//!
//! It runs inside `e2e/stack exec`, as `e2e/stack test` arranges. Its functions panic when they fail, and every server
//! or process that they start ends when its handle is dropped, or with the test binary.

mod background;
pub mod certificates;
mod cluster;
mod debezium;
mod java;
mod kafka;
mod manifest;
mod port;
mod postgres;
mod process;
mod proxy;
mod record;
mod registry;
pub mod stack;
mod tailrace;
mod topic;
mod wait;

pub use cluster::{Namespace, helm, kubectl, operator_image, pod_pid};
pub use debezium::Debezium;
pub use kafka::{Kafka, KafkaBuilder, Listener};
pub use manifest::Manifest;
pub use port::Port;
pub use postgres::{Database, Postgres, PostgresBuilder};
pub use process::{Output, Process, Signal, output};
pub use proxy::Proxy;
pub use record::{Record, fold, repeated_position};
pub use registry::SchemaRegistry;
pub use stack::{full_size, size, unique};
pub use tailrace::{tailrace, tailrace_command};
pub use topic::Topic;
pub use wait::{eventually, eventually_within};

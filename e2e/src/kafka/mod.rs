//! Kafka: the shared broker, or brokers of a test's own.

mod admin;
mod broker;

pub use broker::{KafkaBuilder, Listener};
use rdkafka::ClientConfig;
use rdkafka::config::RDKafkaLogLevel;

use crate::{Proxy, Signal, Topic, stack};

pub struct Kafka {
    bootstrap: String,
    brokers: Vec<broker::Broker>,
}

impl Kafka {
    /// The stack's broker. Give topics a [`crate::unique`] prefix, and make outages with [`Self::proxy`].
    pub fn shared() -> Self {
        Self { bootstrap: stack::kafka_bootstrap(), brokers: Vec::new() }
    }

    /// One private broker. It takes a few seconds of CPU to start.
    pub async fn start() -> Self {
        Self::builder().start().await
    }

    pub fn builder() -> KafkaBuilder {
        KafkaBuilder::default()
    }

    /// The plaintext listeners, as `host:port` with commas between. Pods reach them too.
    pub fn bootstrap(&self) -> &str {
        &self.bootstrap
    }

    /// `host:port` of one of the first broker's listeners; see [`KafkaBuilder::secure`].
    pub fn address(&self, listener: Listener) -> String {
        self.brokers.first().expect("private brokers").address(listener)
    }

    /// A proxy for a single broker. A client that bootstraps from it sends all its traffic through it.
    pub fn proxy(&self) -> Proxy {
        assert!(self.brokers.len() <= 1, "a proxy serves a single broker");
        Proxy::to_broker(&self.bootstrap)
    }

    /// The start of a client's configuration.
    pub fn client_config(&self) -> ClientConfig {
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", &self.bootstrap).set("reconnect.backoff.max.ms", "500");
        config.set_log_level(RDKafkaLogLevel::Emerg);
        config
    }

    /// A `read_committed` reader of a topic, which need not exist yet.
    pub fn topic(&self, name: &str) -> Topic {
        Topic::new(self.client_config(), name, "read_committed")
    }

    /// A reader that also sees open and aborted transactions.
    pub fn uncommitted_topic(&self, name: &str) -> Topic {
        Topic::new(self.client_config(), name, "read_uncommitted")
    }

    /// Brokers are numbered from 1.
    fn broker(&mut self, id: usize) -> &mut broker::Broker {
        self.brokers.get_mut(id - 1).expect("a private broker of this number")
    }

    /// A clean shutdown.
    pub async fn stop(&mut self, id: usize) {
        self.broker(id).process().terminate().await;
    }

    pub fn kill(&mut self, id: usize) {
        self.broker(id).process().kill();
    }

    /// Starts a broker that was stopped or killed, with its data and ports.
    pub async fn resume(&mut self, id: usize) {
        self.broker(id).launch();
        self.broker(id).ready().await;
    }

    /// SIGSTOP.
    pub fn pause(&mut self, id: usize) {
        self.broker(id).process().signal(Signal::Stop);
    }

    pub fn unpause(&mut self, id: usize) {
        self.broker(id).process().signal(Signal::Cont);
    }
}

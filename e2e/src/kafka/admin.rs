//! Changing topics and access rules, as an administrator.

use std::collections::HashMap;
use std::process::Command;
use std::time::Duration;

use anyhow::ensure;
use rdkafka::admin::{AdminClient, AdminOptions, AlterConfig, NewTopic, ResourceSpecifier, TopicReplication};
use rdkafka::client::DefaultClientContext;
use rdkafka::producer::{FutureProducer, FutureRecord};

use super::Kafka;
use crate::background::blocking;
use crate::java::kafka_java;
use crate::{eventually, output};

const TIMEOUT: Duration = Duration::from_secs(60);

fn options() -> AdminOptions {
    AdminOptions::new().operation_timeout(Some(TIMEOUT))
}

impl Kafka {
    pub fn admin(&self) -> AdminClient<DefaultClientContext> {
        self.client_config().create().expect("an admin client")
    }

    /// The names of the topics that start with `prefix`, sorted.
    pub async fn topics(&self, prefix: &str) -> Vec<String> {
        let admin = self.admin();
        let mut names = blocking(move || {
            let metadata = admin.inner().fetch_metadata(None, TIMEOUT).expect("Kafka's metadata");
            metadata.topics().iter().map(|topic| topic.name().to_owned()).collect::<Vec<_>>()
        })
        .await;
        names.retain(|name| name.starts_with(prefix));
        names.sort();
        names
    }

    pub async fn create_topic(&self, name: &str, partitions: i32, config: &[(&str, &str)]) {
        let topic = NewTopic::new(name, partitions, TopicReplication::Fixed(1));
        self.create(config.iter().fold(topic, |topic, (key, value)| topic.set(key, value))).await;
    }

    /// A topic with one partition, on these brokers.
    pub async fn create_topic_on(&self, name: &str, brokers: &[i32]) {
        self.create(NewTopic::new(name, 1, TopicReplication::Variable(&[brokers]))).await;
    }

    async fn create(&self, topic: NewTopic<'_>) {
        self.admin().create_topics([&topic], &options()).await.expect("an answer").remove(0).expect("a new topic");
        self.wait_for_topic(topic.name, true).await;
    }

    pub async fn delete_topic(&self, name: &str) {
        self.admin().delete_topics(&[name], &options()).await.expect("an answer").remove(0).expect("a deletion");
        self.wait_for_topic(name, false).await;
    }

    /// Deletes every topic whose name starts with `prefix`.
    pub async fn delete_topics(&self, prefix: &str) {
        let names = self.topics(prefix).await;
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        for result in self.admin().delete_topics(&names, &options()).await.expect("an answer") {
            result.expect("a deletion");
        }
    }

    async fn wait_for_topic(&self, name: &str, present: bool) {
        eventually(&format!("the brokers to learn about {name}"), async || {
            ensure!(self.topics(name).await.iter().any(|topic| topic == name) == present, "they have not");
            Ok(())
        })
        .await;
    }

    pub async fn topic_config(&self, name: &str) -> HashMap<String, String> {
        let described = self.admin().describe_configs([&ResourceSpecifier::Topic(name)], &options()).await;
        let entries = described.expect("an answer").remove(0).expect("the topic's configuration").entries;
        entries.into_iter().filter_map(|entry| Some((entry.name, entry.value?))).collect()
    }

    /// Replaces all of a topic's own configuration.
    pub async fn set_topic_config(&self, name: &str, config: &[(&str, &str)]) {
        let change = AlterConfig::new(ResourceSpecifier::Topic(name));
        let change = config.iter().fold(change, |change, (key, value)| change.set(key, value));
        self.admin().alter_configs([&change], &options()).await.expect("an answer").remove(0).expect("a change");
    }

    /// Writes one record, to the partition that Java's producer would choose.
    pub async fn produce(&self, topic: &str, key: Option<&[u8]>, value: Option<&[u8]>) {
        let producer: FutureProducer =
            self.client_config().set("partitioner", "murmur2_random").create().expect("a producer");
        let record = FutureRecord { key, payload: value, ..FutureRecord::to(topic) };
        producer.send(record, TIMEOUT).await.expect("a delivered record");
    }

    /// One of Kafka's command-line tools, such as `AclCommand` or `ConfigCommand`, aimed at this cluster.
    pub fn tool(&self, class: &str, arguments: &[&str]) -> Command {
        let mut command = kafka_java(false);
        command.arg("-Dorg.slf4j.simpleLogger.defaultLogLevel=warn").arg(format!("org.apache.kafka.tools.{class}"));
        command.args(["--bootstrap-server", &self.bootstrap]).args(arguments);
        command
    }

    /// Grants `app` a rule, in the words of kafka-acls: `--operation Write --topic a --resource-pattern-type prefixed`.
    pub async fn allow(&self, rule: &str) {
        self.change_rule("--add", rule).await;
    }

    pub async fn revoke(&self, rule: &str) {
        self.change_rule("--remove", rule).await;
    }

    async fn change_rule(&self, action: &str, rule: &str) {
        let mut command = self.tool("AclCommand", &[action, "--force", "--allow-principal", "User:app"]);
        command.args(rule.split_whitespace());
        output(command).await.success();
    }
}

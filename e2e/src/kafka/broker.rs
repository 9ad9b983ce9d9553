//! Configuring and starting private brokers.

use std::fs;
use std::process::Command;

use tempfile::TempDir;

use super::Kafka;
use crate::java::kafka_java;
use crate::{Port, Process, output, stack};

/// SASL knows one user, `app`, with the password `app-secret`, by PLAIN, SCRAM-SHA-256 and SCRAM-SHA-512.
/// [`crate::certificates::client`] is the same user.
#[derive(Clone, Copy, Debug)]
pub enum Listener {
    Plaintext,
    Tls,
    MutualTls,
    SaslPlaintext,
    SaslTls,
}

/// The names and protocols, in the order of [`Listener`].
const LISTENERS: [(&str, &str); 5] =
    [("PLAINTEXT", "PLAINTEXT"), ("TLS", "SSL"), ("MTLS", "SSL"), ("SASL", "SASL_PLAINTEXT"), ("SASLTLS", "SASL_SSL")];

pub struct KafkaBuilder {
    brokers: usize,
    secure: bool,
    optimized: bool,
    settings: String,
}

impl Default for KafkaBuilder {
    fn default() -> Self {
        Self { brokers: 1, secure: false, optimized: false, settings: String::new() }
    }
}

impl KafkaBuilder {
    /// Internal topics are replicated to all. Of three or more, all are controllers; of two, the first.
    pub fn brokers(mut self, count: usize) -> Self {
        self.brokers = count;
        self
    }

    /// Opens every [`Listener`].
    pub fn secure(mut self) -> Self {
        self.secure = true;
        self
    }

    /// [`Self::secure`], and `app` may do only what [`Kafka::allow`] grants.
    pub fn acls(self) -> Self {
        self.secure()
            .setting("authorizer.class.name", "org.apache.kafka.metadata.authorizer.StandardAuthorizer")
            .setting("super.users", "User:ANONYMOUS")
    }

    /// Runs the JVM as production does, at the price of a slower start.
    pub fn optimized(mut self) -> Self {
        self.optimized = true;
        self
    }

    pub fn setting(mut self, name: &str, value: &str) -> Self {
        self.settings += &format!("{name}={value}\n");
        self
    }

    pub async fn start(self) -> Kafka {
        let mut brokers: Vec<_> = (1..=self.brokers).map(|id| Broker::new(id, &self)).collect();
        let controllers = if self.brokers < 3 { 1 } else { self.brokers };
        let voters: Vec<_> = brokers[..controllers]
            .iter()
            .map(|broker| format!("{}@127.0.0.1:{}", broker.id, broker.controller))
            .collect();
        for broker in &mut brokers {
            broker.copy_template().await;
            let properties = broker.properties(&self, &voters);
            fs::write(broker.folder.path().join("server.properties"), properties).expect("server.properties");
            broker.launch();
        }
        for broker in &mut brokers {
            broker.ready().await;
        }
        let addresses: Vec<_> = brokers.iter().map(|broker| broker.address(Listener::Plaintext)).collect();
        Kafka { bootstrap: addresses.join(","), brokers }
    }
}

pub(super) struct Broker {
    process: Option<Process>,
    id: usize,
    optimized: bool,
    ports: Vec<Port>,
    controller: Port,
    folder: TempDir,
}

impl Broker {
    fn new(id: usize, cluster: &KafkaBuilder) -> Self {
        let listeners = if cluster.secure { LISTENERS.len() } else { 1 };
        Self {
            process: None,
            id,
            optimized: cluster.optimized,
            ports: (0..listeners).map(|_| Port::reserve()).collect(),
            controller: Port::reserve(),
            folder: stack::scratch(),
        }
    }

    pub(super) fn address(&self, listener: Listener) -> String {
        format!("{}:{}", stack::host(), self.ports.get(listener as usize).expect("a broker built with `secure`"))
    }

    /// A copy of formatted storage saves the start of one JVM. The broker makes up the directory's id anew.
    async fn copy_template(&self) {
        let data = self.folder.path().join("data");
        let mut copy = Command::new("cp");
        copy.arg("-R").arg(stack::cached("kafka-template/data")).arg(&data);
        output(copy).await.success();
        let meta = fs::read_to_string(data.join("meta.properties")).expect("meta.properties");
        let cluster = meta.lines().find(|line| line.starts_with("cluster.id=")).expect("a cluster id");
        fs::write(data.join("meta.properties"), format!("version=1\n{cluster}\nnode.id={}\n", self.id))
            .expect("meta.properties");
    }

    fn properties(&self, cluster: &KafkaBuilder, voters: &[String]) -> String {
        let host = stack::host();
        let mut listeners: Vec<_> =
            LISTENERS.iter().zip(&self.ports).map(|((name, _), port)| format!("{name}://{host}:{port}")).collect();
        let mut roles = "broker";
        if self.id <= voters.len() {
            roles = "broker,controller";
            listeners.push(format!("CONTROLLER://127.0.0.1:{}", self.controller));
        }
        let protocols = LISTENERS.map(|(name, protocol)| format!("{name}:{protocol}")).join(",");
        [
            include_str!("../../config/kafka.properties").to_owned(),
            format!("node.id={}\nprocess.roles={roles}", self.id),
            format!("log.dirs={}", self.folder.path().join("data").display()),
            format!("listeners={}", listeners.join(",")),
            format!("listener.security.protocol.map=CONTROLLER:PLAINTEXT,{protocols}"),
            format!("controller.quorum.voters={}", voters.join(",")),
            format!("offsets.topic.replication.factor={}", cluster.brokers),
            format!("transaction.state.log.replication.factor={}", cluster.brokers),
            if cluster.secure { security() } else { String::new() },
            cluster.settings.clone(),
        ]
        .join("\n")
    }

    pub(super) fn launch(&mut self) {
        let mut command = kafka_java(self.optimized);
        command.args(if self.optimized { ["-Xms2g", "-Xmx2g"] } else { ["-Xms256m", "-Xmx1g"] });
        command.arg("kafka.Kafka").arg(self.folder.path().join("server.properties"));
        self.process = Some(Process::spawn(command).quiet());
    }

    pub(super) async fn ready(&mut self) {
        self.process().wait_for_log("Kafka Server started").await;
    }

    pub(super) fn process(&mut self) -> &mut Process {
        self.process.as_mut().expect("the broker was launched")
    }
}

fn security() -> String {
    include_str!("../../config/kafka-security.properties").replace("@PKI@", &stack::cached("pki").to_string_lossy())
}

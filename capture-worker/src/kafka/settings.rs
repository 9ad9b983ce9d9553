use rdkafka::ClientConfig;
use tailrace_spec::{Delivery, SaslMechanism, runtime::WorkerConfig};

/// How to reach the brokers and log in.
pub fn connection(config: &WorkerConfig) -> ClientConfig {
    let mut settings = ClientConfig::new();
    let (tls, login) = (&config.secrets.kafka_tls, config.kafka.sasl.as_ref().zip(config.secrets.kafka_sasl.as_ref()));
    let protocol = match (tls.is_some(), login.is_some()) {
        (false, false) => "plaintext",
        (true, false) => "ssl",
        (false, true) => "sasl_plaintext",
        (true, true) => "sasl_ssl",
    };
    settings
        .set("bootstrap.servers", config.kafka.bootstrap_servers.join(","))
        .set("client.id", format!("tailrace-{}", config.topic_prefix))
        .set("security.protocol", protocol)
        .set("allow.auto.create.topics", "false")
        .set("enable.metrics.push", "false")
        .set("socket.nagle.disable", "true")
        .set("socket.keepalive.enable", "true")
        .set("reconnect.backoff.max.ms", "2000")
        // The first request of a transaction often finds the last one still closing.
        .set("retry.backoff.ms", "5");
    if let Some(tls) = tls {
        settings.set("ssl.endpoint.identification.algorithm", "https");
        if let Some(ca) = &tls.ca {
            settings.set("ssl.ca.pem", ca);
        }
        if let Some(client) = &tls.client {
            settings.set("ssl.certificate.pem", &client.certificate).set("ssl.key.pem", client.key.expose());
        }
    }
    if let Some((sasl, credentials)) = login {
        let mechanism = match sasl.mechanism {
            SaslMechanism::Plain => "PLAIN",
            SaslMechanism::ScramSha256 => "SCRAM-SHA-256",
            SaslMechanism::ScramSha512 => "SCRAM-SHA-512",
        };
        settings
            .set("sasl.mechanism", mechanism)
            .set("sasl.username", &credentials.user)
            .set("sasl.password", credentials.password.expose());
    }
    settings
}

/// A number that the spec's `producer` sets.
pub fn declared(config: &WorkerConfig, key: &str) -> Option<usize> {
    config.kafka.producer.get(key)?.parse().ok()
}

pub fn producer(config: &WorkerConfig, batch_bytes: usize) -> ClientConfig {
    let mut settings = connection(config);
    // A batch leaves when it is full or the writer flushes. librdkafka's thread spins for as long as a record has
    // outstayed its linger behind a request in flight, so the linger is nearly as long as a record may live.
    let linger = declared(config, "transaction.timeout.ms").unwrap_or(60_000) * 5 / 6;
    settings.set("compression.type", "lz4").set("linger.ms", linger.to_string()).set("batch.num.messages", "100000");
    for (key, value) in &config.kafka.producer {
        let key = match key.as_str() {
            "compression.codec" => "compression.type",
            "queue.buffering.max.ms" => "linger.ms",
            other => other,
        };
        settings.set(key, value);
    }
    // The writer bounds the queue and checks sizes itself, so that one large row can still pass.
    settings
        .set("enable.idempotence", "true")
        .set("partitioner", "murmur2_random")
        .set("batch.size", batch_bytes.to_string())
        .set("message.max.bytes", "1000000000")
        .set("queue.buffering.max.kbytes", "2147483647")
        .set("queue.buffering.max.messages", "0");
    if config.kafka.delivery == Delivery::ExactlyOnce {
        settings.set("transactional.id", &config.transactional_id);
    }
    settings
}

pub fn consumer(config: &WorkerConfig, isolation: &str) -> ClientConfig {
    let mut settings = connection(config);
    // librdkafka wants a group's name even to assign partitions. The group is never joined.
    settings
        .set("group.id", &config.transactional_id)
        .set("enable.auto.commit", "false")
        .set("enable.partition.eof", "true")
        .set("auto.offset.reset", "earliest")
        .set("isolation.level", isolation)
        .set("fetch.wait.max.ms", "10")
        .set("fetch.queue.backoff.ms", "2")
        // A fetch is unpacked at once, and records compress twentyfold. The broker always sends one whole batch.
        .set("max.partition.fetch.bytes", "32768")
        .set("queued.max.messages.kbytes", "2048")
        .set("queued.min.messages", "5000")
        .set("receive.message.max.bytes", "1100000000");
    settings
}

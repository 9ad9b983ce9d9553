//! The CEL rules in the CRDs, by the type that carries them. A rule that mentions `oldSelf` applies only to updates.

use serde::Serialize;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Rule {
    rule: String,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    field_path: Option<String>,
}

/// librdkafka has hundreds of settings and gains more, so the safe ones are listed and the rest refused.
const PRODUCER_SETTINGS: [&str; 28] = [
    "batch.num.messages",
    "batch.size",
    "broker.address.family",
    "broker.address.ttl",
    "client.dns.lookup",
    "client.id",
    "client.rack",
    "compression.codec",
    "compression.level",
    "compression.type",
    "connections.max.idle.ms",
    "linger.ms",
    "max.in.flight.requests.per.connection",
    "message.max.bytes",
    "metadata.max.age.ms",
    "queue.buffering.max.kbytes",
    "queue.buffering.max.ms",
    "reconnect.backoff.max.ms",
    "reconnect.backoff.ms",
    "request.timeout.ms",
    "retry.backoff.max.ms",
    "retry.backoff.ms",
    "socket.connection.setup.timeout.ms",
    "socket.receive.buffer.bytes",
    "socket.send.buffer.bytes",
    "socket.timeout.ms",
    "topic.metadata.refresh.interval.ms",
    "transaction.timeout.ms",
];

const RESTARTS: &str = "cannot be changed, since the stream would start over; create another resource";

fn rule(field: &str, rule: &str, message: &str) -> Rule {
    Rule { rule: rule.into(), message: message.into(), field_path: (!field.is_empty()).then(|| format!(".{field}")) }
}

fn immutable(field: &str) -> Rule {
    rule(field, &unchanged(field, ""), RESTARTS)
}

/// CEL's optional values would be shorter, but the API server cannot bound the cost of comparing two.
fn unchanged(field: &str, default: &str) -> String {
    let first = field.split('.').next().unwrap_or(field);
    let value = |of: &str| {
        let parent = if first == field { String::new() } else { format!("has({of}.{first}) && ") };
        format!("({parent}has({of}.{field}) ? {of}.{field} : '{default}')")
    };
    format!("{} == {}", value("self"), value("oldSelf"))
}

fn exclusive(field: &str, other: &str) -> Rule {
    rule(field, &format!("!has(self.{field}) || !has(self.{other})"), &format!("cannot be combined with {other}"))
}

fn interval_within(field: &str, least: &str, most: &str) -> Rule {
    let value = format!("duration(self.{field})");
    let within = format!("!has(self.{field}) || {value} >= duration('{least}') && {value} <= duration('{most}')");
    rule(field, &within, &format!("must be from {least} to {most}"))
}

/// On a whole resource. Until something has been provisioned, a typo may still be corrected.
pub fn resource() -> Vec<Rule> {
    vec![rule(
        "spec.source.postgres.database",
        "!has(oldSelf.status) || !has(oldSelf.status.server) || !has(oldSelf.status.server.database) \
         || !has(self.spec.source.postgres.database) \
         || self.spec.source.postgres.database == oldSelf.status.server.database \
         || has(oldSelf.spec.source.postgres.database) \
         && self.spec.source.postgres.database == oldSelf.spec.source.postgres.database",
        RESTARTS,
    )]
}

pub(crate) fn pipeline() -> Vec<Rule> {
    vec![
        rule(
            "wal",
            "has(self.wal) || has(self.slotRef)",
            "is required: set wal.cap to the WAL that the database's disk can spare, such as 50Gi, or to Unlimited",
        ),
        exclusive("wal", "slotRef"),
        exclusive("slot", "slotRef"),
        exclusive("publication", "publicationRef"),
        rule(
            "worker.replicas",
            "self.?worker.?replicas.orValue(1) == 1 || self.sink.kafka.?delivery.orValue('') != 'AtLeastOnce'",
            "must be 1 with delivery AtLeastOnce, which cannot fence a second worker",
        ),
        immutable("slot.name"),
        immutable("slotRef.name"),
        immutable("publication.name"),
        immutable("publicationRef.name"),
    ]
}

pub(crate) fn publication() -> Vec<Rule> {
    vec![immutable("name")]
}

pub(crate) fn slot() -> Vec<Rule> {
    vec![immutable("name"), rule("plugin", &unchanged("plugin", "pgoutput"), RESTARTS)]
}

pub(crate) fn postgres() -> Vec<Rule> {
    let has_login = "has(self.secretRef) || has(self.replicationSecretRef)";
    vec![rule("secretRef", has_login, "is required unless replicationSecretRef is set")]
}

pub(crate) fn postgres_tls() -> Vec<Rule> {
    vec![rule(
        "mode",
        "self.?mode.orValue('') != 'Disable' || !has(self.caSecretRef) && !has(self.clientCertSecretRef)",
        "cannot be Disable together with certificates",
    )]
}

pub(crate) fn table() -> Vec<Rule> {
    vec![exclusive("route", "topic"), exclusive("topic", "outbox"), exclusive("route", "outbox")]
}

pub(crate) fn mask() -> Vec<Rule> {
    vec![rule(
        "",
        "has(self.replace) ? !has(self.hash) && !has(self.truncate) : has(self.hash) != has(self.truncate)",
        "needs exactly one of replace, hash and truncate",
    )]
}

pub(crate) fn wal() -> Vec<Rule> {
    vec![
        rule(
            "cap",
            "type(self.cap) == int ? self.cap >= 1048576 \
             : self.cap == 'Unlimited' || !quantity(self.cap).isLessThan(quantity('1Mi'))",
            "must be at least 1Mi; a number without a unit counts bytes",
        ),
        rule(
            "warnAt",
            "!has(self.warnAt) || type(self.cap) == string && self.cap == 'Unlimited' \
             || (type(self.warnAt) == int ? quantity('0').add(int(self.warnAt)) : quantity(self.warnAt))\
             .isLessThan(type(self.cap) == int ? quantity('0').add(int(self.cap)) : quantity(self.cap))",
            "must be below cap",
        ),
        rule(
            "setServerCap",
            "!self.?setServerCap.orValue(false) || type(self.cap) == int || self.cap != 'Unlimited'",
            "needs a cap other than Unlimited",
        ),
    ]
}

pub(crate) fn alerts() -> Vec<Rule> {
    vec![interval_within("lagTime", "1s", "8760h"), interval_within("inactiveFor", "1s", "8760h")]
}

pub(crate) fn heartbeat() -> Vec<Rule> {
    vec![interval_within("interval", "100ms", "1h")]
}

pub(crate) fn format() -> Vec<Rule> {
    let avro = "(self.?encoding.orValue('') == 'Avro' || self.?keyEncoding.orValue('') == 'Avro')";
    vec![
        rule("schemaRegistry", &format!("has(self.schemaRegistry) || !{avro}"), "is required for Avro"),
        rule(
            "schemaRegistry",
            &format!("!has(self.schemaRegistry) || {avro}"),
            "is used only with encoding or keyEncoding Avro",
        ),
    ]
}

pub(crate) fn schema_registry() -> Vec<Rule> {
    vec![rule("tls", "!has(self.tls) || self.url.startsWith('https://')", "needs an https url")]
}

pub(crate) fn kafka() -> Vec<Rule> {
    let allowed = PRODUCER_SETTINGS.map(|key| format!("'{key}'")).join(", ");
    vec![
        rule(
            "sasl.mechanism",
            "!has(self.sasl) || self.sasl.mechanism != 'Plain' || has(self.tls)",
            "Plain sends the password as it is, so it needs tls",
        ),
        rule(
            "producer",
            &format!("!has(self.producer) || self.producer.all(key, key in [{allowed}])"),
            &format!("takes only settings that weaken no guarantee: {}", PRODUCER_SETTINGS.join(", ")),
        ),
        immutable("topicPrefix"),
        immutable("checkpointTopic"),
        immutable("transactionalId"),
    ]
}

//! Properties that change no topic and no record.

/// Reasons with their properties. A `*` at the end matches any rest, and `=value` matches only that value.
const NOT_NEEDED: &[(&str, &str)] = &[
    (
        "There is no Kafka Connect",
        "tasks.max tasks.max.enforce tasks type tasksMax autoRestart state pause initial_state version listOffsets \
         alterOffsets config.action.reload errors.log.* errors.retry.* errors.deadletterqueue.* offset.* \
         offsets.storage.topic exactly.once.support transaction.boundary* header.converter* connector.plugin.version \
         executor.shutdown.timeout.ms",
    ),
    (
        "Tailrace sizes its own queues and batches",
        "max.batch.size max.queue.size max.queue.size.in.bytes poll.interval.ms query.fetch.size snapshot.fetch.size \
         memory.management.* topic.cache.size guardrail.*",
    ),
    (
        "Tailrace has its own timeouts, and retries for as long as it takes",
        "errors.max.retries retriable.restart.connector.wait.ms slot.max.retries slot.retry.delay.ms \
         status.update.interval.ms database.tcpKeepAlive database.query.timeout.ms database.connectTimeout \
         database.socketTimeout database.ApplicationName connection.validation.timeout.ms lsn.flush.* flush.lsn.source \
         xmin.fetch.interval.ms=0 slot.drop.on.stop=false offset.mismatch.strategy",
    ),
    (
        "Snapshots run beside the stream, and `tailrace backfill` replaces signals",
        "signal.* incremental.snapshot.* read.only snapshot.delay.ms streaming.delay.ms snapshot.lock.timeout.ms \
         snapshot.locking.mode snapshot.isolation.mode snapshot.tables.order.by.row.count \
         snapshot.max.threads.multiplier legacy.snapshot.max.threads snapshot.query.mode=select_all",
    ),
    (
        "Status, Events and Prometheus metrics report progress",
        "notification.* custom.metric.tags statistics.metrics.enabled custom.sanitize.pattern \
         openlineage.integration.enabled=false",
    ),
    (
        "Tailrace follows schema changes from the stream",
        "schema.refresh.mode schema.history.* database.history* include.schema.changes",
    ),
    ("Tailrace's heartbeats move an idle slot without writing to the database", "heartbeat.action.query"),
    ("Tailrace publishes columns of every type", "include.unknown.datatypes"),
    (
        "Tailrace does this anyway",
        "table.ignore.builtin=true skip.messages.without.change=false include.schema.comments=false \
         extended.headers.enabled=false topic.delimiter=. topic.transaction=transaction topic.creation.enable=true \
         topic.naming.strategy=io.debezium.schema.SchemaTopicNamingStrategy source.struct.version=v2 \
         sourceinfo.struct.maker=io.debezium.connector.postgresql.PostgresSourceInfoStructMaker \
         transaction.metadata.factory=io.debezium.pipeline.txmetadata.DefaultTransactionMetadataFactory",
    ),
    ("PostgreSQL's connector ignores it", "database.include.list database.exclude.list database.server.id"),
];

pub fn reason(key: &str, value: &str) -> Option<&'static str> {
    let matches = |entry: &str| match (entry.strip_suffix('*'), entry.split_once('=')) {
        (Some(prefix), _) => key.starts_with(prefix),
        (_, Some((name, only))) => key == name && value.eq_ignore_ascii_case(only),
        _ => key == entry,
    };
    NOT_NEEDED.iter().find(|(_, entries)| entries.split(' ').any(matches)).map(|(reason, _)| *reason)
}

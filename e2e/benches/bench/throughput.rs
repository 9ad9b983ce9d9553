//! Draining a backlog, and taking a snapshot. All contenders read the same WAL or the same table.

use std::time::{Duration, Instant};

use rdkafka::admin::{AdminOptions, NewTopic, TopicReplication};
use serde_json::json;
use tailrace_e2e::{Database, Listener, Proxy, certificates, output, unique};
use tokio::task::block_in_place;

use crate::contender::{Aim, Contender, Pipeline};
use crate::lab::Lab;
use crate::progress::{Expected, Progress};
use crate::workloads::{Step, Variant, Workload};
use crate::{bare_reader, usage};

/// A row of [`Workload::outcome`].
struct Outcome {
    table: String,
    events: i64,
    column: String,
    sum: i64,
}

enum Reader<'a> {
    Pipeline(Box<Pipeline<'a>>),
    /// The name of its slot and publication.
    Bare(String),
}

pub async fn run(lab: &Lab, workload: &Workload) {
    let db = lab.database().await;
    apply(&db, &workload.setup).await;

    // Every run gets its slot before the load. Debezium's first run only warms its JVM.
    let mut runs = Vec::new();
    let mut proxies = Vec::new();
    for round in 0..=lab.runs() {
        for contender in workload.contenders.iter().copied().filter(|contender| lab.wants(*contender)) {
            if round > 0 || matches!(contender, Contender::Debezium | Contender::Tuned) {
                runs.push((round > 0, prepare(lab, &db, workload, contender, &mut proxies).await));
            }
        }
    }
    // The bare reader counts every change, so it must skip the marks that pipelines wrote while they were prepared.
    let bare_slots = "pg_replication_slots WHERE slot_name ~ '^bare'";
    db.execute(&format!("SELECT pg_replication_slot_advance(slot_name, pg_current_wal_lsn()) FROM {bare_slots}")).await;
    if !runs.is_empty() {
        apply(&db, &workload.load).await;
        db.execute("VACUUM ANALYZE").await;
        db.execute("CHECKPOINT").await;
    }

    let outcomes = outcomes(&db, workload).await;
    for (counted, reader) in runs {
        match reader {
            Reader::Bare(slot) => read_bare(lab, &db, workload, &slot, &outcomes),
            Reader::Pipeline(pipeline) => deliver(lab, workload, *pipeline, &outcomes, counted).await,
        }
    }
    lab.discard(db).await;
}

pub async fn apply(db: &Database, steps: &[Step]) {
    for step in steps {
        match step {
            Step::Sql(sql) => db.execute(sql).await,
            Step::Pgbench(arguments) => {
                output(db.pgbench(&arguments.split(' ').collect::<Vec<_>>())).await.success();
            }
        }
    }
}

async fn outcomes(db: &Database, workload: &Workload) -> Vec<Outcome> {
    let rows = db.rows(&workload.outcome).await.into_iter();
    rows.map(|row| {
        let text = |index: usize| row[index].clone().unwrap_or_default();
        let number = |index| text(index).parse().unwrap_or_default();
        Outcome { table: text(0), events: number(1), column: text(2), sum: number(3) }
    })
    .collect()
}

async fn prepare<'a>(
    lab: &'a Lab,
    db: &'a Database,
    workload: &Workload,
    contender: Contender,
    proxies: &mut Vec<Proxy>,
) -> Reader<'a> {
    if contender == Contender::Limit {
        let slot = unique("bare");
        db.execute(&format!("CREATE PUBLICATION {slot} FOR ALL TABLES")).await;
        db.execute(&format!("SELECT pg_create_logical_replication_slot('{slot}', 'pgoutput')")).await;
        return Reader::Bare(slot);
    }
    let mut pipeline = Pipeline::new(lab, db, contender, workload.aim);
    let manifest = pipeline.manifest.clone().spec(workload.spec.clone());
    pipeline.manifest = match workload.variant {
        Variant::Plain => manifest,
        Variant::Avro => manifest.spec(json!({"format": {"schemaRegistry": {"url": lab.registry().await.url()}}})),
        Variant::Tls => manifest
            .database_url(&format!("{}?sslmode=require", db.url()))
            .bootstrap(&lab.kafka.address(Listener::Tls))
            .secret("ca", json!({"ca.crt": certificates::ca()}))
            .spec(json!({"sink": {"kafka": {"tls": {"caSecretRef": {"name": "ca"}}}}})),
        Variant::Distant => {
            let (source, sink) = (db.proxy(), lab.kafka.proxy());
            let url = format!("{}?sslmode=disable", db.url_through(&source));
            let manifest = manifest.database_url(&url).bootstrap(&sink.address());
            proxies.extend([source, sink].into_iter().inspect(|proxy| proxy.delay(Duration::from_micros(2500))));
            manifest
        }
    };
    create_topics(lab, db, &pipeline).await;
    if workload.aim == Aim::Backlog {
        pipeline.start_streaming().await;
        pipeline.stop().await;
    }
    Reader::Pipeline(pipeline.into())
}

/// The same topics for every contender: one partition, and the broker's settings.
async fn create_topics(lab: &Lab, db: &Database, pipeline: &Pipeline<'_>) {
    let tables = db.column("SELECT tablename FROM pg_tables WHERE schemaname = 'public'").await;
    let names: Vec<_> = tables.iter().map(|table| pipeline.topic(table)).collect();
    let topics: Vec<_> = names.iter().map(|name| NewTopic::new(name, 1, TopicReplication::Fixed(1))).collect();
    for result in lab.kafka.admin().create_topics(&topics, &AdminOptions::new()).await.expect("an answer") {
        result.expect("a new topic");
    }
}

fn read_bare(lab: &Lab, db: &Database, workload: &Workload, slot: &str, outcomes: &[Outcome]) {
    let events = outcomes.iter().map(|outcome| outcome.events).sum();
    let started = Instant::now();
    block_in_place(|| match workload.aim {
        Aim::Snapshot => {
            outcomes.iter().for_each(|o| bare_reader::copy_table(db.port(), db.name(), &o.table, o.events))
        }
        _ => bare_reader::drain_slot(db.port(), db.name(), slot, events),
    });
    lab.report.add(Contender::Limit, &[("events/s", events as f64 / started.elapsed().as_secs_f64())]);
}

async fn deliver(lab: &Lab, workload: &Workload, mut pipeline: Pipeline<'_>, outcomes: &[Outcome], counted: bool) {
    let expected = outcomes.iter().map(|outcome| Expected {
        topic: pipeline.topic(&outcome.table),
        events: outcome.events,
        checksum: workload.row_path.map(|path| {
            let path = path.iter().copied().chain([outcome.column.as_str()]);
            (path.map(str::to_owned).collect(), outcome.sum)
        }),
    });
    let mut progress = Progress::new(&lab.kafka, expected.collect());
    let mut cpu_before = 0.0;
    if pipeline.contender != Contender::Tailrace {
        let pid = lab.worker(pipeline.contender).await.pid();
        usage::reset_peak(pid);
        cpu_before = usage::cpu_seconds(pid);
    }

    let started = Instant::now();
    let pid = pipeline.start().await;
    block_in_place(|| progress.watch(pid));
    let peak = usage::peak_mib(pid);
    let end = block_in_place(|| progress.finish());

    if counted {
        let events = progress.events() as f64;
        lab.report.add(
            pipeline.contender,
            &[
                ("events/s", events / (end.at - started).as_secs_f64()),
                ("CPU µs/event", (end.cpu_seconds - cpu_before) * 1e6 / events),
                ("peak MiB", peak),
            ],
        );
    }
    pipeline.finish().await;
}

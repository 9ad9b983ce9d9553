//! How far a stalled slot overshoots its cap while the database writes 20 MB of WAL a second.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::contender::{Aim, Contender, Pipeline};
use crate::lab::Lab;

const MEGABYTES_PER_SECOND: u32 = 20;

pub async fn run(lab: &Lab) {
    let cap_megabytes = lab.size(500).max(100);
    for _ in 0..lab.runs() {
        let db = lab.database().await;
        let proxy = lab.kafka.proxy();
        let mut pipeline = Pipeline::new(lab, &db, Contender::Tailrace, Aim::Backlog);
        let cap = json!({"wal": {"cap": format!("{cap_megabytes}M")}});
        pipeline.manifest = pipeline.manifest.bootstrap(&proxy.address()).spec(cap);
        pipeline.start_streaming().await;
        proxy.cut();

        let write_and_measure = format!(
            "SELECT pg_logical_emit_message(true, 'filler', repeat('x', 1000000)) - restart_lsn
             FROM pg_replication_slots WHERE slot_name = '{}'",
            pipeline.name()
        );
        let (started, mut peak) = (Instant::now(), 0.0_f64);
        let mut ticks = tokio::time::interval(Duration::from_secs(1) / MEGABYTES_PER_SECOND);
        while let Some(retained) = db.column(&write_and_measure).await.first() {
            peak = peak.max(retained.parse::<f64>().unwrap_or_default() / 1e6);
            assert!(started.elapsed() < Duration::from_secs(cap_megabytes), "the slot was not dropped at {peak} MB");
            ticks.tick().await;
        }
        let overshoot = (peak - cap_megabytes as f64) / f64::from(MEGABYTES_PER_SECOND);
        lab.report.add(Contender::Tailrace, &[("overshoot, seconds of WAL", overshoot)]);
        drop(pipeline);
        lab.discard(db).await;
    }
}

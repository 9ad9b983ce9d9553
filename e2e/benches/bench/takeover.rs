//! The time from the active worker's SIGKILL until its standby has delivered a change made after it.

use std::time::{Duration, Instant};

use serde_json::json;
use tokio::task::block_in_place;

use crate::contender::{Aim, Contender, Pipeline};
use crate::lab::Lab;
use crate::latency::{STAMPED_INSERT, Stamps};

pub async fn run(lab: &Lab) {
    let db = lab.database().await;
    let mut pipeline = Pipeline::new(lab, &db, Contender::Tailrace, Aim::Latency);
    pipeline.manifest = pipeline.manifest.spec(json!({"worker": {"replicas": 2}}));
    pipeline.start_streaming().await;
    let stamps = Stamps::new(&lab.kafka, &pipeline.topic("marks"), "read_committed");
    for _ in 0..lab.runs() {
        let standby = pipeline.manifest.run();
        // The standby settles, and the kill falls anywhere in its cycle of attempts.
        tokio::time::sleep(Duration::from_millis(rand::random_range(3000..5000))).await;
        let killed = Instant::now();
        pipeline.kill_and_replace(standby);
        db.execute(STAMPED_INSERT).await;
        block_in_place(|| stamps.next_delay_ms());
        lab.report.add(Contender::Tailrace, &[("seconds", killed.elapsed().as_secs_f64())]);
    }
    pipeline.finish().await;
    lab.discard(db).await;
}

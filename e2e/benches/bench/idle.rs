//! What a pipeline costs while nothing changes.

use std::time::Instant;

use crate::contender::{Aim, Pipeline};
use crate::lab::Lab;
use crate::usage;

pub async fn run(lab: &Lab) {
    for contender in lab.pipelines() {
        let db = lab.database().await;
        let mut pipeline = Pipeline::new(lab, &db, contender, Aim::Latency);
        let pid = pipeline.start_streaming().await;
        tokio::time::sleep(lab.seconds(10)).await;
        for _ in 0..lab.runs() {
            let (started, before) = (Instant::now(), usage::cpu_seconds(pid));
            tokio::time::sleep(lab.seconds(20)).await;
            let share = (usage::cpu_seconds(pid) - before) / started.elapsed().as_secs_f64();
            lab.report.add(contender, &[("% of a core", share * 100.0), ("resident MiB", usage::resident_mib(pid))]);
        }
        pipeline.pass_mark().await;
        pipeline.finish().await;
        lab.discard(db).await;
    }
}

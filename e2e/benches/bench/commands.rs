//! The time that `tailrace plan` takes on many tables, and `tailrace verify` on many rows.

use std::time::Instant;

use tailrace_e2e::Manifest;

use crate::contender::{Aim, Contender, Pipeline};
use crate::lab::Lab;
use crate::throughput::apply;
use crate::workloads::{Workload, tables};

pub async fn run(lab: &Lab, times: u64) {
    let db = lab.database().await;
    apply(&db, &tables(lab.size(100 * times)).setup).await;
    time(lab, &Pipeline::new(lab, &db, Contender::Tailrace, Aim::Snapshot).manifest, "plan").await;
    lab.discard(db).await;

    let db = lab.database().await;
    let workload = Workload::bulk(lab.size(200_000 * times));
    apply(&db, &workload.setup).await;
    let mut pipeline = Pipeline::new(lab, &db, Contender::Tailrace, Aim::Backlog);
    pipeline.start_streaming().await;
    apply(&db, &workload.load).await;
    pipeline.pass_mark().await;
    time(lab, &pipeline.manifest, "verify").await;
    pipeline.finish().await;
    lab.discard(db).await;
}

async fn time(lab: &Lab, manifest: &Manifest, command: &str) {
    for _ in 0..lab.runs() {
        let started = Instant::now();
        let mut process = manifest.spawn(tailrace_e2e::tailrace_command(&[command]));
        while process.is_running() {
            tokio::time::sleep(std::time::Duration::from_millis(5)).await;
        }
        let seconds = started.elapsed().as_secs_f64();
        process.wait().await.success();
        lab.report.add(Contender::Tailrace, &[(&format!("{command} seconds"), seconds)]);
    }
}

//! Peak memory when Kafka stops answering under load, and through the recovery.

use crate::contender::{Aim, Contender, Pipeline};
use crate::lab::Lab;
use crate::progress::{Expected, Progress};
use crate::throughput::apply;
use crate::usage;
use crate::workloads::Workload;

pub async fn run(lab: &Lab) {
    let rows = lab.size(1_000_000);
    let workload = Workload::bulk(rows);
    let events = rows as i64;
    for _ in 0..lab.runs() {
        let db = lab.database().await;
        apply(&db, &workload.setup).await;
        let proxy = lab.kafka.proxy();
        let mut pipeline = Pipeline::new(lab, &db, Contender::Tailrace, Aim::Backlog);
        pipeline.manifest = pipeline.manifest.bootstrap(&proxy.address());
        let topic = pipeline.topic("items");
        lab.kafka.create_topic(&topic, 1, &[]).await;
        let pid = pipeline.start_streaming().await;

        proxy.black_hole();
        apply(&db, &workload.load).await;
        tokio::time::sleep(lab.seconds(20)).await;
        proxy.restore();

        // Offsets cannot tell the end here, since aborted records take some too.
        pipeline.pass_mark().await;
        let checksum = Some((vec!["after".to_owned(), "id".to_owned()], events * (events + 1) / 2));
        let progress = Progress::new(&lab.kafka, vec![Expected { topic, events, checksum }]);
        tokio::task::block_in_place(|| progress.check());
        lab.report.add(Contender::Tailrace, &[("peak MiB", usage::peak_mib(pid))]);
        pipeline.finish().await;
        lab.discard(db).await;
    }
}

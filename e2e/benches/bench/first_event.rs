//! The time from `kubectl apply` until a consumer can read the first event, with the image on the node.

use std::time::Instant;

use tailrace_e2e::{Manifest, Namespace};
use tokio::task::block_in_place;

use crate::contender::Contender;
use crate::lab::Lab;
use crate::latency::{STAMPED_INSERT, Stamps};

pub async fn run(lab: &Lab) {
    let namespace = Namespace::create().await;
    for _ in 0..lab.runs() {
        let db = lab.database().await;
        db.execute(STAMPED_INSERT).await;
        let manifest = Manifest::new(&db, &lab.kafka, &["public.marks"]);
        // A consumer would take longer to notice a new topic than the pipeline takes to start.
        let topic = manifest.topic("public.marks");
        lab.kafka.create_topic(&topic, 1, &[]).await;
        let stamps = Stamps::new(&lab.kafka, &topic, "read_committed");

        let started = Instant::now();
        namespace.apply(&manifest.yaml()).await;
        block_in_place(|| stamps.next_delay_ms());
        lab.report.add(Contender::Tailrace, &[("seconds", started.elapsed().as_secs_f64())]);

        namespace.kubectl(&["delete", "cdcpipeline", manifest.name()]).await.success();
        lab.discard(db).await;
    }
}

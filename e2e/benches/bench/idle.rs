//! What a pipeline costs while nothing changes.

use std::time::Instant;

use tailrace_e2e::{Manifest, Namespace, pod_pid};

use crate::contender::{Aim, Contender, Pipeline};
use crate::lab::Lab;
use crate::usage;

pub async fn run(lab: &Lab) {
    for contender in lab.pipelines() {
        let db = lab.database().await;
        let mut pipeline = Pipeline::new(lab, &db, contender, Aim::Latency);
        let pid = pipeline.start_streaming().await;
        measure(lab, contender, pid).await;
        pipeline.pass_mark().await;
        pipeline.finish().await;
        lab.discard(db).await;
    }
}

/// A worker's pod, which unlike `tailrace run` neither provisions nor guards.
pub async fn in_pod(lab: &Lab) {
    let (namespace, db) = (Namespace::create().await, lab.database().await);
    let manifest = Manifest::new(&db, &lab.kafka, &["public.marks"]);
    let pipeline = format!("cdcpipeline/{}", manifest.name());
    namespace.apply(&manifest.yaml()).await;
    namespace.wait_for_condition(&pipeline, "Ready", "True", None).await;
    let pod = namespace.kubectl(&["get", "pods", "-o", "jsonpath={.items[0].metadata.name}"]).await.success();
    measure(lab, Contender::Tailrace, pod_pid(namespace.name(), &pod).await).await;
    namespace.kubectl(&["delete", &pipeline]).await.success();
    lab.discard(db).await;
}

async fn measure(lab: &Lab, contender: Contender, pid: u32) {
    tokio::time::sleep(lab.seconds(10)).await;
    for _ in 0..lab.runs() {
        let (started, before) = (Instant::now(), usage::cpu_seconds(pid));
        tokio::time::sleep(lab.seconds(20)).await;
        let share = (usage::cpu_seconds(pid) - before) / started.elapsed().as_secs_f64();
        let (resident, own) = (usage::resident_mib(pid), usage::own_mib(pid));
        lab.report.add(contender, &[("% of a core", share * 100.0), ("resident MiB", resident), ("own MiB", own)]);
    }
}

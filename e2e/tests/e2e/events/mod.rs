//! What events hold: beside Debezium's, against PostgreSQL itself, and after each transform.

mod avro;
mod comparison;
mod converter;
mod imported;
mod oracle;
mod outbox;
mod random_values;
mod registry_front;
mod scenarios;
mod schema_changes;
mod side_by_side;
mod takeover;
mod warehouse;

use anyhow::ensure;
use tailrace_e2e::{Manifest, Port, Process, eventually};
use tailrace_spec::runtime::{Report, State};

/// `tailrace run`, with its report in reach.
struct Run {
    process: Process,
    port: Port,
}

impl Run {
    fn start(manifest: &Manifest) -> Self {
        let port = Port::reserve();
        Self { process: manifest.run_with(&["--listen", &format!("127.0.0.1:{port}")]), port }
    }

    /// After this, what is written comes through the WAL.
    async fn wait_for_snapshot(&mut self) {
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        eventually("the snapshot to end", async || {
            assert!(self.process.is_running(), "{}", self.process.log());
            let report: Report =
                client.get(format!("http://127.0.0.1:{}/report", self.port)).send().await?.json().await?;
            ensure!(report.state == State::Streaming && report.snapshots.is_empty(), "{report:?}");
            Ok(())
        })
        .await;
    }
}

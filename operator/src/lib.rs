//! The Kubernetes side of Tailrace: three controllers, the Secrets that they use and the workers that they run.

mod cluster;
mod context;
mod http;
mod leader;
mod options;
mod pipeline;
mod publication;
mod reason;
mod reconcile;
mod reference;
mod slot;
mod source;
mod triggers;
mod worker;

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

use anyhow::{Context as _, bail};
use prometheus_client::registry::Registry;
use tailrace_control::guard::Guard;
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
};
use tracing::info;

pub use cluster::names::{label_value, worker_secret_name};
use leader::{Election, Standing};
pub use options::Options;

/// Runs until SIGTERM or SIGINT, and fails if another replica has taken over.
pub async fn run(options: Options) -> anyhow::Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let client = kube::Client::try_default().await.context("cannot find a Kubernetes cluster to connect to")?;
    let addresses: [SocketAddr; 2] =
        [(Ipv6Addr::UNSPECIFIED, options.port).into(), (Ipv4Addr::UNSPECIFIED, options.port).into()];
    let listener =
        TcpListener::bind(&addresses[..]).await.with_context(|| format!("cannot listen on port {}", options.port))?;

    let mut registry = Registry::default();
    let metrics = reconcile::Metrics::register(&mut registry);
    let (guard, readings) = Guard::new();
    guard.register_metrics(&mut registry);
    let standing = Standing::default();
    let mut election = Election::new(client.clone(), &options.lease_name, &options.identity, standing.clone());

    let lead = async {
        election.acquire().await;
        info!(identity = options.identity, "leading");
        let mut tasks = context::start(options, client, standing.clone(), guard.clone(), readings, metrics)?;
        tokio::select! {
            () = election.hold() => bail!("another replica holds the Lease"),
            ended = tasks.join_next() => bail!("a controller ended: {ended:?}"),
        }
    };
    let result = tokio::select! {
        result = lead => result,
        result = http::serve(listener, registry, standing.clone()) => result.context("the HTTP server failed"),
        _ = terminate.recv() => Ok(()),
        _ = interrupt.recv() => Ok(()),
    };
    // Every step can be repeated, so passes are abandoned and the successor starts at once.
    guard.clear();
    election.release().await;
    info!("stopped");
    result
}

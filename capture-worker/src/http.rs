//! The worker's side of the contract in `tailrace_spec::runtime`.

use std::{io, net::SocketAddr, path::Path};

use axum::{
    Json, Router,
    extract::State,
    http::{HeaderMap, StatusCode, header},
    routing::{get, put},
};
use tailrace_spec::runtime::{Directives, HTTP_PORT, Report, Secret};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::{Worker, metrics};

/// Runs the worker that the file at `path` describes, until `stop`.
pub async fn serve(path: &Path, stop: CancellationToken) -> io::Result<()> {
    let file = serde_json::from_slice(&std::fs::read(path)?)?;
    // The first takes both address families, on a node that has IPv6.
    let addresses = [SocketAddr::from(([0u16; 8], HTTP_PORT)), SocketAddr::from(([0u8; 4], HTTP_PORT))];
    let listener = TcpListener::bind(&addresses[..]).await?;
    let worker = Worker::start(file);
    let outcome = stop.run_until_cancelled(worker.serve(listener)).await;
    worker.stop().await;
    outcome.unwrap_or(Ok(()))
}

impl Worker {
    pub async fn serve(&self, listener: TcpListener) -> io::Result<()> {
        let scrape = async |State(worker): State<Worker>| {
            ([(header::CONTENT_TYPE, metrics::CONTENT_TYPE)], metrics::render(&worker.shared))
        };
        let routes = Router::new()
            .route("/healthz", get(async || "ok"))
            .route("/metrics", get(scrape))
            .route("/report", get(async |State(worker): State<Worker>| Json(worker.report())))
            .route("/directives", put(direct));
        axum::serve(listener, routes.with_state(self.clone())).await
    }
}

async fn direct(
    State(worker): State<Worker>,
    headers: HeaderMap,
    Json(directives): Json<Directives>,
) -> Result<Json<Report>, StatusCode> {
    let token = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
    if token.is_none_or(|token| token.is_empty() || Secret::new(token) != worker.token) {
        return Err(StatusCode::UNAUTHORIZED);
    }
    worker.direct(directives);
    Ok(Json(worker.report()))
}

//! Probes and metrics.

use std::sync::Arc;

use axum::Router;
use axum::http::{StatusCode, header};
use axum::routing::get;
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;
use tokio::net::TcpListener;

use crate::leader::Standing;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub async fn serve(listener: TcpListener, mut registry: Registry, standing: Standing) -> std::io::Result<()> {
    let leader = Gauge::<i64>::default();
    registry.register("tailrace_operator_leader", "1 on the replica that reconciles", leader.clone());
    let registry = Arc::new(registry);

    // A standby is ready too, or an upgrade would wait for ever on the leader that it replaces.
    let candidate = standing.clone();
    let ready = async move || if candidate.is_candidate() { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
    let metrics = async move || {
        leader.set(standing.is_leader().into());
        let mut body = String::new();
        encode(&mut body, &registry).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)?;
        Ok::<_, StatusCode>(([(header::CONTENT_TYPE, OPEN_METRICS)], body))
    };
    let routes = Router::new()
        .route("/healthz", get(StatusCode::OK))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics));
    axum::serve(listener, routes).await
}

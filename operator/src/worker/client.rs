//! The HTTP call that hands a worker its directives and brings back its report.

use std::{
    net::{IpAddr, SocketAddr},
    time::Duration,
};

use tailrace_spec::runtime::{Directives, HTTP_PORT, Report, Secret};

const TIMEOUT: Duration = Duration::from_secs(3);
/// Far above the report of a worker with the most tables. The pod is the tenant's, and the memory is everyone's.
const LARGEST_REPORT: usize = 4 << 20;

pub struct Client(reqwest::Client);

impl Client {
    pub fn new() -> reqwest::Result<Self> {
        let builder = reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
        // An idle connection's buffers cost more than connecting again.
        builder.pool_max_idle_per_host(0).timeout(TIMEOUT).build().map(Self)
    }

    /// The error goes into a condition's message.
    pub async fn direct(&self, pod: IpAddr, token: &Secret, directives: &Directives) -> Result<Report, String> {
        let address = SocketAddr::new(pod, HTTP_PORT);
        let failed = |error: reqwest::Error| match error.status() {
            Some(status) => format!("{address} answered {status}"),
            None if error.is_timeout() => {
                format!("{address} did not answer in time; it may be frozen, or behind a NetworkPolicy")
            }
            None => format!("{address} refused or closed the connection"),
        };
        let request = self.0.put(format!("http://{address}/directives")).bearer_auth(token.expose()).json(directives);
        let mut response = request.send().await.and_then(|response| response.error_for_status()).map_err(failed)?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(failed)?.filter(|_| body.len() < LARGEST_REPORT) {
            body.extend_from_slice(&chunk);
        }
        serde_json::from_slice(&body).map_err(|_| format!("{address} sent a report that cannot be read"))
    }
}

//! What both kinds of connection share: the socket and the session's settings.

use std::time::{Duration, Instant};

use socket2::{SockRef, TcpKeepalive};
use tailrace_spec::runtime::PostgresEndpoint;
use tokio::net::{TcpStream, lookup_host};

use crate::{Error, ErrorKind};

/// Values are parsed from their text, so no setting of the server or the role may change it. An empty search path
/// keeps users' functions out of our queries. With `row_security` off, a policy fails a read that it would filter.
pub(crate) const SETTINGS: &str = "-c DateStyle=ISO,MDY -c TimeZone=UTC -c IntervalStyle=iso_8601 \
    -c extra_float_digits=3 -c bytea_output=hex -c lc_monetary=C -c search_path=pg_catalog \
    -c standard_conforming_strings=on -c row_security=off -c statement_timeout=0 -c idle_session_timeout=0 \
    -c default_transaction_read_only=off -c default_transaction_isolation=read\\ committed -c jit=off";

const LOGIN_TIMEOUT: Duration = Duration::from_secs(10);

/// Also returns how long the handshake took, which is one round trip.
pub(crate) async fn open(endpoint: &PostgresEndpoint) -> Result<(TcpStream, Duration), Error> {
    let addresses = Vec::from_iter(lookup_host((endpoint.host.as_str(), endpoint.port)).await?);
    let start = Instant::now();
    let socket = TcpStream::connect(&addresses[..]).await?;
    let round_trip = start.elapsed();
    socket.set_nodelay(true)?;
    // A peer that vanished is noticed within 20 s, whether or not there is unacknowledged data.
    let probe = Duration::from_secs(5);
    let options = SockRef::from(&socket);
    options.set_tcp_keepalive(&TcpKeepalive::new().with_time(probe).with_interval(probe).with_retries(3))?;
    #[cfg(target_os = "linux")]
    options.set_tcp_user_timeout(Some(4 * probe))?;
    Ok((socket, round_trip))
}

/// Bounds a login, since a server may accept connections and never answer.
pub(crate) async fn in_time<T>(login: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    let late = || Error::new(ErrorKind::Unreachable, format!("no answer within {}s", LOGIN_TIMEOUT.as_secs()));
    tokio::time::timeout(LOGIN_TIMEOUT, login).await.map_err(|_| late())?
}

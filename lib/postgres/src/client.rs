use postgres_openssl::TlsConnector;
use tailrace_spec::runtime::PostgresEndpoint;
use tokio_postgres::{Client, Config, NoTls, config::SslMode};

use crate::{Error, tls, transport};

/// Opens an SQL session, which lives until the client is dropped. Its search path is `pg_catalog` alone.
pub async fn connect(endpoint: &PostgresEndpoint, application_name: &str) -> Result<Client, Error> {
    let mut config = Config::new();
    config.user(&endpoint.user).dbname(&endpoint.database);
    config.application_name(application_name).options(transport::SETTINGS);
    if let Some(password) = &endpoint.password {
        config.password(password.expose());
    }
    transport::in_time(async {
        let tls = tls::configure(endpoint)?;
        let (socket, _) = transport::open(endpoint).await?;
        // A connection's error reaches the caller through the client's next call.
        Ok(match tls {
            Some(tls) => {
                let tls = TlsConnector::new(tls, &endpoint.host);
                let (client, connection) = config.ssl_mode(SslMode::Require).connect_raw(socket, tls).await?;
                tokio::spawn(connection);
                client
            }
            None => {
                let (client, connection) = config.ssl_mode(SslMode::Disable).connect_raw(socket, NoTls).await?;
                tokio::spawn(connection);
                client
            }
        })
    })
    .await
}

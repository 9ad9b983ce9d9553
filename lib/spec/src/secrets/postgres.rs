use std::{collections::BTreeSet, net::IpAddr};

use super::{Opened, SecretError, Secrets, uri, uri::Parts};
use crate::{
    LocalRef, PostgresSource, Source, TlsMode,
    runtime::{PostgresEndpoint, Secret},
};

impl Source {
    /// The Secrets that [`Secrets::admin`] and [`Secrets::replication`] may read.
    pub fn secret_names(&self) -> BTreeSet<&str> {
        let PostgresSource { secret_ref, replication_secret_ref, tls, .. } = &self.postgres;
        let references = [secret_ref, replication_secret_ref, &tls.ca_secret_ref, &tls.client_cert_secret_ref];
        references.into_iter().flatten().map(|reference| reference.name.as_str()).collect()
    }
}

/// In both methods `namespace` is the one that a bare host name belongs to; outside Kubernetes there is none.
impl Secrets {
    /// The connection that provisions and guards: `secretRef`'s, or else `replicationSecretRef`'s.
    pub fn admin(&self, source: &Source, namespace: Option<&str>) -> Result<PostgresEndpoint, SecretError> {
        let source = &source.postgres;
        let login = source.secret_ref.as_ref().or(source.replication_secret_ref.as_ref());
        self.endpoint(source, login.unwrap_or(&LocalRef::default()), None, namespace)
    }

    /// The worker's connection, where the spec brings its own role. What its Secret lacks comes from `secretRef`'s.
    pub fn replication(
        &self,
        source: &Source,
        namespace: Option<&str>,
    ) -> Result<Option<PostgresEndpoint>, SecretError> {
        let source = &source.postgres;
        let Some(login) = &source.replication_secret_ref else { return Ok(None) };
        let admin = source.secret_ref.as_ref().map(|admin| read(self.open(&admin.name)?)).transpose()?;
        self.endpoint(source, login, admin, namespace).map(Some)
    }

    fn endpoint(
        &self,
        source: &PostgresSource,
        login: &LocalRef,
        fallback: Option<Parts>,
        namespace: Option<&str>,
    ) -> Result<PostgresEndpoint, SecretError> {
        let secret = self.open(&login.name)?;
        let mut parts = read(secret)?;
        if let Some(other) = fallback {
            if parts.host.is_none() {
                (parts.host, parts.port) = (other.host, parts.port.or(other.port));
            }
            (parts.database, parts.sslmode) = (parts.database.or(other.database), parts.sslmode.or(other.sslmode));
        }
        let (host, port) = address(source, &parts, namespace).map_err(|problem| secret.invalid(problem))?;
        let tls = self.tls(source.tls.ca_secret_ref.as_ref(), source.tls.client_cert_secret_ref.as_ref())?;
        let tls_mode = match (source.tls.mode, parts.sslmode.as_deref()) {
            (Some(mode), _) => mode,
            (_, Some("disable")) => TlsMode::Disable,
            // As in libpq, a CA that is given is also used.
            (_, Some("require")) if tls.ca.is_some() => TlsMode::VerifyCa,
            (_, Some("require")) => TlsMode::Require,
            (_, Some("verify-ca")) => TlsMode::VerifyCa,
            (_, Some("verify-full")) => TlsMode::VerifyFull,
            (_, None | Some("allow" | "prefer")) if tls.ca.is_some() => TlsMode::VerifyFull,
            (_, None | Some("allow" | "prefer")) if is_loopback(&host) && tls.client.is_none() => TlsMode::Disable,
            (_, None | Some("allow" | "prefer")) => TlsMode::Require,
            _ => return Err(secret.invalid("has an sslmode other than disable, require, verify-ca or verify-full")),
        };
        let user = parts.user.ok_or_else(|| secret.invalid("names no user. Give it a uri, or the key username"))?;
        let database = source.database.clone().or(parts.database);
        let database = database.ok_or_else(|| secret.invalid("names no database. Set source.postgres.database"))?;
        Ok(PostgresEndpoint { host, port, database, user, password: parts.password.map(Secret::new), tls_mode, tls })
    }
}

/// The `uri`, with the separate keys filling in what it lacks.
fn read(secret: Opened<'_>) -> Result<Parts, SecretError> {
    let uri = secret.get(&["uri"])?.map(uri::parse).transpose();
    let uri = uri.map_err(|problem| secret.invalid(format!("has a uri that {problem}")))?.unwrap_or_default();
    let word = |keys| Ok(secret.get(keys)?.map(|text| text.trim().to_owned()));
    Ok(Parts {
        host: uri.host.or(word(&["host"])?),
        port: uri.port.or(word(&["port"])?),
        // CloudNativePG's superuser Secret has `*`, as a password file does.
        database: uri.database.or(word(&["dbname", "database"])?).filter(|database| database != "*"),
        user: uri.user.or(word(&["username", "user"])?),
        password: uri.password.or(secret.get(&["password"])?.map(Into::into)),
        sslmode: uri.sslmode.or(word(&["sslmode"])?),
    })
}

/// A spec may repeat the address that a Secret names, but never send its password elsewhere.
fn address(source: &PostgresSource, secret: &Parts, namespace: Option<&str>) -> Result<(String, u16), String> {
    let port = secret.port.as_deref().map(str::parse::<u16>).transpose();
    let port = port.map_err(|_| "has a port that is not a number up to 65535")?;
    let declared = source.host.as_deref().map(|host| qualify(host, namespace));
    let host = match (secret.host.as_deref().map(|host| qualify(host, namespace)), declared) {
        (Some(host), _) if !host.chars().all(|c| c.is_ascii_alphanumeric() || "_.:-".contains(c)) => {
            return Err("has a host that is neither a host name nor an IP address".into());
        }
        (Some(host), Some(declared)) if !host.eq_ignore_ascii_case(&declared) => {
            return Err("names its own host, which a spec cannot change. Remove source.postgres.host".into());
        }
        (Some(host), _) | (None, Some(host)) => host,
        (None, None) => return Err("names no host. Give it a uri, or set source.postgres.host".into()),
    };
    match (port, source.port) {
        (Some(port), Some(declared)) if port != declared => {
            Err("names its own port, which a spec cannot change. Remove source.postgres.port".into())
        }
        _ => Ok((host, port.or(source.port).unwrap_or(5432))),
    }
}

fn qualify(host: &str, namespace: Option<&str>) -> String {
    match namespace {
        Some(namespace) if !host.contains(['.', ':']) && host != "localhost" => format!("{host}.{namespace}.svc"),
        _ => host.to_owned(),
    }
}

fn is_loopback(host: &str) -> bool {
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

use std::sync::LazyLock;

use openssl::{
    error::ErrorStack,
    pkey::PKey,
    ssl::{ConnectConfiguration, SslConnector, SslMethod, SslVerifyMode, SslVersion},
    x509::{X509, X509VerifyResult, store::X509StoreBuilder},
};
use tailrace_spec::{TlsMode, runtime::PostgresEndpoint};

use crate::{Error, ErrorKind};

/// Shared, since building one reads all of the system's roots.
static CONNECTOR: LazyLock<Result<SslConnector, ErrorStack>> = LazyLock::new(|| {
    let mut builder = SslConnector::builder(SslMethod::tls_client())?;
    builder.set_min_proto_version(Some(SslVersion::TLS1_2))?;
    // Without it, each record takes two system calls.
    builder.set_read_ahead(true);
    Ok(builder.build())
});

/// The handshake settings for `endpoint`, or `None` for plain text.
pub(crate) fn configure(endpoint: &PostgresEndpoint) -> Result<Option<ConnectConfiguration>, Error> {
    if endpoint.tls_mode == TlsMode::Disable {
        return Ok(None);
    }
    let mut settings = CONNECTOR.clone()?.configure()?.verify_hostname(endpoint.tls_mode == TlsMode::VerifyFull);
    let authorities = endpoint.tls.ca.as_ref().map(|pem| certificates(pem, "CA")).transpose()?;
    match &authorities {
        Some(authorities) => {
            // A new store, since the connector's own trusts the system's roots too.
            let mut store = X509StoreBuilder::new()?;
            for authority in authorities {
                store.add_cert(authority.clone())?;
            }
            settings.set_verify_cert_store(store.build())?;
        }
        // As in libpq, `Require` checks the chain only when it was given a CA.
        None if endpoint.tls_mode == TlsMode::Require => settings.set_verify(SslVerifyMode::NONE),
        None => {}
    }
    if let Some(client) = &endpoint.tls.client {
        let mut chain = certificates(&client.certificate, "client certificate")?;
        // As in libpq, the rest of the chain may be among the authorities.
        let mut unused = authorities.unwrap_or_default();
        while let Some(issuer) = unused.iter().position(|it| it.issued(&chain[chain.len() - 1]) == X509VerifyResult::OK)
        {
            chain.push(unused.swap_remove(issuer));
        }
        settings.set_certificate(&chain.remove(0))?;
        for link in chain {
            settings.add_chain_cert(link)?;
        }
        // An empty passphrase keeps OpenSSL from asking the terminal for one.
        let key = PKey::private_key_from_pem_passphrase(client.key.expose().as_bytes(), b"")?;
        settings.set_private_key(&key)?;
    }
    Ok(Some(settings))
}

fn certificates(pem: &str, what: &str) -> Result<Vec<X509>, Error> {
    let found = X509::stack_from_pem(pem.as_bytes())?;
    if found.is_empty() {
        return Err(Error::new(ErrorKind::Tls, format!("the {what} holds no PEM certificate")));
    }
    Ok(found)
}

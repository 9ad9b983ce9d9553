use openssl::{
    pkey::PKey,
    ssl::{ConnectConfiguration, SslConnector, SslMethod, SslVerifyMode, SslVersion},
    x509::{X509, store::X509StoreBuilder},
};
use tailrace_spec::{TlsMode, runtime::PostgresEndpoint};

use crate::{Error, ErrorKind};

/// The handshake settings for `endpoint`, or `None` for plain text.
pub(crate) fn configure(endpoint: &PostgresEndpoint) -> Result<Option<ConnectConfiguration>, Error> {
    if endpoint.tls_mode == TlsMode::Disable {
        return Ok(None);
    }
    let mut builder = SslConnector::builder(SslMethod::tls_client())?;
    builder.set_min_proto_version(Some(SslVersion::TLS1_2))?;
    // Without it, each record takes two system calls.
    builder.set_read_ahead(true);
    match &endpoint.tls.ca {
        Some(pem) => {
            // A new store, since the builder's own trusts the system's roots too.
            let mut store = X509StoreBuilder::new()?;
            for authority in certificates(pem, "CA")? {
                store.add_cert(authority)?;
            }
            builder.set_cert_store(store.build());
        }
        // As in libpq, `Require` checks the chain only when it was given a CA.
        None if endpoint.tls_mode == TlsMode::Require => builder.set_verify(SslVerifyMode::NONE),
        None => {}
    }
    if let Some(client) = &endpoint.tls.client {
        let mut chain = certificates(&client.certificate, "client certificate")?;
        builder.set_certificate(&chain.remove(0))?;
        for link in chain {
            builder.add_extra_chain_cert(link)?;
        }
        // An empty passphrase keeps OpenSSL from asking the terminal for one.
        let key = PKey::private_key_from_pem_passphrase(client.key.expose().as_bytes(), b"")?;
        builder.set_private_key(&key)?;
    }
    let mut settings = builder.build().configure()?.verify_hostname(endpoint.tls_mode == TlsMode::VerifyFull);
    settings.set_use_server_name_indication(true);
    Ok(Some(settings))
}

fn certificates(pem: &str, what: &str) -> Result<Vec<X509>, Error> {
    let found = X509::stack_from_pem(pem.as_bytes())?;
    if found.is_empty() {
        return Err(Error::new(ErrorKind::Tls, format!("the {what} holds no PEM certificate")));
    }
    Ok(found)
}

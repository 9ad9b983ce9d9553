use std::pin::Pin;

use bytes::BytesMut;
use openssl::{hash::MessageDigest, nid::Nid, ssl::SslRef, x509::X509VerifyResult};
use postgres_protocol::{
    authentication::{
        md5_hash,
        sasl::{ChannelBinding, SCRAM_SHA_256, SCRAM_SHA_256_PLUS, ScramSha256},
    },
    message::frontend,
};
use tailrace_spec::runtime::PostgresEndpoint;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_openssl::SslStream;

use super::{Connection, Mode, Socket, Tcp};
use crate::{Error, ErrorKind, tls, transport};

pub(super) async fn log_in(endpoint: &PostgresEndpoint, application: &str, mode: Mode) -> Result<Connection, Error> {
    let (socket, certificate_hash) = secure(endpoint).await?;
    let mut connection = Connection { socket, input: BytesMut::new(), process_id: 0, major_version: 0 };
    let parameters = [
        ("user", endpoint.user.as_str()),
        ("database", &endpoint.database),
        ("application_name", application),
        ("client_encoding", "UTF8"),
        ("options", transport::SETTINGS),
        ("replication", if mode == Mode::Replication { "database" } else { "false" }),
    ];
    let mut message = BytesMut::new();
    frontend::startup_message(parameters, &mut message)?;
    connection.write(&message).await?;
    authenticate(&mut connection, endpoint, certificate_hash).await?;
    loop {
        match connection.receive().await? {
            (b'K', body) => connection.process_id = body.first_chunk().copied().map_or(0, i32::from_be_bytes),
            (b'S', body) => {
                if let Some(version) = body.strip_prefix(b"server_version\0") {
                    let digits = version.iter().take_while(|byte| byte.is_ascii_digit()).take(3);
                    connection.major_version = digits.fold(0, |major, digit| major * 10 + u32::from(digit - b'0'));
                }
            }
            (b'Z', _) => return Ok(connection),
            _ => {}
        }
    }
}

/// Opens the socket. Over TLS it also returns the hash that binds SCRAM to the server's certificate.
async fn secure(endpoint: &PostgresEndpoint) -> Result<(Box<dyn Socket>, Option<Vec<u8>>), Error> {
    let tls = tls::configure(endpoint)?;
    let (stream, round_trip) = transport::open(endpoint).await?;
    let mut socket = Tcp::new(stream, round_trip);
    let Some(tls) = tls else { return Ok((Box::new(socket), None)) };
    let mut request = BytesMut::new();
    frontend::ssl_request(&mut request);
    socket.write_all(&request).await?;
    if socket.read_u8().await? != b'S' {
        return Err(Error::new(ErrorKind::Tls, "server does not support TLS"));
    }
    let mut stream = SslStream::new(tls.into_ssl(&endpoint.host)?, socket)?;
    if let Err(error) = Pin::new(&mut stream).connect().await {
        return Err(match (ErrorKind::of_tls(&error), stream.ssl().verify_result()) {
            (Some(kind @ ErrorKind::Unreachable), _) | (Some(kind), X509VerifyResult::OK) => {
                Error::new(kind, error.to_string())
            }
            (_, verdict) => Error::new(ErrorKind::Tls, format!("certificate verify failed: {verdict}")),
        });
    }
    let hash = certificate_hash(stream.ssl());
    Ok((Box::new(stream), hash))
}

/// RFC 5929's `tls-server-end-point`.
fn certificate_hash(session: &SslRef) -> Option<Vec<u8>> {
    let certificate = session.peer_certificate()?;
    let digest = match certificate.signature_algorithm().object().nid().signature_algorithms()?.digest {
        Nid::MD5 | Nid::SHA1 => MessageDigest::sha256(),
        other => MessageDigest::from_nid(other)?,
    };
    certificate.digest(digest).ok().map(|hash| hash.to_vec())
}

async fn authenticate(
    connection: &mut Connection,
    endpoint: &PostgresEndpoint,
    mut certificate_hash: Option<Vec<u8>>,
) -> Result<(), Error> {
    let refused = |message: String| Error::new(ErrorKind::Authentication, message);
    let password = || match &endpoint.password {
        Some(password) => Ok(password.expose().as_bytes()),
        None => Err(refused("the server asks for a password, and there is none".into())),
    };
    let mut scram: Option<ScramSha256> = None;
    loop {
        let (tag, body) = connection.receive().await?;
        let (b'R', Some((request, data))) = (tag, body.split_first_chunk()) else {
            return Err(Error::protocol("the peer does not speak PostgreSQL's protocol"));
        };
        let mut answer = BytesMut::new();
        match (u32::from_be_bytes(*request), &mut scram) {
            // Once SCRAM has begun, only the server's proof may end it.
            (0, None) => return Ok(()),
            (3, None) => frontend::password_message(password()?, &mut answer)?,
            (5, None) => {
                let salt = data.first_chunk().copied().unwrap_or_default();
                let hash = md5_hash(endpoint.user.as_bytes(), password()?, salt);
                frontend::password_message(hash.as_bytes(), &mut answer)?;
            }
            (10, None) => {
                let offers_binding = data.split(|&byte| byte == 0).any(|name| name == SCRAM_SHA_256_PLUS.as_bytes());
                let (mechanism, binding) = match certificate_hash.take() {
                    Some(hash) if offers_binding => (SCRAM_SHA_256_PLUS, ChannelBinding::tls_server_end_point(hash)),
                    Some(_) => (SCRAM_SHA_256, ChannelBinding::unrequested()),
                    None => (SCRAM_SHA_256, ChannelBinding::unsupported()),
                };
                let exchange = scram.insert(ScramSha256::new(password()?, binding));
                frontend::sasl_initial_response(mechanism, exchange.message(), &mut answer)?;
            }
            (11, Some(exchange)) => {
                exchange.update(data).map_err(|error| refused(error.to_string()))?;
                frontend::sasl_response(exchange.message(), &mut answer)?;
            }
            (12, Some(exchange)) => {
                exchange.finish(data).map_err(|error| refused(error.to_string()))?;
                scram = None;
            }
            (other, _) => return Err(refused(format!("the server asks for an unsupported way to log in ({other})"))),
        }
        connection.write(&answer).await?;
    }
}

//! What a gateway puts in front of a schema registry: TLS with client certificates, and a login.

use std::pin::Pin;

use anyhow::ensure;
use openssl::{
    base64,
    pkey::PKey,
    ssl::{Ssl, SslAcceptor, SslMethod, SslVerifyMode},
    x509::X509,
};
use tailrace_e2e::{SchemaRegistry, certificates};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional},
    net::{TcpListener, TcpStream},
};
use tokio_openssl::SslStream;

pub const USER: &str = "app";
pub const PASSWORD: &str = "open sesame";

/// Serves until the test ends, and gives the address of the API.
pub async fn start(registry: &SchemaRegistry) -> String {
    let (certificate, key) = certificates::server();
    let mut tls = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls()).unwrap();
    tls.set_certificate(&X509::from_pem(certificate.as_bytes()).unwrap()).unwrap();
    tls.set_private_key(&PKey::private_key_from_pem(key.as_bytes()).unwrap()).unwrap();
    tls.cert_store_mut().add_cert(X509::from_pem(certificates::ca().as_bytes()).unwrap()).unwrap();
    tls.set_verify(SslVerifyMode::PEER | SslVerifyMode::FAIL_IF_NO_PEER_CERT);
    let (tls, listener, behind) = (tls.build(), TcpListener::bind("127.0.0.1:0").await.unwrap(), registry.address());
    let url =
        registry.url().replace(&format!("http://{behind}"), &format!("https://{}", listener.local_addr().unwrap()));
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            tokio::spawn(relay(SslStream::new(Ssl::new(tls.context()).unwrap(), client).unwrap(), behind.clone()));
        }
    });
    url
}

/// Checks the first request of a connection.
async fn relay(mut client: SslStream<TcpStream>, behind: String) -> anyhow::Result<()> {
    Pin::new(&mut client).accept().await?;
    let mut head = Vec::new();
    while !String::from_utf8_lossy(&head).contains("\r\n\r\n") {
        ensure!(client.read_buf(&mut head).await? > 0, "the client left");
    }
    let login = format!("Basic {}\r\n", base64::encode_block(format!("{USER}:{PASSWORD}").as_bytes()));
    if !String::from_utf8_lossy(&head).contains(&login) {
        return Ok(client
            .write_all(b"HTTP/1.1 401 Unauthorized\r\ncontent-length: 0\r\nconnection: close\r\n\r\n")
            .await?);
    }
    let mut registry = TcpStream::connect(behind).await?;
    registry.write_all(&head).await?;
    copy_bidirectional(&mut client, &mut registry).await?;
    Ok(())
}

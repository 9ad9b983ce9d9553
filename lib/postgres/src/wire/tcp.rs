//! A TCP stream that the runtime can stop watching.
//!
//! Each segment that arrives on a watched socket wakes a thread, whether or not anybody reads. For a stream of small
//! messages that costs more than the messages do.

use std::{
    io,
    pin::Pin,
    task::{Context, Poll},
    time::Duration,
};

use socket2::SockRef;
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::TcpStream,
};

/// Just under what Linux allows by default. It doubles the figure.
const NARROW_BUFFER: usize = 200_000;
/// Over a longer round trip, the narrow buffer would bound the throughput.
const NEARBY: Duration = Duration::from_millis(3);

pub(crate) struct Tcp {
    watched: Option<TcpStream>,
    unwatched: Option<std::net::TcpStream>,
    round_trip: Duration,
}

impl Tcp {
    pub fn new(stream: TcpStream, round_trip: Duration) -> Self {
        Self { watched: Some(stream), unwatched: None, round_trip }
    }

    /// Lasts until the next read or write.
    pub fn unwatch(&mut self) -> io::Result<()> {
        if let Some(stream) = self.watched.take() {
            self.unwatched = Some(stream.into_std()?);
        }
        Ok(())
    }

    /// Keeps the receive window small, so that it closes during a pause and the peer's sends pile up into few segments.
    pub fn narrow(&mut self) -> io::Result<()> {
        if self.round_trip < NEARBY {
            SockRef::from(&*self.stream()?).set_recv_buffer_size(NARROW_BUFFER)?;
        }
        Ok(())
    }

    fn stream(&mut self) -> io::Result<Pin<&mut TcpStream>> {
        if let Some(stream) = self.unwatched.take() {
            self.watched = Some(TcpStream::from_std(stream)?);
        }
        self.watched.as_mut().map(Pin::new).ok_or_else(|| io::ErrorKind::NotConnected.into())
    }
}

impl AsyncRead for Tcp {
    fn poll_read(self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        self.get_mut().stream()?.poll_read(context, buffer)
    }
}

impl AsyncWrite for Tcp {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.get_mut().stream()?.poll_write(context, bytes)
    }

    fn poll_flush(self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        self.get_mut().stream()?.poll_flush(context)
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        self.get_mut().stream()?.poll_shutdown(context)
    }
}

#[cfg(test)]
mod tests {
    use tokio::{
        io::{AsyncReadExt, AsyncWriteExt},
        net::TcpListener,
    };

    use super::*;

    #[tokio::test]
    async fn what_arrives_while_it_is_unwatched_is_read_afterwards() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut tcp = Tcp::new(TcpStream::connect(listener.local_addr().unwrap()).await.unwrap(), Duration::ZERO);
        let (mut peer, _) = listener.accept().await.unwrap();
        tcp.narrow().unwrap();
        for byte in 0..3 {
            tcp.unwatch().unwrap();
            peer.write_u8(byte).await.unwrap();
            assert_eq!(tcp.read_u8().await.unwrap(), byte);
        }
    }
}

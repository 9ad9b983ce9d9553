//! A TCP proxy that breaks or slows a link on demand.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{mpsc, watch};
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{Instant, sleep_until};

use crate::background::BACKGROUND;
use crate::{Port, stack};

#[derive(Clone, Default)]
struct Link {
    target: String,
    refusing: bool,
    holding: bool,
    delay: Duration,
    /// Connections with a lower number are closed.
    cut_below: usize,
    /// Connections with a lower number carry nothing, and stay open.
    silent_below: usize,
}

/// Listens on [`stack::host`], where pods reach it too.
pub struct Proxy {
    port: Port,
    link: watch::Sender<Link>,
    accepted: Arc<AtomicUsize>,
    task: AbortHandle,
}

impl Proxy {
    /// A proxy for `host:port`.
    pub fn to(target: &str) -> Self {
        Self::start(target, false)
    }

    /// A proxy for one plaintext broker, which it replaces with itself in the broker's answers.
    pub(crate) fn to_broker(target: &str) -> Self {
        Self::start(target, true)
    }

    fn start(target: &str, broker: bool) -> Self {
        let port = Port::reserve();
        let listener = std::net::TcpListener::bind((stack::host(), port.number())).expect("the proxy's port");
        listener.set_nonblocking(true).expect("a non-blocking socket");
        let rewrite = broker.then(|| Arc::new(Rewrite::new(target, port.number())));
        let (link, watcher) = watch::channel(Link { target: target.to_owned(), ..Link::default() });
        let accepted = Arc::new(AtomicUsize::new(0));
        let task = BACKGROUND.spawn(accept(listener, watcher, accepted.clone(), rewrite)).abort_handle();
        Self { port, link, accepted, task }
    }

    pub fn port(&self) -> u16 {
        self.port.number()
    }

    /// `host:port`.
    pub fn address(&self) -> String {
        format!("{}:{}", stack::host(), self.port)
    }

    /// How many connections it has accepted so far.
    pub fn connections(&self) -> usize {
        self.accepted.load(Ordering::SeqCst)
    }

    /// Closes the open connections. New ones work.
    pub fn disconnect(&self) {
        self.link.send_modify(|link| link.cut_below = self.connections());
    }

    /// Closes the open connections, and new ones at once, until [`Self::restore`].
    pub fn cut(&self) {
        self.link.send_modify(|link| link.refusing = true);
        self.disconnect();
    }

    /// Holds all traffic, of new connections too, and closes nothing, until [`Self::restore`].
    pub fn black_hole(&self) {
        self.link.send_modify(|link| link.holding = true);
    }

    /// The open connections carry nothing more, not even a close, as when a firewall forgets them. New ones work.
    pub fn silence_open_connections(&self) {
        self.link.send_modify(|link| link.silent_below = self.connections());
    }

    /// Delays each direction by this much.
    pub fn delay(&self, one_way: Duration) {
        self.link.send_modify(|link| link.delay = one_way);
    }

    /// Ends a cut, a black hole and a delay.
    pub fn restore(&self) {
        self.link.send_modify(|link| (link.refusing, link.holding, link.delay) = (false, false, Duration::ZERO));
    }

    /// Closes the open connections and sends new ones elsewhere, as a failover does.
    pub fn retarget(&self, target: &str) {
        self.link.send_modify(|link| link.target = target.to_owned());
        self.disconnect();
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// Kafka's protocol spells a broker as its host followed by its port, in every answer that names one.
struct Rewrite {
    from: Vec<u8>,
    to: Vec<u8>,
}

impl Rewrite {
    fn new(broker: &str, proxy_port: u16) -> Self {
        let (host, port) = broker.rsplit_once(':').expect("host:port");
        let spell = |port: u16| [host.as_bytes(), &u32::from(port).to_be_bytes()].concat();
        Self { from: spell(port.parse().expect("a port")), to: spell(proxy_port) }
    }

    async fn read_answer(&self, from: &mut OwnedReadHalf) -> io::Result<Vec<u8>> {
        let length = from.read_u32().await?;
        let mut frame = vec![0; length as usize + 4];
        frame[..4].copy_from_slice(&length.to_be_bytes());
        from.read_exact(&mut frame[4..]).await?;
        while let Some(at) = memchr::memmem::find(&frame, &self.from) {
            frame[at..at + self.to.len()].copy_from_slice(&self.to);
        }
        Ok(frame)
    }
}

async fn accept(
    listener: std::net::TcpListener,
    link: watch::Receiver<Link>,
    accepted: Arc<AtomicUsize>,
    rewrite: Option<Arc<Rewrite>>,
) {
    let listener = TcpListener::from_std(listener).expect("a listener");
    let mut connections = JoinSet::new();
    while let Ok((client, _)) = listener.accept().await {
        let number = accepted.fetch_add(1, Ordering::SeqCst);
        let (mut link, rewrite) = (link.clone(), rewrite.clone());
        if link.borrow().refusing {
            continue;
        }
        connections.spawn(async move {
            let carried = carry(client, number, link.clone(), rewrite);
            tokio::select! {
                _ = carried => {}
                _ = link.wait_for(|link| number < link.cut_below) => {}
            }
        });
        while connections.try_join_next().is_some() {}
    }
}

async fn carry(
    client: TcpStream,
    number: usize,
    link: watch::Receiver<Link>,
    rewrite: Option<Arc<Rewrite>>,
) -> io::Result<()> {
    let target = link.borrow().target.clone();
    let server = TcpStream::connect(target).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let (from_client, to_client) = client.into_split();
    let (from_server, to_server) = server.into_split();
    tokio::try_join!(
        pump(from_client, to_server, number, link.clone(), None),
        pump(from_server, to_client, number, link, rewrite)
    )?;
    Ok(())
}

/// Carries one direction. Reading runs ahead of writing, so that a delay does not limit throughput.
async fn pump(
    mut from: OwnedReadHalf,
    mut to: OwnedWriteHalf,
    number: usize,
    mut link: watch::Receiver<Link>,
    rewrite: Option<Arc<Rewrite>>,
) -> io::Result<()> {
    let (sender, mut receiver) = mpsc::channel(1024);
    let read = async move {
        let mut buffer = vec![0; 64 * 1024];
        loop {
            let chunk = match &rewrite {
                Some(rewrite) => rewrite.read_answer(&mut from).await,
                None => from.read(&mut buffer).await.map(|length| buffer[..length].to_vec()),
            };
            // An empty chunk stands for the end, which is delayed and held like data.
            let chunk = chunk.unwrap_or_default();
            let ended = chunk.is_empty();
            if sender.send((Instant::now(), chunk)).await.is_err() || ended {
                return Ok(());
            }
        }
    };
    let write = async {
        while let Some((arrived, chunk)) = receiver.recv().await {
            let open = link.wait_for(|link| !link.holding && number >= link.silent_below);
            let delay = open.await.map_err(io::Error::other)?.delay;
            if arrived.elapsed() < delay {
                sleep_until(arrived + delay).await;
            }
            to.write_all(&chunk).await?;
        }
        to.shutdown().await
    };
    tokio::try_join!(read, write).map(|((), ())| ())
}

//! A thin connection for what tokio-postgres cannot do: replication commands, and COPY without a hop per row.

mod frame;
mod login;
mod tcp;

use std::str::FromStr;

use bytes::{Buf, BytesMut};
pub use frame::{Frame, Frames};
use postgres_protocol::message::frontend;
use tailrace_spec::runtime::PostgresEndpoint;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio_openssl::SslStream;

use self::tcp::Tcp;
use crate::{Error, ErrorKind, transport};

pub(crate) trait Socket: AsyncRead + AsyncWrite + Send + Sync + Unpin {
    fn tcp(&mut self) -> &mut Tcp;
}

impl Socket for Tcp {
    fn tcp(&mut self) -> &mut Tcp {
        self
    }
}

impl Socket for SslStream<Tcp> {
    fn tcp(&mut self) -> &mut Tcp {
        self.get_mut()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Sql,
    /// Takes replication commands as well as SQL.
    Replication,
}

/// Dropping a call midway leaves the connection unusable; dropping the connection ends the statement.
pub struct Connection {
    pub(crate) socket: Box<dyn Socket>,
    pub(crate) input: BytesMut,
    process_id: i32,
    major_version: u32,
}

/// One row of a result, as text.
#[derive(Debug)]
pub struct Row(Vec<Option<String>>);

impl Row {
    pub fn optional<T: FromStr>(&self, column: usize) -> Result<Option<T>, Error> {
        let unexpected = || Error::protocol(format!("column {column} of a result is not as expected"));
        let text = self.0.get(column).ok_or_else(unexpected)?;
        text.as_deref().map(|text| text.parse().map_err(|_| unexpected())).transpose()
    }

    pub fn get<T: FromStr>(&self, column: usize) -> Result<T, Error> {
        self.optional(column)?.ok_or_else(|| Error::protocol(format!("column {column} of a result is null")))
    }
}

impl Connection {
    pub async fn open(endpoint: &PostgresEndpoint, application_name: &str, mode: Mode) -> Result<Self, Error> {
        transport::in_time(login::log_in(endpoint, application_name, mode)).await
    }

    pub fn process_id(&self) -> i32 {
        self.process_id
    }

    pub fn major_version(&self) -> u32 {
        self.major_version
    }

    /// Runs one or more statements, and returns the rows of all.
    pub async fn query(&mut self, sql: &str) -> Result<Vec<Row>, Error> {
        self.send_query(sql).await?;
        let mut rows = Vec::new();
        self.copy_out(&mut rows, &mut Vec::new(), usize::MAX).await?;
        Ok(rows)
    }

    pub async fn query_one(&mut self, sql: &str) -> Result<Row, Error> {
        self.query(sql).await?.pop().ok_or_else(|| Error::protocol("a query returned no row"))
    }

    pub async fn send_query(&mut self, sql: &str) -> Result<(), Error> {
        let mut message = BytesMut::new();
        frontend::query(sql, &mut message).map_err(|_| Error::protocol("a statement holds a NUL character"))?;
        self.write(&message).await
    }

    /// Reads the answer to `send_query`: result rows into `rows`, and whole COPY lines into `lines`. Returns true at
    /// the answer's end, and false when `lines` holds `limit` bytes and another line follows.
    pub async fn copy_out(&mut self, rows: &mut Vec<Row>, lines: &mut Vec<u8>, limit: usize) -> Result<bool, Error> {
        let mut failure = None;
        loop {
            let mut frames = Frames::new(&self.input);
            let (mut used, mut whole) = (0, None);
            while whole.is_none()
                && let Some(frame) = frames.next_frame()?
            {
                match frame.tag {
                    b'd' if lines.len() >= limit => {
                        whole = Some(false);
                        break;
                    }
                    b'd' => lines.extend_from_slice(frame.body),
                    b'D' => rows.push(Row(frame.columns()?)),
                    b'E' => failure = Some(frame.error()),
                    b'Z' => whole = Some(true),
                    _ => {}
                }
                used = frames.offset();
            }
            self.input.advance(used);
            match whole {
                Some(whole) => return failure.map_or(Ok(whole), Err),
                // A fatal error is followed by the end of the connection, and says more than that does.
                None => self.fill().await.map_err(|closed| failure.clone().unwrap_or(closed))?,
            }
        }
    }

    pub(crate) async fn write(&mut self, message: &[u8]) -> Result<(), Error> {
        self.socket.write_all(message).await?;
        Ok(self.socket.flush().await?)
    }

    /// Reads once. The buffer grows with what has arrived, never with the length that the peer announces.
    pub(crate) async fn fill(&mut self) -> Result<(), Error> {
        if self.input.capacity() - self.input.len() < 16 << 10 {
            self.input.reserve((256 << 10).max(self.input.len() / 2));
        }
        match self.socket.read_buf(&mut self.input).await? {
            0 => Err(Error::new(ErrorKind::Unreachable, "the server closed the connection")),
            _ => Ok(()),
        }
    }

    /// The next message's tag and body; an error message is an error.
    pub(crate) async fn receive(&mut self) -> Result<(u8, Vec<u8>), Error> {
        loop {
            let mut frames = Frames::new(&self.input);
            if let Some(frame) = frames.next_frame()? {
                let message = if frame.tag == b'E' { Err(frame.error()) } else { Ok((frame.tag, frame.body.to_vec())) };
                self.input.advance(frames.offset());
                return message;
            }
            self.fill().await?;
        }
    }
}

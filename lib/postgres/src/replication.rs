//! Logical streaming: the commands before it, the server's messages and our answers.

use bytes::{BufMut, Bytes, BytesMut};
use futures::FutureExt;
use tailrace_spec::{SlotName, runtime::Lsn};
use tokio::time::{Instant, sleep_until};

use crate::{
    Error, ErrorKind, quote,
    wire::{Connection, Frames},
};

/// Which server a connection reached, and how far its WAL goes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Server {
    pub system_id: String,
    pub timeline: u32,
    pub flushed: Lsn,
    /// Tells one run of the server from every other, copies included.
    pub started_at: String,
    /// Each ancestor timeline, with the position at which this server's history left it.
    pub forks: Vec<(u32, Lsn)>,
}

pub async fn identify(connection: &mut Connection) -> Result<Server, Error> {
    let system = connection.query_one("IDENTIFY_SYSTEM").await?;
    let timeline = system.get(1)?;
    let forks = match timeline {
        1 => Vec::new(),
        _ => parse_history(&connection.query_one(&format!("TIMELINE_HISTORY {timeline}")).await?.get::<String>(1)?),
    };
    let started_at = connection.query_one("SELECT pg_postmaster_start_time()").await?.get(0)?;
    Ok(Server { system_id: system.get(0)?, timeline, flushed: system.get(2)?, started_at, forks })
}

fn parse_history(file: &str) -> Vec<(u32, Lsn)> {
    let fork = |line: &str| {
        let mut fields = line.split_whitespace();
        Some((fields.next()?.parse().ok()?, fields.next()?.parse().ok()?))
    };
    file.lines().filter_map(fork).collect()
}

/// Acquires the slot and asks for the transactions that commit at or after `from`, or after the slot's confirmed
/// position if that is later. Returns false if another consumer holds the slot.
pub async fn start(
    connection: &mut Connection,
    slot: &SlotName,
    publication: &str,
    from: Lsn,
    logical_messages: bool,
) -> Result<bool, Error> {
    let (slot, publication) =
        (quote::identifier(slot.as_str()), quote::command_string(&quote::identifier(publication)));
    let options = format!("proto_version '1', publication_names {publication}, messages '{logical_messages}'");
    connection.send_query(&format!("START_REPLICATION SLOT {slot} LOGICAL {from} ({options})")).await?;
    let mut held = false;
    loop {
        match connection.receive().await {
            Ok((b'W', _)) => return Ok(true),
            Ok((b'Z', _)) if held => return Ok(false),
            Ok(_) => {}
            Err(error) if error.is(&crate::SqlState::OBJECT_IN_USE) => held = true,
            Err(error) => return Err(error),
        }
    }
}

/// A connection on which [`start`] succeeded.
pub struct Stream {
    connection: Connection,
    /// Reported after the messages that came before it.
    failure: Option<Error>,
}

impl Stream {
    pub fn new(mut connection: Connection) -> Self {
        let failure = connection.socket.tcp().narrow().err().map(Error::from);
        Self { connection, failure }
    }

    /// Lets messages pile up unseen until `until`. Safe to cancel.
    pub async fn rest(&mut self, until: Instant) {
        if let Err(error) = self.connection.socket.tcp().unwatch() {
            self.failure.get_or_insert(error.into());
        }
        sleep_until(until).await;
    }

    /// Waits for a whole message, and takes what else has arrived, up to about `limit` bytes. Safe to cancel.
    pub async fn read(&mut self, limit: usize) -> Result<Batch, Error> {
        loop {
            // TLS hands over one record, which is one message, at a time. Tokio's budget would end a batch after 64.
            while self.failure.is_none() && self.connection.input.len() < limit {
                match tokio::task::unconstrained(self.connection.fill()).now_or_never() {
                    Some(outcome) => self.failure = outcome.err(),
                    None => break,
                }
            }
            if let Some(batch) = self.take_whole_messages()? {
                return Ok(batch);
            }
            match &self.failure {
                Some(error) => return Err(error.clone()),
                None => self.connection.fill().await?,
            }
        }
    }

    fn take_whole_messages(&mut self) -> Result<Option<Batch>, Error> {
        let mut frames = Frames::new(&self.connection.input);
        let (mut length, mut reply_requested, mut ends_in_keepalive) = (0, false, false);
        while let Some(frame) = frames.next_frame()? {
            let end = match (frame.tag, frame.body) {
                (b'E', _) => Some(frame.error()),
                // PostgreSQL 18 only warns when it skips changes for want of the publication.
                (b'N', _) => Some(frame.error()).filter(is_missing_publication),
                (b'c' | b'C', _) => Some(Error::new(ErrorKind::Unreachable, "the server is shutting down")),
                (b'd', body) => {
                    ends_in_keepalive = body.first() == Some(&b'k');
                    reply_requested |= ends_in_keepalive && body.last() == Some(&1);
                    None
                }
                _ => None,
            };
            if end.is_some() {
                self.failure = end;
                break;
            }
            length = frames.offset();
        }
        let bytes = self.connection.input.split_to(length).freeze();
        Ok((length > 0).then_some(Batch { bytes, reply_requested, ends_in_keepalive }))
    }

    /// Lets the slot move up to `flushed`. With `ask`, the server answers with its position.
    pub async fn confirm(&mut self, flushed: Lsn, ask: bool) -> Result<(), Error> {
        let mut message = BytesMut::with_capacity(39);
        message.put_slice(b"d\0\0\0\x26r");
        // Written, flushed and applied; the clock that follows is only for display.
        for field in [flushed.0, flushed.0, flushed.0, 0] {
            message.put_u64(field);
        }
        message.put_u8(ask.into());
        self.connection.write(&message).await
    }

    /// Hangs up, and returns once the server has read every confirmation and let go of the slot.
    pub async fn close(mut self) {
        if self.connection.write(b"X\0\0\0\x04").await.is_ok() {
            while self.connection.fill().await.is_ok() {
                self.connection.input.clear();
            }
        }
    }
}

/// Whether decoding met changes from a time when the publication did not exist.
pub fn is_missing_publication(error: &Error) -> bool {
    (error.is(&crate::SqlState::UNDEFINED_OBJECT) || error.is(&crate::SqlState::OBJECT_NOT_IN_PREREQUISITE_STATE))
        && error.to_string().contains("publication")
}

/// Whole messages, as they came from the socket.
pub struct Batch {
    bytes: Bytes,
    /// The server wants to hear from us: it is about to time us out, or waits for us to shut down.
    pub reply_requested: bool,
    /// The server had nothing more to send.
    pub ends_in_keepalive: bool,
}

pub enum Item<'a> {
    /// A pgoutput message, with the position of the WAL record that it came from.
    Data { lsn: Lsn, payload: &'a [u8] },
    /// Every transaction that committed before `sent` has been sent.
    Keepalive { sent: Lsn },
}

impl Batch {
    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    pub fn items(&self) -> Items<'_> {
        Items(Frames::new(&self.bytes))
    }
}

#[derive(Clone)]
pub struct Items<'a>(Frames<'a>);

impl<'a> Iterator for Items<'a> {
    type Item = Result<Item<'a>, Error>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let frame = match self.0.next_frame().transpose()? {
                Ok(frame) if frame.tag == b'd' => frame,
                Ok(_) => continue,
                Err(error) => return Some(Err(error)),
            };
            let lsn = frame.body.get(1..).and_then(<[u8]>::first_chunk).map(|bytes| Lsn(u64::from_be_bytes(*bytes)));
            return Some(match (frame.body.first(), lsn, frame.body.get(25..)) {
                (Some(b'w'), Some(lsn), Some(payload)) => Ok(Item::Data { lsn, payload }),
                (Some(b'k'), Some(sent), _) => Ok(Item::Keepalive { sent }),
                _ => Err(Error::protocol("the replication stream holds an unknown message")),
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_a_timeline_history() {
        let file = "1\t0/3000158\tno recovery target specified\n\n# a note\n3\t1/A0\tat restore point \"x\"\n";
        assert_eq!(parse_history(file), [(1, Lsn(0x300_0158)), (3, Lsn(0x1_0000_00A0))]);
    }
}

use std::{
    iter,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

use foldhash::HashMap;
use rdkafka::error::RDKafkaErrorCode as Code;
use tailrace_events::{Record, Records};
use tailrace_spec::{
    Delivery,
    runtime::{Reason, State},
};

use super::{
    Link, Purpose, ensure_topics,
    native::{Failure, Handle, Native, Outgoing},
    settings, topics,
};
use crate::{
    checkpoint::{Checkpoint, Journal},
    fault::Fault,
    position::{HEADER, Stamp},
    status::Status,
};

/// The default batch, unless a topic proves to take less. librdkafka has one in flight for each partition, so it is
/// nearly as large as the brokers' default limit.
const BATCH_BYTES: usize = 960 << 10;
const MOST_IN_FLIGHT: usize = 6 << 20;
/// What the broker counts beside a lone record's key, value and headers.
const FRAMING: usize = 160;
/// The broker goes on closing a transaction after it has answered. If the next one begins too soon, librdkafka
/// backs off for 20 ms.
const CLOSING_TIME: Duration = Duration::from_millis(4);
const SLICE: Duration = Duration::from_millis(100);
/// Without progress, status says so after the first of these and the session ends after the second.
const STALLED: Duration = Duration::from_secs(5);
const HOPELESS: Duration = Duration::from_secs(45);

/// A record that its topic would refuse.
pub struct Refusal {
    pub topic: String,
    pub size: usize,
    pub limit: usize,
}

#[derive(Clone, Copy)]
struct Topic {
    handle: Handle,
    partitions: i32,
    /// Asked for once a record is larger than a batch.
    limit: Option<usize>,
}

/// Writes records, and commits them together with the checkpoint that covers them.
pub struct Writer {
    link: Link,
    status: Arc<Status>,
    native: Native,
    topics: HashMap<String, Topic>,
    journal: Journal,
    /// Outlives the session, so that the next one sends smaller batches to a topic that refused ours.
    batch_ceiling: Arc<AtomicUsize>,
    batch_bytes: usize,
    /// Of one record, whatever its topic takes.
    most_bytes: usize,
    most_in_flight: usize,
    /// The bytes in flight at which to look for reports next.
    check_at: usize,
    transactional: bool,
    in_transaction: bool,
    committed: Instant,
}

impl Writer {
    /// Connects, and disturbs no other producer yet.
    pub fn open(link: &Link, status: Arc<Status>, batch_ceiling: Arc<AtomicUsize>) -> Result<Self, Fault> {
        let declared = |key| settings::declared(&link.config, key);
        let most_bytes = declared("message.max.bytes").unwrap_or(usize::MAX);
        let batch_bytes = declared("batch.size").unwrap_or(BATCH_BYTES).min(most_bytes);
        let batch_bytes = batch_bytes.min(batch_ceiling.load(Ordering::Relaxed));
        let producer = settings::producer(&link.config, batch_bytes).create_with_context(link.clone());
        Ok(Self {
            link: link.clone(),
            status,
            native: Native::new(producer.map_err(|error| link.failed("connect", &error))?),
            topics: HashMap::default(),
            journal: Journal::default(),
            batch_ceiling,
            batch_bytes,
            most_bytes,
            most_in_flight: declared("queue.buffering.max.kbytes").map_or(MOST_IN_FLIGHT, |kib| kib << 10),
            check_at: 0,
            transactional: link.config.kafka.delivery == Delivery::ExactlyOnce,
            in_transaction: false,
            committed: Instant::now(),
        })
    }

    /// Ends what an earlier producer left open, and makes sure that it never writes again.
    pub fn fence(&self) -> Result<(), Fault> {
        match self.transactional {
            true => self.transact("start transactions", || self.native.init_transactions(SLICE)),
            false => Ok(()),
        }
    }

    pub fn ensure(&self, topics: &[(&str, Purpose)]) -> Result<(), Fault> {
        ensure_topics(&self.link, topics, |topic| self.partition_count(topic))
    }

    /// Whether nothing was ever written to the topic, this session's open transaction included.
    pub fn is_unused(&self, topic: &str) -> Result<bool, Fault> {
        let extents = topics::extents(&self.link, self.native.client(), topic, || self.native.poll(Duration::ZERO))?;
        Ok(!self.topics.contains_key(topic) && extents.iter().all(|extent| extent.end == 0))
    }

    fn partition_count(&self, topic: &str) -> Result<Option<i32>, Fault> {
        topics::partition_count(&self.link, self.native.client(), topic, || self.native.poll(Duration::ZERO))
    }

    #[inline]
    fn topic(&mut self, name: &str, purpose: Purpose) -> Result<Topic, Fault> {
        match self.topics.get(name) {
            Some(topic) => Ok(*topic),
            None => self.open_topic(name, purpose),
        }
    }

    #[cold]
    fn open_topic(&mut self, name: &str, purpose: Purpose) -> Result<Topic, Fault> {
        self.ensure(&[(name, purpose)])?;
        let handle = self.native.topic(name).ok_or_else(|| self.link.fault("name a topic", Code::InvalidTopic))?;
        // Asked with the handle open, this also spares the first record a wait for the topic's leaders.
        let partitions = self.link.wait_for("a new topic", || self.partition_count(name))?;
        Ok(*self.topics.entry(name.into()).or_insert(Topic { handle, partitions, limit: None }))
    }

    /// Finds a record that is too large, so that a change is sent whole or not at all.
    #[inline]
    pub fn refusal(&mut self, records: &Records) -> Result<Option<Refusal>, Fault> {
        for record in records.iter() {
            let size = size_of(&record);
            if size > self.batch_bytes {
                let topic = self.topic(record.topic, Purpose::of(record.compacted))?;
                let limit = topic.limit.map_or_else(|| topics::size_limit(&self.link, record.topic), Ok)?;
                let limit = limit.min(self.most_bytes);
                // A limit that refused a record is read again for the next, in case it was raised.
                self.topics.insert(record.topic.into(), Topic { limit: (size <= limit).then_some(limit), ..topic });
                if size > limit {
                    return Ok(Some(Refusal { topic: record.topic.into(), size, limit }));
                }
            }
        }
        Ok(None)
    }

    /// Returns the bytes of the values that it sent.
    #[inline]
    pub fn send(&mut self, records: &Records, mut stamp: Stamp, origin: u32, now_ms: i64) -> Result<u64, Fault> {
        let mut bytes = 0;
        for (index, record) in records.iter().enumerate() {
            let topic = self.topic(record.topic, Purpose::of(record.compacted))?;
            let stamp = stamp.for_record(index);
            let timestamp_ms = record.timestamp_ms.unwrap_or(now_ms);
            // Rows without a key keep their order only on one partition.
            let pinned = || record.key.is_none().then(|| (origin % topic.partitions as u32) as i32);
            let partition = record.partition.or_else(pinned);
            let copies = if record.every_partition { self.partition_count(record.topic)?.unwrap_or(1) } else { 1 };
            for copy in 0..copies {
                let partition = if record.every_partition { Some(copy) } else { partition };
                let outgoing = Outgoing { partition, key: record.key, value: record.value, timestamp_ms };
                self.produce(topic.handle, &outgoing, record.headers().chain(iter::once((HEADER, Some(stamp)))))?;
            }
            bytes += record.value.map_or(0, <[u8]>::len) as u64;
        }
        Ok(bytes)
    }

    #[inline]
    fn produce<'a>(
        &mut self,
        topic: Handle,
        record: &Outgoing,
        headers: impl Iterator<Item = (&'a str, Option<&'a [u8]>)>,
    ) -> Result<(), Fault> {
        if self.transactional && !self.in_transaction {
            thread::sleep(CLOSING_TIME.saturating_sub(self.committed.elapsed()));
            self.transact("begin a transaction", || self.native.begin_transaction())?;
            self.in_transaction = true;
        }
        // Freeing delivered records early keeps their memory in the processor's cache.
        if self.native.in_flight() > self.check_at {
            self.drain_to(self.most_in_flight)?;
            self.check_at = self.native.in_flight() + BATCH_BYTES / 4;
        }
        self.native.produce(topic, record, headers).or_else(|code| {
            // The producer refuses more because an earlier record failed, and that failure names the cause.
            self.drain_to(0)?;
            Err(self.link.fault("send a record", code))
        })
    }

    /// Sends what waits for its batch to fill, for consumers that do not wait for the commit.
    pub fn flush(&self) -> Result<(), Fault> {
        self.drain_to(0)
    }

    pub fn commit(&mut self, checkpoint: &mut Checkpoint) -> Result<(), Fault> {
        if !self.transactional {
            self.drain_to(0)?;
        }
        let config = self.link.config.clone();
        let topic = self.topic(&config.checkpoint_topic, Purpose::Checkpoint)?;
        let (key, value) = self.journal.record(checkpoint);
        let record = Outgoing { partition: Some(0), key: Some(key), value: Some(&value), timestamp_ms: 0 };
        self.produce(topic.handle, &record, iter::empty())?;
        self.drain_to(0)?;
        if self.transactional {
            // Whether this fails before or after the commit, the next session's fence settles it.
            self.in_transaction = false;
            self.transact("commit a transaction", || self.native.commit_transaction(SLICE))?;
        }
        (self.check_at, self.committed) = (0, Instant::now());
        self.link.recovered();
        Ok(())
    }

    fn drain_to(&self, in_flight: usize) -> Result<(), Fault> {
        let (mut progress, mut before) = (Instant::now(), usize::MAX);
        loop {
            self.native.poll(Duration::ZERO);
            if let Some((code, topic)) = self.native.take_failure() {
                return Err(self.undelivered(code, &topic));
            }
            match self.native.in_flight() {
                left if left <= in_flight => return Ok(()),
                left if left < before => (progress, before) = (Instant::now(), left),
                _ => self.endure("write", progress)?,
            }
            // Full batches leave by themselves, and a flush spins while one is ahead of it. So give them time first.
            let flush = (progress.elapsed() / 16).clamp(Duration::from_millis(1), SLICE / 8);
            if before > self.batch_bytes {
                self.native.poll(8 * flush);
            }
            if self.native.in_flight() == before {
                self.native.flush(flush);
            }
        }
    }

    fn undelivered(&self, mut code: Code, topic: &str) -> Fault {
        if code == Code::PurgeQueue && self.in_transaction {
            // A failed transaction purges its records, and the next transactional call says why it failed.
            code = self.native.begin_transaction().err().map_or(code, |failure| failure.code);
        }
        if code != Code::MessageSizeTooLarge {
            return self.link.fault(&format!("Write to topic {topic}"), code);
        }
        self.batch_ceiling.store((self.batch_bytes / 8).max(1), Ordering::Relaxed);
        let message = format!("Topic {topic} refused a batch as too large, so the worker goes on with smaller ones.");
        Fault::retry(Reason::SinkRefused, message)
    }

    fn transact(&self, action: &str, call: impl Fn() -> Result<(), Failure>) -> Result<(), Fault> {
        let start = Instant::now();
        while let Err(failure) = call() {
            self.native.poll(Duration::ZERO);
            if !failure.retriable {
                tracing::debug!("Kafka: {}", failure.text);
                return Err(self.link.fault(action, failure.code));
            }
            self.endure(action, start)?;
        }
        Ok(())
    }

    fn endure(&self, action: &str, since: Instant) -> Result<(), Fault> {
        let tripped = self.link.trip.check();
        if since.elapsed() <= STALLED {
            return tripped;
        }
        // Kafka stays the cause when the guard then ends the stream, or status would blame the database.
        let fault = self.link.fault(action, Code::OperationTimedOut);
        if tripped.is_err() || since.elapsed() > HOPELESS {
            return Err(fault);
        }
        self.status.set(State::Retrying(fault.problem));
        Ok(())
    }
}

impl Drop for Writer {
    /// An open transaction would hold back every `read_committed` consumer until the next fence or its timeout.
    fn drop(&mut self) {
        let deadline = Instant::now() + 10 * SLICE;
        while self.in_transaction && self.native.in_flight() > 0 && Instant::now() < deadline {
            self.native.flush(SLICE / 20);
            self.native.poll(Duration::ZERO);
        }
        if self.in_transaction && self.native.in_flight() == 0 {
            _ = self.native.abort_transaction(10 * SLICE);
        }
    }
}

#[inline]
fn size_of(record: &Record) -> usize {
    let length = |bytes: Option<&[u8]>| bytes.map_or(0, <[u8]>::len);
    let headers: usize = record.headers().map(|(name, value)| name.len() + length(value)).sum();
    length(record.key) + length(record.value) + headers + FRAMING
}

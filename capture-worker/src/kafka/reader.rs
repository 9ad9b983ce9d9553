use std::{
    ops::Range,
    thread,
    time::{Duration, Instant},
};

use rdkafka::{
    Message, Offset, TopicPartitionList,
    consumer::{BaseConsumer, Consumer},
    error::{KafkaError, RDKafkaErrorCode as Code},
    message::Headers,
};

use super::{Link, settings, topics};
use crate::{
    fault::Fault,
    position::{HEADER, Position, Stamp},
};

const LONGEST_SILENCE: Duration = Duration::from_secs(20);

#[derive(Clone, Copy)]
pub enum Isolation {
    Committed,
    Uncommitted,
}

/// A record read back from a topic.
pub struct Stored<'a> {
    pub key: Option<&'a [u8]>,
    pub value: Option<&'a [u8]>,
    /// Its position and origin; unset if Tailrace did not write it.
    pub stamp: Option<(Position, u32)>,
}

/// Reads stretches of partitions, outside any consumer group.
pub struct Reader {
    link: Link,
    consumer: Option<BaseConsumer<Link>>,
}

impl Reader {
    pub fn open(link: &Link, isolation: Isolation) -> Result<Self, Fault> {
        let level = match isolation {
            Isolation::Committed => "read_committed",
            Isolation::Uncommitted => "read_uncommitted",
        };
        let consumer = settings::consumer(&link.config, level).create_with_context(link.clone());
        Ok(Self { link: link.clone(), consumer: Some(consumer.map_err(|error| link.failed("connect", &error))?) })
    }

    fn consumer(&self) -> &BaseConsumer<Link> {
        self.consumer.as_ref().expect("taken only at the end")
    }

    /// Unlike a drop, this waits until its memory is free.
    pub fn close(mut self) {
        self.consumer = None;
    }

    /// The offsets that this reader can read in each partition; none if the topic does not exist.
    pub fn extents(&self, topic: &str) -> Result<Vec<Range<i64>>, Fault> {
        let consumer = self.consumer();
        topics::extents(&self.link, consumer.client(), topic, || {
            // Without a timeout, a poll would end at the first line of the log.
            (0..64).map_while(|_| consumer.poll(Duration::from_millis(20))).for_each(drop)
        })
    }

    /// Waits until it can read all that `ahead` can now. A commit reaches each partition a moment after it returns.
    pub fn extents_level_with(&self, ahead: &Self, topic: &str) -> Result<Vec<Range<i64>>, Fault> {
        let written = ahead.extents(topic)?;
        self.link.wait_for(&format!("an open transaction on topic {topic}"), || {
            let extents = self.extents(topic)?;
            Ok(extents.iter().zip(&written).all(|(extent, written)| extent.end >= written.end).then_some(extents))
        })
    }

    /// Visits the records at `offsets`, in order.
    pub fn scan(
        &self,
        topic: &str,
        partition: usize,
        offsets: Range<i64>,
        mut visit: impl FnMut(Stored) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        if offsets.is_empty() {
            return Ok(());
        }
        let (consumer, action) = (self.consumer(), format!("Read topic {topic}"));
        let failed = |error| self.link.failed(&action, &error);
        let mut assignment = TopicPartitionList::new();
        assignment.add_partition_offset(topic, partition as i32, Offset::Offset(offsets.start)).map_err(failed)?;
        consumer.assign(&assignment).map_err(failed)?;
        let mut silent_since = None;
        loop {
            self.link.trip.check()?;
            match consumer.poll(Duration::from_millis(100)) {
                Some(Ok(message)) if message.offset() < offsets.end => {
                    silent_since = None;
                    let header = message.headers().and_then(|all| all.iter().find(|header| header.key == HEADER));
                    let stamp = header.and_then(|header| Stamp::parse(header.value?));
                    visit(Stored { key: message.key(), value: message.payload(), stamp })?;
                }
                Some(Ok(_) | Err(KafkaError::PartitionEOF(_))) => return consumer.unassign().map_err(failed),
                Some(Err(error @ KafkaError::MessageConsumption(Code::TopicAuthorizationFailed))) => {
                    return Err(failed(error));
                }
                _ if silent_since.get_or_insert_with(Instant::now).elapsed() > LONGEST_SILENCE => {
                    return Err(self.link.fault(&action, Code::OperationTimedOut));
                }
                _ => {}
            }
        }
    }
}

impl Drop for Reader {
    /// Closing a consumer takes a tenth of a second or more, which nobody has to wait for.
    fn drop(&mut self) {
        let consumer = self.consumer.take();
        thread::spawn(move || drop(consumer));
    }
}

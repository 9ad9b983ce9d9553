//! The few librdkafka calls that the crate's producer wraps at too high a price: it looks the topic up by name for
//! each record, and it polls for the whole timeout even when the reports have come.

use std::{
    cell::Cell,
    ffi::{CStr, CString},
    ptr::{self, NonNull},
    time::Duration,
};

use rdkafka::{
    bindings::{self as c, rd_kafka_vtype_t as Field},
    client::Client,
    error::RDKafkaErrorCode as Code,
    producer::{BaseProducer, Producer},
};

use super::Link;

/// About what librdkafka allocates for a record beside its key and value.
const RECORD_OVERHEAD: usize = 400;

pub struct Native {
    producer: BaseProducer<Link>,
    queue: NonNull<c::rd_kafka_queue_t>,
    topics: Vec<NonNull<c::rd_kafka_topic_t>>,
    in_flight: Cell<usize>,
    failure: Cell<Option<(Code, String)>>,
}

/// One of a [`Native`]'s topics.
#[derive(Clone, Copy)]
pub struct Handle(usize);

pub struct Outgoing<'a> {
    /// Unset leaves it to the key.
    pub partition: Option<i32>,
    pub key: Option<&'a [u8]>,
    pub value: Option<&'a [u8]>,
    pub timestamp_ms: i64,
}

pub struct Failure {
    pub code: Code,
    pub text: String,
    /// The same call may be made again, and carries on.
    pub retriable: bool,
}

impl Native {
    pub fn new(producer: BaseProducer<Link>) -> Self {
        // SAFETY: the client is alive, and the queue's reference is given back before the client is dropped.
        let queue = unsafe { c::rd_kafka_queue_get_main(producer.client().native_ptr()) };
        let queue = NonNull::new(queue).expect("every client has a main queue");
        Self { producer, queue, topics: Vec::new(), in_flight: Cell::new(0), failure: Cell::new(None) }
    }

    pub fn client(&self) -> &Client<Link> {
        self.producer.client()
    }

    /// The bytes that the broker has yet to acknowledge.
    pub fn in_flight(&self) -> usize {
        self.in_flight.get()
    }

    /// The code and topic of a record that was not delivered.
    pub fn take_failure(&self) -> Option<(Code, String)> {
        self.failure.take()
    }

    pub fn topic(&mut self, name: &str) -> Option<Handle> {
        let name = CString::new(name).ok()?;
        // SAFETY: both pointers are valid for the call, and the topic is destroyed before the client.
        let topic = unsafe { c::rd_kafka_topic_new(self.client().native_ptr(), name.as_ptr(), ptr::null_mut()) };
        self.topics.push(NonNull::new(topic)?);
        Some(Handle(self.topics.len() - 1))
    }

    #[inline]
    pub fn produce<'a>(
        &self,
        topic: Handle,
        record: &Outgoing,
        headers: impl Iterator<Item = (&'a str, Option<&'a [u8]>)>,
    ) -> Result<(), Code> {
        let raw = |bytes: Option<&[u8]>| bytes.map_or((ptr::null(), 0), |bytes| (bytes.as_ptr(), bytes.len()));
        let ((key, key_length), (value, value_length)) = (raw(record.key), raw(record.value));
        // SAFETY: each field is followed by arguments of the types that rdkafka.h gives it. Every slice is copied
        // during the call. The headers pass to the record on success and are destroyed here otherwise.
        let outcome = unsafe {
            let list = c::rd_kafka_headers_new(1);
            for (name, value) in headers {
                let (value, length) = raw(value);
                c::rd_kafka_header_add(list, name.as_ptr().cast(), name.len() as isize, value.cast(), length as isize);
            }
            #[rustfmt::skip]
            let outcome = c::rd_kafka_producev(
                self.client().native_ptr(),
                Field::RD_KAFKA_VTYPE_RKT, self.topics[topic.0].as_ptr(),
                Field::RD_KAFKA_VTYPE_PARTITION, record.partition.unwrap_or(-1),
                Field::RD_KAFKA_VTYPE_MSGFLAGS, c::RD_KAFKA_MSG_F_COPY,
                Field::RD_KAFKA_VTYPE_KEY, key, key_length,
                Field::RD_KAFKA_VTYPE_VALUE, value, value_length,
                Field::RD_KAFKA_VTYPE_TIMESTAMP, record.timestamp_ms,
                Field::RD_KAFKA_VTYPE_HEADERS, list,
                Field::RD_KAFKA_VTYPE_END,
            );
            if Code::from(outcome) != Code::NoError {
                c::rd_kafka_headers_destroy(list);
            }
            Code::from(outcome)
        };
        if outcome != Code::NoError {
            return Err(outcome);
        }
        self.in_flight.set(self.in_flight.get() + key_length + value_length + RECORD_OVERHEAD);
        Ok(())
    }

    /// Waits up to `timeout` for an event, then serves all that have come.
    pub fn poll(&self, mut timeout: Duration) {
        // SAFETY: the queue is alive. An event's records and text are read only until the event is destroyed.
        unsafe {
            while let Some(event) =
                NonNull::new(c::rd_kafka_queue_poll(self.queue.as_ptr(), timeout.as_millis() as i32))
            {
                let event = event.as_ptr();
                match c::rd_kafka_event_type(event) {
                    c::RD_KAFKA_EVENT_DR => {
                        while let Some(record) = c::rd_kafka_event_message_next(event).as_ref() {
                            self.in_flight.set(self.in_flight.get() - record.key_len - record.len - RECORD_OVERHEAD);
                            if Code::from(record.err) != Code::NoError {
                                let first = self.failure.take();
                                let this = || (record.err.into(), text(c::rd_kafka_topic_name(record.rkt)));
                                self.failure.set(Some(first.unwrap_or_else(this)));
                            }
                        }
                    }
                    c::RD_KAFKA_EVENT_ERROR => {
                        let cause = text(c::rd_kafka_event_error_string(event));
                        self.client().context().note(c::rd_kafka_event_error(event).into(), &cause);
                    }
                    _ => {}
                }
                c::rd_kafka_event_destroy(event);
                timeout = Duration::ZERO;
            }
        }
    }

    /// Lets partial batches go for `time`, and takes that long: it cannot see the reports that `poll` serves.
    pub fn flush(&self, time: Duration) {
        // SAFETY: the client is alive.
        unsafe { c::rd_kafka_flush(self.client().native_ptr(), time.as_millis() as i32) };
    }

    pub fn init_transactions(&self, timeout: Duration) -> Result<(), Failure> {
        // SAFETY: the client is alive, and the call returns an error that is ours, or null.
        unsafe { outcome(c::rd_kafka_init_transactions(self.client().native_ptr(), timeout.as_millis() as i32)) }
    }

    pub fn begin_transaction(&self) -> Result<(), Failure> {
        // SAFETY: as in `init_transactions`.
        unsafe { outcome(c::rd_kafka_begin_transaction(self.client().native_ptr())) }
    }

    /// Nothing may be in flight.
    pub fn commit_transaction(&self, timeout: Duration) -> Result<(), Failure> {
        // SAFETY: as in `init_transactions`.
        unsafe { outcome(c::rd_kafka_commit_transaction(self.client().native_ptr(), timeout.as_millis() as i32)) }
    }

    /// Nothing may be in flight.
    pub fn abort_transaction(&self, timeout: Duration) -> Result<(), Failure> {
        // SAFETY: as in `init_transactions`.
        unsafe { outcome(c::rd_kafka_abort_transaction(self.client().native_ptr(), timeout.as_millis() as i32)) }
    }
}

impl Drop for Native {
    fn drop(&mut self) {
        // SAFETY: each of these references is given back once, while the client is still alive.
        unsafe {
            self.topics.iter().for_each(|topic| c::rd_kafka_topic_destroy(topic.as_ptr()));
            c::rd_kafka_queue_destroy(self.queue.as_ptr());
        }
    }
}

/// # Safety
/// `error` is null, or an error that the caller owns and does not use again.
unsafe fn outcome(error: *mut c::rd_kafka_error_t) -> Result<(), Failure> {
    if error.is_null() {
        return Ok(());
    }
    // SAFETY: the error is valid until it is destroyed, last.
    unsafe {
        let failure = Failure {
            code: c::rd_kafka_error_code(error).into(),
            text: text(c::rd_kafka_error_string(error)),
            retriable: c::rd_kafka_error_is_retriable(error) != 0,
        };
        c::rd_kafka_error_destroy(error);
        Err(failure)
    }
}

/// # Safety
/// `pointer` is a valid C string.
unsafe fn text(pointer: *const std::ffi::c_char) -> String {
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into_owned()
}

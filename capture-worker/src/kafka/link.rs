use std::{
    sync::{Arc, Mutex, PoisonError},
    thread,
    time::{Duration, Instant},
};

use rdkafka::{
    ClientContext,
    config::RDKafkaLogLevel,
    consumer::ConsumerContext,
    error::{KafkaError, RDKafkaErrorCode as Code},
    producer::{DeliveryResult, ProducerContext},
};
use tailrace_spec::runtime::{Reason, WorkerConfig};

use crate::fault::{Fault, Trip};

/// How long one request may take.
pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(5);
/// Longer than a transaction can stay open.
const LONGEST_WAIT: Duration = Duration::from_secs(90);

/// What a session's Kafka clients share. It keeps their last connection error, since a call that fails for want of
/// a connection only says that it timed out.
#[derive(Clone)]
pub struct Link {
    pub config: Arc<WorkerConfig>,
    pub trip: Trip,
    trouble: Arc<Mutex<Option<(Code, String)>>>,
}

impl Link {
    pub fn new(config: Arc<WorkerConfig>, trip: Trip) -> Self {
        Self { config, trip, trouble: Arc::default() }
    }

    pub(super) fn note(&self, code: Code, text: &str) {
        // Summaries would hide the error that caused them, and the group is not ours to use.
        if !matches!(code, Code::AllBrokersDown | Code::GroupAuthorizationFailed | Code::PartitionEOF) {
            tracing::debug!("Kafka: {text}");
            // Under TLS 1.3 a refused client certificate shows only at the first read, as a broken connection.
            let code = if text.contains("SSL alert") { Code::SSL } else { code };
            *self.trouble.lock().unwrap_or_else(PoisonError::into_inner) = Some((code, essence(text)));
        }
    }

    /// Forgets the last connection error, after something went through.
    pub(super) fn recovered(&self) {
        *self.trouble.lock().unwrap_or_else(PoisonError::into_inner) = None;
    }

    pub(super) fn failed(&self, action: &str, error: &KafkaError) -> Fault {
        match error {
            KafkaError::ClientConfig(_, cause, ..) | KafkaError::ClientCreation(cause) => Fault::halt(
                Reason::SinkRefused,
                format!("The Kafka client refuses its settings: {cause}. Correct spec.sink.kafka or its Secrets."),
            ),
            other => self.fault(action, other.rdkafka_error_code().unwrap_or(Code::Fail)),
        }
    }

    /// `action` completes "Kafka does not let the worker ...".
    pub(super) fn fault(&self, action: &str, code: Code) -> Fault {
        let vague = matches!(
            code,
            Code::OperationTimedOut | Code::BrokerTransportFailure | Code::MessageTimedOut | Code::Fatal | Code::State
        );
        let trouble = self.trouble.lock().unwrap_or_else(PoisonError::into_inner).clone().filter(|_| vague);
        let (code, cause) = trouble.unwrap_or_else(|| (code, code.to_string()));
        let id = &self.config.transactional_id;
        let remedy = match code {
            Code::Authentication | Code::SaslAuthenticationFailed | Code::UnsupportedSASLMechanism => {
                "Check spec.sink.kafka.sasl and its Secret".into()
            }
            Code::SSL => "Check spec.sink.kafka.tls against the brokers' certificates".into(),
            Code::TransactionalIdAuthorizationFailed => format!("Grant the ACL Write on TransactionalId {id}"),
            Code::TopicAuthorizationFailed | Code::ClusterAuthorizationFailed => {
                "Grant that ACL; `tailrace plan` lists all that the pipeline needs".into()
            }
            Code::InvalidReplicationFactor | Code::InvalidPartitions | Code::InvalidConfig | Code::PolicyViolation => {
                "Correct spec.sink.kafka.topics".into()
            }
            Code::InvalidRecord => "If the table has no key, its topic must not be compacted".into(),
            Code::InvalidTopic => "Correct the topic's name, which may clash with another in . and _".into(),
            Code::UnsupportedFeature => "For brokers without transactions, set delivery: AtLeastOnce".into(),
            _ => {
                let servers = self.config.kafka.bootstrap_servers.join(",");
                return Fault::retry(
                    Reason::SinkUnavailable,
                    format!(
                        "Kafka at {servers} is unavailable, so the worker cannot {action} ({cause}). Restore Kafka, or \
                         check spec.sink.kafka; the slot keeps the changes meanwhile."
                    ),
                );
            }
        };
        Fault::retry(Reason::SinkRefused, format!("Kafka does not let the worker {action} ({cause}). {remedy}."))
    }

    /// Repeats `look` until it finds something.
    pub fn wait_for<T>(&self, what: &str, mut look: impl FnMut() -> Result<Option<T>, Fault>) -> Result<T, Fault> {
        let start = Instant::now();
        while start.elapsed() < LONGEST_WAIT {
            self.trip.check()?;
            match look()? {
                Some(found) => return Ok(found),
                None => thread::sleep((start.elapsed() / 4).clamp(Duration::from_millis(5), Duration::from_secs(1))),
            }
        }
        Err(self.fault(&format!("outwait {what}"), Code::OperationTimedOut))
    }
}

/// Drops the thread's name and the timings, which would make each report of one fault differ.
fn essence(text: &str) -> String {
    let text = text.split_once("]: ").filter(|_| text.starts_with('[')).map_or(text, |(_, rest)| rest);
    let text = text.split_once(": ").filter(|(broker, _)| broker.contains('/')).map_or(text, |(_, rest)| rest);
    text.split(" (after ").next().unwrap_or(text).into()
}

impl ClientContext for Link {
    fn log(&self, _: RDKafkaLogLevel, facility: &str, message: &str) {
        tracing::debug!(facility, "Kafka: {message}");
    }

    fn error(&self, error: KafkaError, reason: &str) {
        self.note(error.rdkafka_error_code().unwrap_or(Code::Fail), reason);
    }
}

impl ConsumerContext for Link {}

impl ProducerContext for Link {
    type DeliveryOpaque = ();

    /// Reached only while a producer is dropped: the writer reads its reports itself.
    fn delivery(&self, _: &DeliveryResult<'_>, (): ()) {}
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_fault_reads_the_same_each_time() {
        let text = "[thrd:k:9092/bootstrap]: k:9092/bootstrap: Connect to ipv4#k:9092 failed: Connection refused \
                    (after 3ms in state CONNECT, 4 identical error(s) suppressed)";
        assert_eq!(essence(text), "Connect to ipv4#k:9092 failed: Connection refused");
    }
}

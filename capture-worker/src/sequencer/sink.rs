//! Where records go: to Kafka, or to standard output for a preview.

use std::io::{self, BufWriter, Stdout, Write};

use serde_json::{Map, Value, json};
use tailrace_events::Records;
use tokio_util::sync::CancellationToken;

use crate::{kafka::Writer, position::Stamp};

pub enum Sink {
    Kafka(Box<Writer>),
    Print(Printer),
}

impl Sink {
    pub fn kafka(&self) -> Option<&Writer> {
        match self {
            Self::Kafka(writer) => Some(writer),
            Self::Print(_) => None,
        }
    }
}

/// Prints a JSON line for each record, and asks for a stop once it has printed enough or nobody reads any more.
pub struct Printer {
    output: BufWriter<Stdout>,
    left: u64,
    stop: CancellationToken,
}

impl Printer {
    pub fn new(limit: Option<u64>, stop: CancellationToken) -> Self {
        Self { output: BufWriter::new(io::stdout()), left: limit.unwrap_or(u64::MAX), stop }
    }

    pub fn print(&mut self, records: &Records, mut stamp: Stamp) {
        let text = |bytes: &[u8]| Value::from(String::from_utf8_lossy(bytes));
        let parsed = |bytes: &[u8]| serde_json::from_slice(bytes).unwrap_or_else(|_| text(bytes));
        for (index, record) in records.iter().enumerate().take(self.left.try_into().unwrap_or(usize::MAX)) {
            let position = (crate::position::HEADER, Some(stamp.for_record(index)));
            let headers = record.headers().chain([position]).map(|(name, value)| (name.into(), value.map(text).into()));
            let (key, value) = (record.key.map(parsed), record.value.map(parsed));
            let line = json!({"topic": record.topic, "key": key, "value": value, "headers": Map::from_iter(headers)});
            self.left = if writeln!(self.output, "{line}").is_ok() { self.left.saturating_sub(1) } else { 0 };
        }
        if self.left == 0 {
            self.stop.cancel();
        }
    }

    pub fn flush(&mut self) {
        if self.output.flush().is_err() {
            self.stop.cancel();
        }
    }
}

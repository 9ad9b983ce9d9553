use std::time::Duration;

use jiff::Timestamp;
use tailrace_spec::{Alerts, SlotHeartbeat, Wal, annotations::CapRaise};

/// The limits on one slot, with defaults filled in. Sizes are in bytes, and no cap means `Unlimited`.
#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    pub cap: Option<u64>,
    pub warn_at: u64,
    pub raise: Option<CapRaise>,
    /// Why the annotation that raises the cap cannot be read.
    pub raise_error: Option<String>,
    pub set_server_cap: bool,
    pub alerts: Alerts,
    pub heartbeat: Option<HeartbeatTable>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct HeartbeatTable {
    pub quoted_name: String,
    pub interval: Duration,
}

impl Policy {
    /// `raise` is the text of the annotation that raises the cap.
    pub fn new(wal: &Wal, alerts: &Alerts, heartbeat: Option<&SlotHeartbeat>, raise: Option<&str>) -> Self {
        let raise = raise.map(str::parse::<CapRaise>).transpose();
        Self {
            cap: wal.cap.bytes(),
            warn_at: wal.warn_at().get(),
            raise_error: raise.clone().err(),
            raise: raise.ok().flatten(),
            set_server_cap: wal.set_server_cap,
            alerts: alerts.clone(),
            heartbeat: heartbeat
                .map(|it| HeartbeatTable { quoted_name: it.table.quoted(), interval: it.interval.get() }),
        }
    }

    /// The raise, if it is in force. One that names less than the cap never is.
    pub fn raise_at(&self, now: Timestamp) -> Option<CapRaise> {
        let own = self.cap?;
        self.raise.filter(|raise| now < raise.until && raise.cap.get() > own)
    }

    pub fn cap_at(&self, now: Timestamp) -> Option<u64> {
        self.raise_at(now).map(|raise| raise.cap.get()).or(self.cap)
    }

    /// The cap or the server's limit, whichever strikes first.
    pub fn limit_at(&self, now: Timestamp, server_cap: Option<u64>) -> Option<u64> {
        self.cap_at(now).into_iter().chain(server_cap).min()
    }

    /// The server's limit, unless the cap strikes before it.
    pub fn preempting(&self, now: Timestamp, server_cap: Option<u64>) -> Option<u64> {
        server_cap.filter(|&server| self.cap_at(now).is_none_or(|cap| server <= cap))
    }

    /// `warnAt`, brought forward where the server's limit would strike without a warning.
    pub fn warning_level(&self, server_cap: Option<u64>) -> u64 {
        let sooner = server_cap.filter(|&server| self.cap.is_none_or(|cap| server <= cap));
        sooner.map_or(self.warn_at, |server| self.warn_at.min(server / 2))
    }

    #[cfg(test)]
    pub(crate) fn with_cap(bytes: u64) -> Self {
        let cap = tailrace_spec::WalCap::Limited(tailrace_spec::ByteSize(bytes));
        Self::new(&Wal::new(cap), &Alerts::default(), None, None)
    }
}

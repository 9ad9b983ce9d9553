use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{ByteSize, Interval, WalCap, rules::admission};

/// The limit on the WAL that the slot retains.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = admission::wal()))]
pub struct Wal {
    /// A size such as `50Gi`, or `Unlimited`. Past it the slot is dropped, which saves the database and is a gap in
    /// the stream. Neither outcome is a safe default, so you must choose.
    pub cap: WalCap,
    /// The size from which a warning is given, such as `25Gi`. Unset means half the cap, or 10Gi when that is
    /// `Unlimited`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warn_at: Option<ByteSize>,
    /// Also sets the server's `max_slot_wal_keep_size`, as a backstop above every declared cap. It applies to every
    /// slot on the server, those of standbys too.
    #[serde(default)]
    pub set_server_cap: bool,
}

impl Wal {
    pub fn new(cap: WalCap) -> Self {
        Self { cap, warn_at: None, set_server_cap: false }
    }

    /// `warnAt`, or its default.
    pub fn warn_at(&self) -> ByteSize {
        self.warn_at.unwrap_or(self.cap.bytes().map_or(ByteSize::gib(10), |cap| ByteSize(cap / 2)))
    }
}

/// The thresholds past which conditions turn false.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = admission::alerts()))]
pub struct Alerts {
    /// `LagWithinLimit` is false when the consumer is further behind than this much WAL, such as `500Mi`.
    pub lag_bytes: ByteSize,
    /// `LagWithinLimit` is false when the consumer is further behind than this long, such as `1h30m`.
    pub lag_time: Interval,
    /// `Active` is false when the slot has had no consumer for this long, such as `90s`.
    pub inactive_for: Interval,
    /// `XminAgeWithinLimit` is false when the slot holds back vacuum by more than this many transactions.
    #[schemars(range(min = 1, max = 2_147_483_647))]
    pub xmin_age: u32,
}

impl Default for Alerts {
    fn default() -> Self {
        let five_minutes = Interval::from_secs(300);
        Self { lag_bytes: ByteSize::gib(1), lag_time: five_minutes, inactive_for: five_minutes, xmin_age: 500_000_000 }
    }
}

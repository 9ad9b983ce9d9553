/// The reasons that originate here. Provisioning and the worker bring their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    Provisioned,
    Reachable,
    SourceUnreachable,
    NotMeasured,

    Streaming,
    WorkerStarting,
    WorkerUnavailable,
    Suspended,
    Drained,
    Completed,
    SnapshotComplete,
    Snapshotting,
    SnapshotWaiting,
    HeartbeatFresh,
    HeartbeatStale,

    ConsumerConnected,
    ConsumerAway,
    NoConsumer,
    WithinLimit,
    LagTooHigh,
    HeartbeatFailed,
    XminTooOld,

    WithinCap,
    Unlimited,
    CapRaised,
    RaiseIgnored,
    CapTooSmall,
    ServerLimitFirst,
    ServerCapNotSet,
    ApproachingCap,
    CapUnenforceable,
    CapExceeded,
    SlotLost,
    SlotMissing,

    NoStandbys,
    SlotSynchronized,
    FailoverUnsupported,
    NotFailoverSlot,
    SlotNotSynchronized,
    StandbyNotAwaited,
}

impl Reason {
    /// The condition holds, but somebody should look.
    pub const ADVISORIES: [Self; 5] =
        [Self::HeartbeatFailed, Self::RaiseIgnored, Self::CapTooSmall, Self::ServerLimitFirst, Self::ServerCapNotSet];

    /// Whether this is how `text` is spelled.
    pub fn is(self, text: &str) -> bool {
        self.to_string() == text
    }
}

impl std::fmt::Display for Reason {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Debug::fmt(self, f)
    }
}

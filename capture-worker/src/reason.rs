/// The reasons of the Events that a worker asks for.
#[derive(Clone, Copy, Debug)]
pub enum Notice {
    /// A table joined the pipeline.
    TableAdded,
    /// A table that a pattern matched was dropped or renamed.
    TableRemoved,
    /// Tables are read again, on request or because their rows changed unstreamed.
    BackfillStarted,
    /// A requested read names no captured table, or its condition fails.
    BackfillRefused,
    /// Deletes were emitted for keys that a topic had and its table did not.
    VanishedKeysDeleted,
    /// A gap was answered by reading the tables again.
    GapResnapshot,
    /// A gap was accepted, and its changes are not delivered.
    GapAccepted,
    /// A drained stream goes on from an upgraded server.
    ResumedAfterUpgrade,
    /// The first record since the worker started went to the dead letters.
    DeadLettered,
}

impl Notice {
    pub fn is_warning(self) -> bool {
        matches!(self, Self::BackfillRefused | Self::GapResnapshot | Self::GapAccepted | Self::DeadLettered)
    }
}

use std::fmt;

/// Why provisioning or deletion cannot go on. `docs/runbook.md` explains each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// PostgreSQL cannot be reached, or does not answer.
    SourceUnreachable,
    /// The password, client certificate or `pg_hba.conf` refuses the login.
    AuthenticationFailed,
    /// The TLS handshake failed.
    TlsFailed,
    /// The database does not exist.
    DatabaseMissing,
    /// The server is too old for Tailrace, or for a field of the spec.
    UnsupportedVersion,
    /// The server is a standby.
    SourceIsStandby,
    /// `wal_level` is not `logical`.
    WalLevelNotLogical,
    /// `synchronous_standby_names` has a `*`, which would make commits wait for Kafka.
    AnyStandbyIsSynchronous,
    /// Every one of `max_replication_slots` is taken.
    NoFreeSlot,
    /// Every one of `max_wal_senders` is taken.
    NoFreeWalSender,
    /// A role lacks a privilege.
    MissingPrivilege,
    /// A declared table does not exist.
    TableMissing,
    /// A declared relation cannot be published: a view, or a foreign or unlogged table.
    TableUnsupported,
    /// A column of `columns` does not exist or cannot be published.
    ColumnMissing,
    /// PostgreSQL does not accept a `where`.
    InvalidRowFilter,
    /// Publishing a table as declared would make the application's UPDATE and DELETE fail.
    WouldBreakWrites,
    /// A table's key or transforms do not fit its columns.
    TableRefused,
    /// Two tables would share a topic that nobody asked them to share.
    TopicCollision,
    /// Row-level security would hide rows from the snapshot.
    RowSecurity,
    /// The object exists, Tailrace did not create it, and `adopt` is not set.
    NotOwned,
    /// The object belongs to another resource.
    OwnedByAnother,
    /// `adopt` is set, and the object does not exist.
    NothingToAdopt,
    /// An adopted or referenced publication does not publish what the spec declares.
    PublicationMismatch,
    /// A slot of this name exists, but is physical, temporary, in another database or for another plugin.
    SlotMismatch,
    /// Creating the slot waits for an open transaction.
    SlotCreationBlocked,
    /// Another session holds a lock, so Tailrace gave way and will try again.
    DatabaseBusy,
    /// PostgreSQL rejected a statement for a reason that preflight did not foresee.
    StatementFailed,
}

impl Reason {
    /// It passes by itself, so another attempt is worth making soon.
    pub fn is_waiting(self) -> bool {
        matches!(self, Self::SlotCreationBlocked | Self::DatabaseBusy)
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// The reasons that the operator itself puts in conditions and Events.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// The spec breaks a rule that the API server cannot check.
    InvalidSpec,
    /// An annotation of ours cannot be read.
    InvalidAnnotation,
    /// The worker did not carry out a request.
    RequestRefused,
    SecretMissing,
    SecretInvalid,
    /// A Kubernetes object of the name that is needed belongs to something else.
    NameTaken,
    /// Another pipeline has the slot, the checkpoint or the topics.
    PipelineConflict,
    /// The API server refused a request, or did not answer it.
    KubernetesRefused,
    /// A child or a referenced resource is not ready yet.
    Provisioning,
    /// `publicationRef` or `slotRef` names nothing.
    ReferenceMissing,
    /// A referenced resource is in another database.
    SourceMismatch,
    /// The Secret leads to another database than the one that was provisioned.
    SourceChanged,
    /// The resource has followed its Secret to another address or server.
    SourceMoved,
    /// The database took too long.
    SourceTimeout,
    /// Provisioning changed something in the database.
    Applied,
    /// It undid someone else's change.
    DriftRepaired,
    /// A check passed, with something to look at.
    Advice,
    Deleting,
    /// Deletion waits for the resource's last user.
    InUse,
    /// Deletion cannot drop what was created.
    DeletionBlocked,
    /// A slot stays in PostgreSQL with no guard.
    SlotLeftBehind,
}

impl std::fmt::Display for Reason {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Debug::fmt(self, f)
    }
}

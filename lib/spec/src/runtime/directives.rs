use serde::{Deserialize, Serialize};

/// What a running worker is asked to do. Sending the same directives again changes nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Directives {
    /// Requests that no report has listed as done yet, oldest first.
    pub requests: Vec<Request>,
    /// A report has had a `confirmed` position before, so a missing checkpoint is a gap and not a first start.
    pub checkpoint_expected: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    /// The checkpoint keeps the ids of the latest requests, so each is carried out once.
    pub id: String,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Action {
    /// Re-read tables, given as names or patterns; none means all but outboxes. `filter` is one SQL expression.
    Backfill { tables: Vec<String>, filter: Option<String> },
    /// Deliver everything, record a clean end and let go of the slot.
    Drain,
    /// Go on after a drain, or answer the gap that is open now. It is used up even if there is neither.
    Resume { gap: Option<GapAnswer> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum GapAnswer {
    Accept,
    Resnapshot,
}

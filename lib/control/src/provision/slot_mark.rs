//! Where a slot's mark is kept.
//!
//! A slot takes no comment, so its mark is the comment of an empty large object. That is the one commentable thing
//! that every role may create, it reaches standbys and survives `pg_upgrade`, and no logical stream shows it. Its OID
//! follows from the slot's name, so of two owners who claim a name at once, one fails.

use serde::Deserialize;
use tailrace_spec::SlotName;
use tokio_postgres::types::Type;

use super::mark::Mark;
use crate::{Database, Problem, Reason};

/// The place of a slot's mark, and the mark if there is one.
#[derive(Clone, Debug, Default)]
pub(super) struct SlotMark {
    pub oid: u32,
    pub mark: Option<Mark>,
}

#[derive(Deserialize)]
struct Place {
    oid: u32,
    taken: bool,
    comment: Option<String>,
}

impl SlotMark {
    pub async fn read(db: &Database, slot: &SlotName) -> Result<Self, Problem> {
        const QUERY: &str = "
            SELECT place.oid::bigint, object.oid IS NOT NULL AS taken,
                obj_description(place.oid, 'pg_largeobject') AS comment
            FROM unnest($1) WITH ORDINALITY place (oid, position) LEFT JOIN pg_largeobject_metadata object USING (oid)
            ORDER BY position";
        let places: Vec<Place> = db.select(QUERY, &[(&places(slot), Type::OID_ARRAY)]).await?;
        let marked = places.iter().find_map(|place| {
            let mark = Mark::read(place.comment.as_deref()).filter(|it| it.slot.as_deref() == Some(slot.as_str()))?;
            Some(Self { oid: place.oid, mark: Some(mark) })
        });
        let free = || places.iter().find(|place| !place.taken).map(|place| Self { oid: place.oid, mark: None });
        marked.or_else(free).ok_or_else(|| {
            let message = format!("Every OID for the mark of slot {slot} is in use. Choose another name.");
            Problem::new(Reason::SlotMismatch, message)
        })
    }

    pub fn write(&self, mark: &Mark) -> Vec<String> {
        let object = format!("LARGE OBJECT {}", self.oid);
        if self.mark.is_some() {
            return vec![mark.statement(&object)];
        }
        // Without the grant, pg_dump would fail for other roles.
        let grant = format!("GRANT SELECT ON {object} TO PUBLIC");
        vec![format!("SELECT lo_create({})", self.oid), grant, mark.statement(&object)]
    }

    pub fn erase(&self) -> String {
        format!("SELECT lo_unlink({})", self.oid)
    }
}

/// Several, since the application's own large objects may sit on some. They are in the upper half of the range, which
/// few databases reach.
fn places(slot: &SlotName) -> Vec<u32> {
    let digest = openssl::sha::sha256(slot.as_str().as_bytes());
    digest.as_chunks().0.iter().map(|bytes| u32::from_be_bytes(*bytes) | 1 << 31).collect()
}

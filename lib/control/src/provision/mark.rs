//! Ownership, recorded in comments in PostgreSQL, so that it outlives the cluster that made the object.

use serde::{Deserialize, Serialize};
use tailrace_postgres::quote;
use tailrace_spec::{Owner, runtime::Lsn};

use crate::{Problem, Reason};

const PREFIX: &str = "Managed by Tailrace: ";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Mark {
    pub owner: String,
    /// The database that a role serves, since roles belong to the whole server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub database: Option<String>,
    /// The slot that this mark stands for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slot: Option<String>,
    /// Where that slot began. Unset until its creation has ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub created_at: Option<Lsn>,
    /// That slot is in use by the owner, who did not create it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub adopted: bool,
}

impl Mark {
    pub fn of(owner: &Owner) -> Self {
        Self { owner: owner.to_string(), ..Self::default() }
    }

    pub fn read(comment: Option<&str>) -> Option<Self> {
        serde_json::from_str(comment?.strip_prefix(PREFIX)?).ok()
    }

    pub fn comment(&self) -> String {
        format!("{PREFIX}{}", serde_json::to_string(self).expect("a mark has only string keys"))
    }

    /// The statement that puts it on an object, such as `ROLE "x"`.
    pub fn statement(&self, object: &str) -> String {
        format!("COMMENT ON {object} IS {}", quote::literal(&self.comment()))
    }

    pub fn belongs_to(&self, owner: &Owner) -> bool {
        self.owner == owner.to_string()
    }

    /// The refusal for everyone else. `release` is the SQL that frees the object.
    pub fn taken(&self, what: &str, release: &str) -> Problem {
        let place = self.database.as_ref().map(|database| format!(" in database {database}")).unwrap_or_default();
        let message = format!(
            "{what} belongs to {}{place}. Choose another name. If that resource is gone for good, release it: {release};",
            self.owner
        );
        Problem::new(Reason::OwnedByAnother, message)
    }
}

pub(crate) fn is_marked(comment: Option<&str>) -> bool {
    Mark::read(comment).is_some()
}

pub(super) fn not_owned(what: &str) -> Problem {
    let message =
        format!("{what} exists, and Tailrace did not create it. Set adopt: true to use it, or choose another name.");
    Problem::new(Reason::NotOwned, message)
}

pub(super) fn nothing_to_adopt(what: &str) -> Problem {
    let message =
        format!("{what} does not exist, so it cannot be adopted. Correct its name, create it, or remove `adopt`.");
    Problem::new(Reason::NothingToAdopt, message)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_mark_reads_back_and_belongs_to_its_owner_alone(cluster in ".*", name in "[a-z.-]+", other in "[a-z.-]+") {
            let owner = Owner::new(&cluster, "shop", &name);
            let mark = Mark::read(Some(&Mark::of(&owner).comment())).unwrap();
            prop_assert!(mark.belongs_to(&owner));
            prop_assert_eq!(mark.belongs_to(&Owner::new(&cluster, "shop", &other)), name == other);
            prop_assert!(!is_marked(Some(&cluster)));
        }
    }
}

//! Finds the columns that were renamed since a relation was decoded. A relation has no column numbers, but its columns
//! keep their order, and new ones come last.

use std::collections::{HashMap, HashSet};

use tailrace_events::pgoutput::Relation;

/// A row of `pg_attribute`.
pub struct Attribute<'a> {
    pub name: &'a str,
    pub dropped: bool,
    pub generated: bool,
}

/// The relation's name for each renamed column, by its name now. `attributes` are in order.
pub fn earlier_names<'a>(relation: &'a Relation, attributes: &[Attribute<'a>]) -> HashMap<&'a str, &'a str> {
    let current: HashSet<_> = attributes.iter().map(|attribute| attribute.name).collect();
    let places: HashMap<_, _> = relation.columns.iter().map(|column| column.name.as_str()).zip(0..).collect();
    let mut renamed = HashMap::new();
    // The place in the relation that the next attribute would have. After a dropped one, that cannot be told.
    let mut next = Some(0);
    for attribute in attributes {
        match places.get(attribute.name) {
            Some(place) => next = Some(place + 1),
            None if attribute.dropped => next = None,
            None if attribute.generated => {}
            None => {
                let column = next.and_then(|place| relation.columns.get(place));
                if let Some(column) = column.filter(|column| !current.contains(column.name.as_str())) {
                    renamed.insert(attribute.name, column.name.as_str());
                    next = next.map(|place| place + 1);
                }
            }
        }
    }
    renamed
}

#[cfg(test)]
mod tests {
    use tailrace_events::pgoutput::Column;
    use tailrace_spec::TableName;

    use super::*;

    #[test]
    fn a_new_name_in_an_old_place_is_a_rename() {
        // The relation's columns, the catalog's (`-` is dropped, `g` is generated), and the renames.
        for (then, now, expected) in [
            ("a b", "a b", ""),
            ("a b", "x b", "x=a"),
            ("a b", "x y z", "x=a y=b"),
            ("a b", "a g y", "y=b"),
            ("a b", "a - y", ""),
            ("a b c", "- b z", "z=c"),
            ("a b", "a b c", ""),
        ] {
            let column = |name: &str| Column { name: name.into(), type_oid: 23, type_modifier: -1, in_identity: true };
            let columns = then.split(' ').map(column).collect();
            let relation = Relation { oid: 1, name: TableName::new("public", "t"), identity: b'f', columns };
            let attributes =
                now.split(' ').map(|name| Attribute { name, dropped: name == "-", generated: name == "g" });
            let renamed = earlier_names(&relation, &attributes.collect::<Vec<_>>());
            let mut renamed: Vec<_> = renamed.iter().map(|(now, then)| format!("{now}={then}")).collect();
            renamed.sort();
            assert_eq!(renamed.join(" "), expected, "{now}");
        }
    }
}

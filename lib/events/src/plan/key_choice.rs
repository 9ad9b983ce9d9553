//! Which columns make a record's key. They must be unique, and PostgreSQL must send them with every update and delete.

use tailrace_spec::Table;

use crate::pgoutput::Relation;

/// A table's unique indexes as the catalog has them now, each as its columns in order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Keys {
    pub primary: Vec<String>,
    pub primary_deferrable: bool,
    /// The other valid, immediate and whole indexes on plain NOT NULL columns, oldest first.
    pub unique: Vec<Vec<String>>,
}

/// Indexes into the relation's columns; none for a table without a key.
///
/// The catalog may have moved on since the relation was decoded, so the relation's own identity wins. Under `REPLICA
/// IDENTITY FULL` it has none, and `known_key`, the key as last recorded, serves when `keys` is unset or does not fit.
pub fn choose_key(
    table: &Table,
    relation: &Relation,
    keys: Option<&Keys>,
    known_key: &[String],
) -> Result<Vec<usize>, String> {
    let name = &relation.name;
    let find = |names: &[String]| -> Option<Vec<usize>> {
        names.iter().map(|name| relation.column_index(name)).collect::<Option<Vec<_>>>().filter(|key| !key.is_empty())
    };
    let identity: Vec<usize> = (0..relation.columns.len()).filter(|&at| relation.columns[at].in_identity).collect();
    // Without an identity only inserts are published, and those have every column.
    let inside = |key: &[usize]| identity.is_empty() || key.iter().all(|column| identity.contains(column));
    let primary = keys.and_then(|keys| find(&keys.primary));
    let deferrable = keys.is_some_and(|keys| keys.primary_deferrable);
    let mut unique: Vec<Vec<usize>> = primary.iter().filter(|_| !deferrable).cloned().collect();
    unique.extend(keys.iter().flat_map(|keys| &keys.unique).filter_map(|key| find(key)));
    let own_identity = matches!(relation.identity, b'd' | b'i') && !identity.is_empty();

    if !table.key.is_empty() {
        let key = find(&table.key).ok_or_else(|| {
            format!("Table {name} does not have or does not publish every column of `key`. Change `key` to match it.")
        })?;
        let covers = |unique: &Vec<usize>| unique.iter().all(|column| key.contains(column));
        return if !inside(&key) {
            Err(format!(
                "The `key` of table {name} is not inside its replica identity, so deletes would lack it. Set \
                 `replicaIdentity: Full`, or use the identity's columns."
            ))
        } else if keys.is_some() && !unique.iter().any(covers) && !(own_identity && covers(&identity)) {
            Err(format!(
                "The `key` of table {name} is not known to be unique, so rows could overwrite each other. Include the \
                 primary key's columns, or create a unique index on it, with every column NOT NULL."
            ))
        } else {
            Ok(key)
        };
    }
    if own_identity {
        match primary {
            Some(primary) if relation.identity == b'i' && !inside(&primary) => {
                let columns: Vec<_> = identity.iter().map(|&at| relation.columns[at].name.as_str()).collect();
                return Err(format!(
                    "The replica identity of table {name} is an index without its primary key, so deletes would lack \
                     the key. Set `key: [{}]` or `replicaIdentity: Full`.",
                    columns.join(", ")
                ));
            }
            Some(primary) if relation.identity == b'i' && !deferrable => return Ok(primary),
            _ => {}
        }
        let mut orders = unique.into_iter().chain(find(known_key));
        return Ok(orders.find(|key| key.len() == identity.len() && inside(key)).unwrap_or(identity));
    }
    if primary.is_some() && deferrable && !identity.is_empty() {
        return Err(format!(
            "The primary key of table {name} is deferrable, so two rows can hold one key during a transaction and an \
             event could delete a live row. Make it NOT DEFERRABLE, or set `key` to columns with another unique index."
        ));
    }
    let outdated = keys.is_none_or(|keys| !keys.primary.is_empty());
    let recorded = || find(known_key).filter(|_| outdated);
    Ok(primary.or_else(recorded).or_else(|| unique.into_iter().next()).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tests::relation;

    fn names(list: &str) -> Vec<String> {
        list.chars().map(String::from).collect()
    }

    fn keys(primary: &str, unique: &str) -> Option<Keys> {
        Some(Keys { primary: names(primary), primary_deferrable: false, unique: vec![names(unique)] })
    }

    #[test]
    fn the_key_is_unique_and_inside_the_identity() {
        let deferrable = keys("a", "b").map(|keys| Keys { primary_deferrable: true, ..keys });
        // Identity, its columns, the catalog, the recorded key, `key`, and the outcome.
        for (identity, marked, keys, known, custom, expected) in [
            (b'd', "ac", keys("ca", ""), "", "", Ok("ca")),
            (b'd', "a", keys("b", ""), "", "", Ok("a")),
            (b'd', "ac", None, "ca", "", Ok("ca")),
            (b'd', "", keys("", "b"), "", "", Ok("b")),
            (b'd', "", keys("", ""), "", "", Ok("")),
            (b'i', "b", keys("", "b"), "", "", Ok("b")),
            (b'i', "ab", keys("a", "ab"), "", "", Ok("a")),
            (b'i', "b", keys("a", "b"), "", "", Err("key: [b]")),
            (b'i', "b", keys("a", "b"), "", "b", Ok("b")),
            (b'f', "abc", keys("a", ""), "b", "", Ok("a")),
            (b'f', "abc", keys("z", ""), "b", "", Ok("b")),
            (b'f', "abc", None, "b", "", Ok("b")),
            (b'f', "abc", keys("", ""), "b", "", Ok("")),
            (b'f', "abc", deferrable.clone(), "", "", Err("deferrable")),
            (b'f', "abc", deferrable, "", "b", Ok("b")),
            (b'f', "abc", keys("a", ""), "", "ca", Ok("ca")),
            (b'f', "abc", keys("a", ""), "", "c", Err("unique")),
            (b'd', "a", keys("a", ""), "", "ca", Err("replica identity")),
            (b'd', "a", keys("a", ""), "", "z", Err("every column")),
        ] {
            let mut relation = Relation { identity, ..relation(&[("a", 23), ("b", 23), ("c", 23)]) };
            relation.columns.iter_mut().for_each(|column| column.in_identity = marked.contains(&column.name));
            let chosen =
                choose_key(&Table { key: names(custom), ..Table::default() }, &relation, keys.as_ref(), &names(known));
            match (chosen, expected) {
                (Ok(key), Ok(expected)) => {
                    assert_eq!(key.iter().map(|&at| relation.columns[at].name.as_str()).collect::<String>(), expected);
                }
                (Err(message), Err(expected)) => assert!(message.contains(expected), "{message}"),
                other => panic!("{} {marked} {keys:?}: {other:?}", char::from(identity)),
            }
        }
    }
}

//! Hashes a row while it is parsed, so that rows can be compared however their JSON is spelled.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};

/// The hash of each field's name and of its value, sorted, without the null fields.
pub type RowDigest = Vec<(u32, u64)>;

pub(super) struct Digested(pub RowDigest);

struct Hashed(u64);

const NULL: u64 = 0;

impl<'de> Deserialize<'de> for Digested {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::with_capacity(16)))
    }
}

impl<'de> Visitor<'de> for Digested {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a row")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut fields: A) -> Result<Self, A::Error> {
        while let Some((Hashed(name), Hashed(value))) = fields.next_entry()? {
            self.0.extend((value != NULL).then_some((name as u32, value)));
        }
        self.0.sort_unstable();
        Ok(self)
    }
}

impl<'de> Deserialize<'de> for Hashed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Hasher).map(Self)
    }
}

struct Hasher;

impl<'de> Visitor<'de> for Hasher {
    type Value = u64;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<u64, E> {
        Ok(NULL)
    }

    fn visit_bool<E>(self, value: bool) -> Result<u64, E> {
        Ok(hash(b'b', &[value.into()]))
    }

    fn visit_i64<E>(self, value: i64) -> Result<u64, E> {
        Ok(hash(b'i', &i128::from(value).to_le_bytes()))
    }

    fn visit_u64<E>(self, value: u64) -> Result<u64, E> {
        Ok(hash(b'i', &i128::from(value).to_le_bytes()))
    }

    fn visit_f64<E>(self, value: f64) -> Result<u64, E> {
        Ok(hash(b'f', &value.to_le_bytes()))
    }

    fn visit_str<E>(self, text: &str) -> Result<u64, E> {
        Ok(hash_text(text))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut members: A) -> Result<u64, A::Error> {
        let mut all = 1;
        while let Some(Hashed(member)) = members.next_element()? {
            all = pair(all, member);
        }
        Ok(all)
    }

    /// The order of an object's fields does not count.
    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<u64, A::Error> {
        let mut all = 2_u64;
        while let Some((Hashed(name), Hashed(value))) = fields.next_entry()? {
            all = all.wrapping_add(pair(name, value));
        }
        Ok(all)
    }
}

pub(super) fn hash_name(name: &str) -> u32 {
    hash_text(name) as u32
}

pub(super) fn hash_text(text: &str) -> u64 {
    hash(b's', text.as_bytes())
}

fn pair(first: u64, second: u64) -> u64 {
    hash(b'p', [first.to_le_bytes(), second.to_le_bytes()].as_flattened())
}

/// FNV-1a, with the high bits folded down.
fn hash(tag: u8, bytes: &[u8]) -> u64 {
    let step = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
    let hash = bytes.iter().fold(step(0xcbf2_9ce4_8422_2325, &tag), step);
    hash ^ hash >> 32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_values_count() {
        let digest = |json: &str| serde_json::from_str::<Digested>(json).unwrap().0;
        let row = digest(r#"{"a":"é","b":{"x":-1,"y":[1,2.5]}}"#);
        assert_eq!(row, digest(r#"{"b": {"y": [1, 25e-1], "x": -1}, "c": null, "a": "\u00e9"}"#));
        assert_ne!(row, digest(r#"{"a":"é","b":{"x":-1,"y":[2.5,1]}}"#));
        assert_ne!(digest(r#"{"a":1}"#), digest(r#"{"a":"1"}"#));
    }
}

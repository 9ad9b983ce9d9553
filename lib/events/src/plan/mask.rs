//! Masks, which work on PostgreSQL's text of a value and give a string.

use std::fmt;

use openssl::sha::{Sha256, sha256};
use tailrace_spec::HashMask;

use super::Settings;
use crate::wire::push_hex;

#[derive(Clone)]
pub(crate) enum Mask {
    Replace(String),
    Truncate(usize),
    /// HMAC-SHA-256, as the inner and outer states once they have taken the key.
    Hash(Box<[Sha256; 2]>),
}

impl fmt::Debug for Mask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Mask")
    }
}

pub(super) fn salt_name(hash: &HashMask) -> String {
    format!("{}/{}", hash.secret_key_ref.name, hash.secret_key_ref.key)
}

impl Mask {
    pub fn new(mask: &tailrace_spec::Mask, settings: &Settings) -> Result<Self, String> {
        match (&mask.replace, &mask.hash, mask.truncate) {
            (Some(text), None, None) => Ok(Self::Replace(text.clone())),
            (None, None, Some(length)) => Ok(Self::Truncate(length as usize)),
            (None, Some(hash), None) => match settings.salts.get(&salt_name(hash)).map(|salt| salt.expose()) {
                None | Some("") => {
                    Err(format!("the Secret key {} of a hash mask is missing or empty. Set it.", salt_name(hash)))
                }
                Some(salt) => Ok(Self::hmac(salt.as_bytes())),
            },
            _ => Err("a mask needs exactly one of `replace`, `hash` and `truncate`.".to_owned()),
        }
    }

    /// How Debezium marks such a field in its schema.
    pub fn parameter(&self) -> (&'static str, String) {
        match self {
            Self::Truncate(length) => ("truncateLength", length.to_string()),
            Self::Replace(_) | Self::Hash(_) => ("masked", "true".into()),
        }
    }

    /// OpenSSL's own HMAC allocates for every value.
    fn hmac(key: &[u8]) -> Self {
        let mut block = if key.len() > 64 { sha256(key).to_vec() } else { key.to_vec() };
        block.resize(64, 0);
        Self::Hash(Box::new([0x36, 0x5c].map(|pad| {
            let mut state = Sha256::new();
            state.update(&block.iter().map(|byte| byte ^ pad).collect::<Vec<_>>());
            state
        })))
    }

    pub fn apply<'a>(&'a self, text: &'a [u8], scratch: &'a mut Vec<u8>) -> &'a [u8] {
        match self {
            Self::Replace(replacement) => replacement.as_bytes(),
            Self::Truncate(length) => {
                let mut starts = text.iter().enumerate().filter(|(_, byte)| *byte & 0xc0 != 0x80);
                &text[..starts.nth(*length).map_or(text.len(), |(at, _)| at)]
            }
            Self::Hash(states) => {
                let [mut inner, mut outer] = (**states).clone();
                inner.update(text);
                outer.update(&inner.finish());
                scratch.clear();
                push_hex(scratch, &outer.finish());
                scratch
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use openssl::{hash::MessageDigest, pkey::PKey, sign::Signer};

    use super::*;

    #[test]
    fn a_hash_is_hmac_sha_256() {
        for key in [&b"short"[..], &[7; 64], &[7; 65]] {
            let mut expected = Vec::new();
            let mut signer = Signer::new(MessageDigest::sha256(), &PKey::hmac(key).unwrap()).unwrap();
            push_hex(&mut expected, &signer.sign_oneshot_to_vec(b"value").unwrap());
            assert_eq!(Mask::hmac(key).apply(b"value", &mut Vec::new()), expected);
        }
    }

    #[test]
    fn truncation_counts_characters() {
        for (length, expected) in [(0, ""), (2, "żó"), (9, "żół😀")] {
            assert_eq!(Mask::Truncate(length).apply("żół😀".as_bytes(), &mut Vec::new()), expected.as_bytes());
        }
    }
}

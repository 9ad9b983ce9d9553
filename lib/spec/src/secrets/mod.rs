//! From the Secrets that a spec names to the logins and certificates in them. No error quotes a Secret's value.

mod postgres;
#[cfg(test)]
mod tests;
mod uri;
mod worker;

use std::{collections::BTreeMap, fmt};

pub use worker::Provisioned;

use crate::{
    ClientTls, LocalRef,
    runtime::{ClientCertificate, Secret, TlsMaterial},
};

/// The Secrets of one namespace, by name.
#[derive(Clone, Default, PartialEq)]
pub struct Secrets(BTreeMap<String, BTreeMap<String, Vec<u8>>>);

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum SecretError {
    #[error("Secret {name} does not exist. Create it, or correct the reference to it.")]
    Missing { name: String },
    #[error("Secret {name} {problem}.")]
    Invalid { name: String, problem: String },
}

impl Secrets {
    pub fn insert(&mut self, name: impl Into<String>, data: impl IntoIterator<Item = (String, Vec<u8>)>) {
        self.0.insert(name.into(), data.into_iter().collect());
    }

    pub fn contains(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    fn open<'a>(&'a self, name: &'a str) -> Result<Opened<'a>, SecretError> {
        self.0.get(name).map(|data| Opened { name, data }).ok_or_else(|| SecretError::Missing { name: name.into() })
    }

    fn tls(&self, ca: Option<&LocalRef>, client: Option<&LocalRef>) -> Result<TlsMaterial, SecretError> {
        Ok(TlsMaterial {
            ca: ca.map(|ca| self.open(&ca.name)?.authorities()).transpose()?,
            client: client.map(|client| self.open(&client.name)?.client_certificate()).transpose()?,
        })
    }

    fn client_tls(&self, tls: &ClientTls) -> Result<TlsMaterial, SecretError> {
        self.tls(tls.ca_secret_ref.as_ref(), tls.client_cert_secret_ref.as_ref())
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}

#[derive(Clone, Copy)]
struct Opened<'a> {
    name: &'a str,
    data: &'a BTreeMap<String, Vec<u8>>,
}

impl<'a> Opened<'a> {
    fn invalid(self, problem: impl Into<String>) -> SecretError {
        SecretError::Invalid { name: self.name.into(), problem: problem.into() }
    }

    /// The first of these keys that has a value.
    fn get(self, keys: &[&str]) -> Result<Option<&'a str>, SecretError> {
        let found = keys.iter().find_map(|key| self.data.get_key_value(*key).filter(|(_, value)| !value.is_empty()));
        let Some((key, value)) = found else { return Ok(None) };
        match str::from_utf8(value) {
            Ok(text) if !text.contains('\0') => Ok(Some(text)),
            _ => Err(self.invalid(format!("has binary data in {key}, which must be text"))),
        }
    }

    fn require(self, keys: &[&str]) -> Result<&'a str, SecretError> {
        self.get(keys)?.ok_or_else(|| self.invalid(format!("needs the key {}", keys.join(" or "))))
    }

    fn pem(self, keys: &[&str]) -> Result<&'a str, SecretError> {
        let text = self.require(keys)?;
        let is_pem = text.contains("-----BEGIN ");
        is_pem.then_some(text).ok_or_else(|| self.invalid(format!("needs PEM text in {}", keys.join(" or "))))
    }

    /// While Strimzi replaces its authority, it keeps the old one beside the new as `ca-DATE.crt`.
    fn authorities(self) -> Result<String, SecretError> {
        let mut bundle = self.pem(&["ca.crt", "root.crt", "tls.crt"])?.to_owned();
        for key in self.data.keys().filter(|key| key.starts_with("ca-") && key.ends_with(".crt")) {
            bundle = format!("{bundle}\n{}", self.pem(&[key])?);
        }
        Ok(bundle)
    }

    fn client_certificate(self) -> Result<ClientCertificate, SecretError> {
        Ok(ClientCertificate {
            certificate: self.pem(&["tls.crt", "user.crt"])?.to_owned(),
            key: Secret::new(self.pem(&["tls.key", "user.key"])?),
        })
    }
}

//! A client for the part of Confluent's Schema Registry API that a producer needs.

use std::{
    collections::{BTreeMap, HashMap, btree_map::Entry},
    error::Error,
    time::Duration,
};

use openssl::pkey::PKey;
use reqwest::{Certificate, Client, Identity, Method, StatusCode, Url, header::CONTENT_TYPE, redirect::Policy};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::json;
use tailrace_spec::runtime::{Credentials, Reason, TlsMaterial, WorkerSecrets};

use crate::fault::Fault;

const TIMEOUT: Duration = Duration::from_secs(15);

/// Well above the schema of a table with every column that PostgreSQL allows.
const MAX_ANSWER_BYTES: usize = 8 << 20;

/// Of the registry's own explanation, which can quote both schemas whole.
const MAX_EXPLANATION_CHARACTERS: usize = 400;

pub struct SchemaRegistry {
    http: Client,
    url: Url,
    login: Option<Credentials>,
    auto_register: bool,
    /// By subject and version number. A version never changes.
    versions: HashMap<String, BTreeMap<u32, Version>>,
}

#[derive(Deserialize)]
pub struct Version {
    pub id: u32,
    pub schema: String,
}

impl SchemaRegistry {
    pub fn new(registry: &tailrace_spec::SchemaRegistry, secrets: &WorkerSecrets) -> Result<Self, Fault> {
        let unusable = |setting: &str, error: &dyn Error| {
            let message = format!("format.schemaRegistry.{setting} cannot be used: {}. Correct it.", root_cause(error));
            Fault::halt(Reason::RegistryUnavailable, message)
        };
        Ok(Self {
            http: client(&secrets.registry_tls).map_err(|error| unusable("tls", &*error))?,
            url: registry.url.parse::<Url>().map_err(|error| unusable("url", &error))?,
            login: secrets.registry_login.clone(),
            auto_register: registry.auto_register,
            versions: HashMap::new(),
        })
    }

    /// The id of `schema` under `subject`. Looking first needs no right to write, and finds an earlier version that
    /// would no longer pass the compatibility check.
    pub async fn id(&self, subject: &str, schema: &str) -> Result<u32, Fault> {
        #[derive(Deserialize)]
        struct Registered {
            id: u32,
        }
        let mut found: Option<Registered> = self.call(subject, &[], Some(schema)).await?;
        if found.is_none() && self.auto_register {
            found = self.call(subject, &["versions"], Some(schema)).await?;
            if found.is_none() {
                return Err(self.unavailable("has no Confluent API at this address. Correct format.schemaRegistry.url"));
            }
        }
        found.map(|Registered { id }| id).ok_or_else(|| {
            tracing::warn!(subject, schema, "a schema is not registered");
            let message = format!(
                "The schema registry lacks the current schema of subject {subject}. Register the schema that the worker's \
                 log shows, or turn format.schemaRegistry.autoRegister on."
            );
            Fault::halt(Reason::SchemaIncompatible, message)
        })
    }

    pub async fn versions(&mut self, subject: &str) -> Result<impl Iterator<Item = &Version>, Fault> {
        let mut known = self.versions.remove(subject).unwrap_or_default();
        for number in self.call::<Vec<u32>>(subject, &["versions"], None).await?.unwrap_or_default() {
            if let Entry::Vacant(entry) = known.entry(number)
                && let Some(version) = self.call(subject, &["versions", &number.to_string()], None).await?
            {
                entry.insert(version);
            }
        }
        Ok(self.versions.entry(subject.to_owned()).or_insert(known).values())
    }

    /// Posts `schema` if there is one, and otherwise gets. `None` stands for 404.
    async fn call<T: DeserializeOwned>(
        &self,
        subject: &str,
        path: &[&str],
        schema: Option<&str>,
    ) -> Result<Option<T>, Fault> {
        let mut url = self.url.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(["subjects", subject]).extend(path);
        }
        let request = match schema {
            None => self.http.request(Method::GET, url),
            Some(schema) => self
                .http
                .request(Method::POST, url)
                .header(CONTENT_TYPE, "application/vnd.schemaregistry.v1+json")
                .body(json!({ "schema": schema }).to_string()),
        };
        let request = match &self.login {
            None => request,
            Some(Credentials { user, password }) => request.basic_auth(user, Some(password.expose())),
        };
        let unreachable = |error: reqwest::Error| {
            let cause = root_cause(&error.without_url());
            self.unavailable(&format!(
                "cannot be reached: {cause}. Restore it, or correct format.schemaRegistry's url or tls"
            ))
        };
        let mut response = request.send().await.map_err(unreachable)?;
        let mut body = Vec::new();
        while body.len() <= MAX_ANSWER_BYTES
            && let Some(chunk) = response.chunk().await.map_err(unreachable)?
        {
            body.extend_from_slice(&chunk);
        }
        match response.status() {
            StatusCode::NOT_FOUND => Ok(None),
            status if status.is_success() => serde_json::from_slice(&body)
                .map_err(|_| self.unavailable("does not answer as Confluent's API does. Correct format.schemaRegistry.url")),
            StatusCode::CONFLICT | StatusCode::UNPROCESSABLE_ENTITY => Err(incompatible(subject, &body)),
            status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => Err(self.unavailable(&format!(
                "refuses access to subject {subject} ({status}). Correct the Secret in format.schemaRegistry.secretRef, or grant it access"
            ))),
            status => Err(self.unavailable(&format!("answers {status} for subject {subject}. See the registry's log"))),
        }
    }

    fn unavailable(&self, problem: &str) -> Fault {
        Fault::retry(Reason::RegistryUnavailable, format!("The schema registry at {} {problem}.", self.url))
    }
}

fn client(tls: &TlsMaterial) -> Result<Client, Box<dyn Error>> {
    let mut builder = Client::builder().timeout(TIMEOUT).redirect(Policy::none());
    if let Some(ca) = &tls.ca {
        builder = builder.tls_certs_only(Certificate::from_pem_bundle(ca.as_bytes())?);
    }
    if let Some(client) = &tls.client {
        // cert-manager writes PKCS#1 by default, and reqwest reads only PKCS#8.
        let key =
            PKey::private_key_from_pem_passphrase(client.key.expose().as_bytes(), b"")?.private_key_to_pem_pkcs8()?;
        builder = builder.identity(Identity::from_pkcs8_pem(client.certificate.as_bytes(), &key)?);
    }
    Ok(builder.build()?)
}

fn incompatible(subject: &str, body: &[u8]) -> Fault {
    let answer: serde_json::Value = serde_json::from_slice(body).unwrap_or_default();
    let explanation: String =
        answer["message"].as_str().unwrap_or("no reason given").chars().take(MAX_EXPLANATION_CHARACTERS).collect();
    let message = format!(
        "The schema registry rejects the new schema of subject {subject}: {explanation}. Relax the subject's compatibility \
         level if its consumers can read the new schema, or give the table another `topic`."
    );
    Fault::halt(Reason::SchemaIncompatible, message)
}

fn root_cause(error: &dyn Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

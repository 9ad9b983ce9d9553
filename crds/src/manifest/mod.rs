//! Files that `kubectl apply` takes, read without a cluster and judged by the CRDs' own schemas.

mod objects;

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, Read},
    path::Path,
};

use tailrace_spec::{Source, limits, rules::FieldPath, secrets::Secrets};

use crate::{CdcPipeline, Publication, ReplicationSlot, yaml};

/// The objects in a file. Each has a namespace. Other kinds are passed over.
#[derive(Clone, Debug, Default)]
pub struct Manifests {
    pub pipelines: Vec<CdcPipeline>,
    pub publications: Vec<Publication>,
    pub slots: Vec<ReplicationSlot>,
    secrets: BTreeMap<String, Secrets>,
}

/// One line for each fault, each starting with the file and, where known, the line.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.join("\n"))]
pub struct LoadError(pub Vec<String>);

/// Reads a file, or standard input for `-`. `DATABASE_URL` stands for a source's Secret that the file lacks.
/// `namespace` is for objects that name none, as kubectl's `-n` is.
pub fn load(path: &Path, namespace: Option<&str>) -> Result<Manifests, LoadError> {
    let mut manifests = parse_in(namespace, &path.display().to_string(), &read_text(path)?)?;
    if let Some(url) = std::env::var("DATABASE_URL").ok().filter(|url| !url.is_empty()) {
        manifests.stand_in(&url);
    }
    Ok(manifests)
}

/// A file of bounded size, or standard input for `-`.
pub fn read_text(path: &Path) -> Result<String, LoadError> {
    let read = || {
        let input: Box<dyn Read> = if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
        let mut bytes = Vec::new();
        if input.take(limits::FILE_BYTES as u64 + 1).read_to_end(&mut bytes)? > limits::FILE_BYTES {
            return Err(io::Error::other(format!("larger than the limit of {} MiB", limits::FILE_BYTES >> 20)));
        }
        let mut text = String::new();
        encoding_rs_io::DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(&bytes[..])
            .read_to_string(&mut text)?;
        Ok(text)
    };
    read().map_err(|error: io::Error| LoadError(vec![format!("{}: {error}", path.display())]))
}

/// `file` is the name to give in errors.
pub fn parse(file: &str, text: &str) -> Result<Manifests, LoadError> {
    parse_in(None, file, text)
}

fn parse_in(namespace: Option<&str>, file: &str, text: &str) -> Result<Manifests, LoadError> {
    const SHOWN: usize = 20;
    let documents = yaml::read(text).map_err(|error| LoadError(vec![format!("{file}: {error}")]))?;
    let (mut reader, mut faults) = (objects::Reader::new(namespace.unwrap_or("default")), Vec::new());
    for document in &documents {
        let found = reader.add(&document.value, &FieldPath::default()).err().unwrap_or_default();
        let shown = found.iter().take(SHOWN.saturating_sub(faults.len()));
        faults.extend(shown.map(|fault| format!("{file}:{}: {fault}", document.line(&fault.path))));
    }
    if faults.is_empty() { Ok(reader.manifests) } else { Err(LoadError(faults)) }
}

impl Manifests {
    pub fn secrets(&self, namespace: &str) -> Secrets {
        self.secrets.get(namespace).cloned().unwrap_or_default()
    }

    /// Lets a connection URI stand for the Secret that each source logs in with, where the file lacks it.
    pub fn stand_in(&mut self, uri: &str) {
        let pipelines = self.pipelines.iter().map(|object| (&object.metadata, &object.spec.source));
        let publications = self.publications.iter().map(|object| (&object.metadata, &object.spec.source));
        let slots = self.slots.iter().map(|object| (&object.metadata, &object.spec.source));
        for (metadata, Source { postgres }) in pipelines.chain(publications).chain(slots) {
            let secrets = self.secrets.entry(metadata.namespace.clone().unwrap_or_default()).or_default();
            for login in postgres.secret_ref.iter().chain(&postgres.replication_secret_ref) {
                if !secrets.contains(&login.name) {
                    secrets.insert(&login.name, [("uri".to_owned(), uri.into())]);
                }
            }
        }
    }
}

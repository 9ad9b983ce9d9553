//! The names and marks of the Kubernetes objects that the operator makes.

use kube::api::ObjectMeta;

pub const FINALIZER: &str = "tailrace.dev/cleanup";
/// As a label, the [`label_value`] of a pipeline's name. As an annotation, the whole name.
pub const PIPELINE: &str = "tailrace.dev/pipeline";
pub const MANAGED_BY: &str = "app.kubernetes.io/managed-by";
pub const MANAGER: &str = "tailrace";
pub const WORKER_SELECTOR: &str = "app.kubernetes.io/managed-by=tailrace,app.kubernetes.io/component=worker";

const LONGEST_LABEL: usize = 63;
/// Leaves room in a pod's 63-character host name for what a Deployment appends.
const LONGEST_STEM: usize = 37;

/// Which of the three kinds a resource is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Pipeline,
    Publication,
    Slot,
}

/// The value of the label `tailrace.dev/pipeline` on a pipeline's pods.
pub fn label_value(pipeline: &str) -> String {
    if pipeline.len() <= LONGEST_LABEL { pipeline.to_owned() } else { abbreviate(pipeline, LONGEST_LABEL) }
}

pub fn deployment(pipeline: &str) -> String {
    let fits = pipeline.len() <= LONGEST_STEM && !pipeline.contains('.');
    format!("{}-tailrace", if fits { pipeline.to_owned() } else { abbreviate(pipeline, LONGEST_STEM) })
}

/// The Secret whose only value is the file that a pipeline's worker starts from.
pub fn worker_secret_name(pipeline: &str) -> String {
    format!("{}-worker", deployment(pipeline))
}

pub fn role_secret(pipeline: &str) -> String {
    format!("{}-role", deployment(pipeline))
}

pub fn access_secret(name: &str, role: Role) -> String {
    format!("{}-{role:?}-access", deployment(name)).to_lowercase()
}

pub fn has_finalizer(metadata: &ObjectMeta) -> bool {
    metadata.finalizers.iter().flatten().any(|finalizer| finalizer == FINALIZER)
}

pub fn is_managed(metadata: &ObjectMeta) -> bool {
    metadata.labels.as_ref().and_then(|labels| labels.get(MANAGED_BY)).is_some_and(|manager| manager == MANAGER)
}

pub fn digest(text: &str) -> String {
    openssl::sha::sha256(text.as_bytes())[..6].iter().map(|byte| format!("{byte:02x}")).collect()
}

fn abbreviate(name: &str, length: usize) -> String {
    let digest = digest(name);
    let start: String = name.chars().take(length - digest.len() - 1).collect();
    format!("{}-{digest}", start.replace('.', "-"))
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn all(name: &str) -> [String; 6] {
        let [pipeline, publication, slot] =
            [Role::Pipeline, Role::Publication, Role::Slot].map(|role| access_secret(name, role));
        [deployment(name), worker_secret_name(name), role_secret(name), pipeline, publication, slot]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn names_are_legal_and_differ_between_pipelines(start in "[a-z]([a-z0-9]|[.-][a-z]){0,120}") {
            let twins = [format!("{start}.x"), format!("{start}-x"), format!("{start}-x-tailrace")];
            let names: Vec<_> = twins.iter().flat_map(|name| all(name)).collect();
            prop_assert_eq!(HashSet::<&String>::from_iter(&names).len(), names.len());
            for name in twins {
                prop_assert!(label_value(&name).len() <= 63);
                let pod = format!("{}-0123456789-abcde", deployment(&name));
                prop_assert!(pod.len() <= 63 && !pod.contains('.'), "{}", pod);
            }
        }
    }
}

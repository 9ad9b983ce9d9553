use k8s_openapi::{NamespaceResourceScope, apimachinery::pkg::apis::meta::v1::ObjectMeta};
use kube::ResourceExt;
use serde::{Deserialize, Serialize, Serializer, ser::SerializeMap};
use tailrace_spec::{Condition, Owner, PipelineSpec, PublicationSpec, SlotSpec, annotations::Commands};

use crate::{PipelineStatus, PublicationStatus, SlotStatus};

pub const GROUP: &str = "tailrace.dev";
pub const VERSION: &str = "v1alpha1";
pub const API_VERSION: &str = "tailrace.dev/v1alpha1";

/// kube's derive wants to own the spec's type, and these live in a crate without kube.
macro_rules! kind {
    ($kind:ident, $plural:literal, $spec:ty, $status:ty) => {
        #[derive(Clone, Debug, PartialEq, Deserialize)]
        pub struct $kind {
            pub metadata: ObjectMeta,
            pub spec: $spec,
            pub status: Option<$status>,
        }

        impl $kind {
            pub fn new(name: &str, spec: $spec) -> Self {
                Self { metadata: ObjectMeta { name: Some(name.into()), ..ObjectMeta::default() }, spec, status: None }
            }

            pub fn owner(&self, cluster: &str) -> Owner {
                Owner::new(cluster, self.namespace().unwrap_or_default(), self.name_any())
            }

            /// What its annotations ask for.
            pub fn commands(&self) -> Commands {
                Commands::parse(self.annotations())
            }

            pub fn conditions(&self) -> &[Condition] {
                self.status.as_ref().map_or(&[], |status| &status.conditions)
            }
        }

        impl k8s_openapi::Resource for $kind {
            const API_VERSION: &str = API_VERSION;
            const GROUP: &str = GROUP;
            const KIND: &str = stringify!($kind);
            const VERSION: &str = VERSION;
            const URL_PATH_SEGMENT: &str = $plural;
            type Scope = NamespaceResourceScope;
        }

        impl k8s_openapi::Metadata for $kind {
            type Ty = ObjectMeta;

            fn metadata(&self) -> &ObjectMeta {
                &self.metadata
            }

            fn metadata_mut(&mut self) -> &mut ObjectMeta {
                &mut self.metadata
            }
        }

        impl Serialize for $kind {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                let mut map = serializer.serialize_map(None)?;
                map.serialize_entry("apiVersion", API_VERSION)?;
                map.serialize_entry("kind", stringify!($kind))?;
                map.serialize_entry("metadata", &self.metadata)?;
                map.serialize_entry("spec", &self.spec)?;
                if let Some(status) = &self.status {
                    map.serialize_entry("status", status)?;
                }
                map.end()
            }
        }
    };
}

kind!(CdcPipeline, "cdcpipelines", PipelineSpec, PipelineStatus);
kind!(Publication, "publications", PublicationSpec, PublicationStatus);
kind!(ReplicationSlot, "replicationslots", SlotSpec, SlotStatus);

impl CdcPipeline {
    /// By its spec or by the annotation.
    pub fn suspended(&self) -> bool {
        self.spec.suspend || self.commands().suspend
    }
}

//! The three Kubernetes kinds.

//! The operator, as a pod on the cluster.

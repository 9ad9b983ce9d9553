//! Preflight, provisioning, drift and cleanup.

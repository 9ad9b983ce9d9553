//! Preflight, provisioning, the WAL guard and conditions.

//! Snapshots, backfills and verification.

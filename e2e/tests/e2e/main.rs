//! End-to-end tests against real servers. Run them with `e2e/stack test`.

mod api;
mod cluster;
mod delivery;
mod events;
mod guard;
mod harness;
mod provisioning;
mod snapshots;

//! The operator on the cluster. Tests that disturb an operator run their own, each in a `private-` namespace.

mod chart;
mod commands;
mod crashes;
mod deletion;
mod delivery;
mod faults;
mod fixture;
mod references;
mod release;
mod rotation;
mod tenants;

//! Snapshots, backfills and verification.

mod crashes;
mod keyless;
mod migrations;
mod outbox;
mod reading;
mod recovery;
mod replay;
mod requests;
mod rig;
mod unstreamed;
mod verify;
mod visibility;
mod writer;

//! Talking to the API server.

pub mod api;
pub mod events;
pub mod names;
pub mod secrets;
pub mod watch;

//! The API and the command line.

mod admission;
mod commands;

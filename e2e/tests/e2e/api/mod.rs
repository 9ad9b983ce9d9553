//! The API and the command line.

mod admission;

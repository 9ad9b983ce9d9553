//! The WAL guard, conditions and monitoring.

//! Delivery through crashes, outages, gaps and failover. `make test` runs these on the oldest PostgreSQL too.

mod bad_records;
mod copies;
mod crashes;
mod failover;
mod faults;
mod gaps;
mod kafka_security;
mod outages;
mod postgres_security;
mod rig;

//! Delivery through crashes, outages, gaps and failover.

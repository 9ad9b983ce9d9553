//! What events hold, beside Debezium's.

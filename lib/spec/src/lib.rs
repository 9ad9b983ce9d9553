//! The spec's types and rules, and what the operator and a worker tell each other.

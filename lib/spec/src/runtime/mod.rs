//! What the operator and a capture worker tell each other.
//!
//! A worker starts from one [`WorkerFile`] and serves HTTP on [`HTTP_PORT`]:
//!
//! | Request | Answer |
//! |---|---|
//! | `GET /healthz` | 200 while the process runs, halted or not |
//! | `GET /metrics` | Prometheus text |
//! | `GET /report` | a [`Report`] |
//! | `PUT /directives`, with [`Directives`] and `Authorization: Bearer <token>` | a [`Report`] |

mod config;
mod directives;
mod lsn;
mod report;

pub use config::{
    ClientCertificate, Credentials, PostgresEndpoint, Secret, TlsMaterial, WorkerConfig, WorkerFile, WorkerSecrets,
};
pub use directives::{Action, Directives, GapAnswer, Request};
pub use lsn::Lsn;
pub use report::{Notice, Problem, Reason, Report, RequestOutcome, State, TableProgress};

pub const HTTP_PORT: u16 = 8080;

//! The password of the worker's role.

use std::sync::Mutex;

use serde::Deserialize;
use tailrace_postgres::SqlState;
use tailrace_spec::runtime::{PostgresEndpoint, Secret};
use tokio_postgres::types::Type;

use crate::{Database, Server, database::APPLICATION_NAME};

pub fn new_password() -> Secret {
    let mut bytes = [0; 24];
    openssl::rand::rand_bytes(&mut bytes).expect("the system has a source of randomness");
    Secret::new(bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>())
}

/// Tries a role's password. A login is costly, so one that worked is not repeated while the verifier is the same.
#[derive(Default)]
pub struct PasswordCheck {
    accepted: Mutex<Option<(Secret, Verifier)>>,
}

#[derive(Deserialize, PartialEq)]
struct Verifier {
    digest: String,
}

impl PasswordCheck {
    /// Other failures of the login are the worker's to report.
    pub(super) async fn is_refused(&self, db: &Database, server: &Server, role: &str, password: &Secret) -> bool {
        let pair = verifier(db, server, role).await.map(|verifier| (password.clone(), verifier));
        if pair.is_some() && pair == *self.accepted.lock().unwrap() {
            return false;
        }
        let endpoint =
            PostgresEndpoint { user: role.into(), password: Some(password.clone()), ..db.endpoint().clone() };
        let login = tailrace_postgres::connect(&endpoint, APPLICATION_NAME).await;
        *self.accepted.lock().unwrap() = pair.filter(|_| login.is_ok());
        login.is_err_and(|error| error.is(&SqlState::INVALID_PASSWORD))
    }
}

/// Only a superuser can read it.
async fn verifier(db: &Database, server: &Server, role: &str) -> Option<Verifier> {
    const QUERY: &str = "
        SELECT sha256(convert_to(rolpassword, 'UTF8')) AS digest FROM pg_authid
        WHERE rolname::text = $1 AND rolpassword IS NOT NULL";
    if server.superuser { db.select(QUERY, &[(&role, Type::TEXT)]).await.ok()?.pop() } else { None }
}

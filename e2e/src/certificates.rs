//! The stack's certificates, as PEM text.
//!
//! Servers present one that names `127.0.0.1` and [`stack::host`] only, so `localhost` is a wrong host name.

use crate::stack;

fn read(file: &str) -> String {
    std::fs::read_to_string(stack::cached("pki").join(file)).expect("a certificate of the stack")
}

/// The authority that signed the servers' and the client's certificate.
pub fn ca() -> String {
    read("ca.crt")
}

/// An authority that signed nothing.
pub fn other_ca() -> String {
    read("other-ca.crt")
}

/// The certificate and key of a client named `app`.
pub fn client() -> (String, String) {
    (read("app.crt"), read("app.key"))
}

/// The certificate and key that servers present.
pub fn server() -> (String, String) {
    (read("server.crt"), read("server.key"))
}

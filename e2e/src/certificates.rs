//! The stack's certificates, as PEM text.
//!
//! Servers present one that names `127.0.0.1` and [`stack::host`] only, so `localhost` is a wrong host name.

use std::process::Command;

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

/// An authority below [`ca`], and the certificate and key that it issued to `app`.
pub fn client_of_an_intermediate() -> [String; 3] {
    let folder = stack::scratch();
    let file = |name: &str| folder.path().join(name);
    for (name, issuer) in [("intermediate", stack::cached("pki").join("ca")), ("app", file("intermediate"))] {
        let mut openssl = Command::new("openssl");
        openssl.args(["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", &format!("/CN={name}")]);
        openssl.arg("-out").arg(file(name).with_extension("crt")).arg("-keyout").arg(file(name).with_extension("key"));
        openssl.arg("-CA").arg(issuer.with_extension("crt")).arg("-CAkey").arg(issuer.with_extension("key"));
        let output = openssl.output().expect("openssl");
        assert!(output.status.success(), "{output:?}");
    }
    ["intermediate.crt", "app.crt", "app.key"].map(|name| std::fs::read_to_string(file(name)).expect("a new file"))
}

/// The certificate and key that servers present.
pub fn server() -> (String, String) {
    (read("server.crt"), read("server.key"))
}

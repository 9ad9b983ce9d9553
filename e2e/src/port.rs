//! TCP ports that stay reserved while their server is down.

use std::fmt;
use std::fs::File;
use std::net::TcpListener;

use crate::stack;

/// A port that no other test, in any process, is given until this is dropped.
pub struct Port {
    number: u16,
    _lock: File,
}

impl Port {
    pub fn reserve() -> Self {
        loop {
            // Below the range from which the kernel gives out ports for outgoing connections.
            let number = rand::random_range(20_000..30_000);
            let lock = File::create(stack::cached(&format!("state/ports/{number}"))).expect("a port's lock file");
            if lock.try_lock().is_ok() && TcpListener::bind(("127.0.0.1", number)).is_ok() {
                return Self { number, _lock: lock };
            }
        }
    }

    pub fn number(&self) -> u16 {
        self.number
    }
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.number.fmt(f)
    }
}

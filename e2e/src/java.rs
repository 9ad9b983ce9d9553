//! Command lines for the JVM.

use std::process::Command;

use crate::stack::cached;

pub(crate) fn java() -> Command {
    Command::new(cached("java/lib/jvm/bin/java"))
}

/// A JVM with Kafka's libraries. Unless it is `optimized`, it trades peak speed for a quick start.
pub(crate) fn kafka_java(optimized: bool) -> Command {
    let arguments = |file| format!("@{}", cached("kafka-template").join(file).display());
    let mut command = java();
    command.arg(arguments("java.args"));
    if !optimized {
        command.arg(arguments("quick.args"));
    }
    command
}

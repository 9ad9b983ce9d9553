//! Running the `tailrace` binary.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use crate::{Manifest, Output, Process, output, stack};

/// `TAILRACE_BIN`, or else the binary of the same target directory and profile as this test.
fn binary() -> PathBuf {
    env::var_os("TAILRACE_BIN").map(PathBuf::from).unwrap_or_else(|| {
        let test = env::current_exe().expect("the test's path");
        test.ancestors().nth(2).expect("a profile's folder").join("tailrace")
    })
}

/// `tailrace ARGUMENTS`, without the stack's `DATABASE_URL`.
pub fn tailrace_command(arguments: &[&str]) -> Command {
    let mut command = Command::new(binary());
    command.args(arguments).env_remove("DATABASE_URL");
    command
}

/// Runs `tailrace ARGUMENTS` to its end.
pub async fn tailrace(arguments: &[&str]) -> Output {
    output(tailrace_command(arguments)).await
}

impl Manifest {
    /// Starts `tailrace run -f`.
    pub fn run(&self) -> Process {
        self.spawn(tailrace_command(&["run"]))
    }

    /// Starts `tailrace run -f` with flags, such as `--accept-gap`.
    pub fn run_with(&self, flags: &[&str]) -> Process {
        self.spawn(tailrace_command(&[&["run"], flags].concat()))
    }

    /// Runs `tailrace ARGUMENTS -f` to its end, as in `&["verify"]`.
    pub async fn tailrace(&self, arguments: &[&str]) -> Output {
        self.spawn(tailrace_command(arguments)).wait().await
    }

    /// Starts `command` with `-f` and this manifest added.
    pub fn spawn(&self, mut command: Command) -> Process {
        let folder = stack::scratch();
        let file = folder.path().join("pipeline.yaml");
        std::fs::write(&file, self.yaml()).expect("a manifest file");
        command.arg("-f").arg(file);
        Process::spawn_in(folder, command)
    }
}

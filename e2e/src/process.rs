//! Child processes that cannot outlive their test.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};

use anyhow::Context;
use tempfile::TempDir;

use crate::background::on_lasting_thread;
use crate::{eventually, stack};

#[derive(Clone, Copy, Debug)]
#[repr(i32)]
pub enum Signal {
    Hup = libc::SIGHUP,
    Int = libc::SIGINT,
    Quit = libc::SIGQUIT,
    Kill = libc::SIGKILL,
    Term = libc::SIGTERM,
    Stop = libc::SIGSTOP,
    Cont = libc::SIGCONT,
}

impl Signal {
    pub(crate) fn send(self, pid: u32) {
        // SAFETY: kill takes two integers and touches no memory.
        unsafe { libc::kill(pid.try_into().expect("a process id"), self as i32) };
    }
}

/// A running program. Dropping it kills it, and prints the end of its log if the test is failing.
pub struct Process {
    name: String,
    child: Child,
    folder: TempDir,
    quiet: bool,
}

/// What a finished program left.
#[derive(Debug)]
pub struct Output {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// The standard output of a program that must have succeeded.
    #[track_caller]
    pub fn success(self) -> String {
        self.ok().unwrap_or_else(|error| panic!("{error}"))
    }

    /// The standard output, or the failure as an error for [`eventually`].
    pub fn ok(self) -> anyhow::Result<String> {
        anyhow::ensure!(self.status.success(), "{}\n{}{}", self.status, self.stdout, self.stderr);
        Ok(self.stdout)
    }

    /// Both outputs of a program that must have failed.
    #[track_caller]
    pub fn failure(self) -> String {
        assert!(!self.status.success(), "expected a failure:\n{}{}", self.stdout, self.stderr);
        self.stdout + &self.stderr
    }
}

/// Runs a program to its end.
pub async fn output(command: Command) -> Output {
    Process::spawn(command).wait().await
}

impl Process {
    pub fn spawn(command: Command) -> Self {
        Self::spawn_in(stack::scratch(), command)
    }

    /// Spawns a program that keeps `folder`, with the files that it was given, until it is dropped.
    pub(crate) fn spawn_in(folder: TempDir, mut command: Command) -> Self {
        let name = command.get_program().to_string_lossy().rsplit('/').next().unwrap_or_default().to_owned();
        let create = |file| File::create(folder.path().join(file)).expect("a log file");
        command.stdin(Stdio::null()).stdout(create("stdout")).stderr(create("stderr"));
        // SAFETY: the closure makes one system call, which is safe between fork and exec.
        unsafe { command.pre_exec(die_with_parent) };
        // The parent that counts is the spawning thread.
        let child =
            on_lasting_thread(move || command.spawn()).unwrap_or_else(|error| panic!("starting {name}: {error}"));
        Self { name, child, folder, quiet: false }
    }

    /// Leaves this log out of a failing test's output.
    pub(crate) fn quiet(mut self) -> Self {
        self.quiet = true;
        self
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn signal(&mut self, signal: Signal) {
        if self.is_running() {
            signal.send(self.pid());
        }
    }

    pub fn is_running(&mut self) -> bool {
        self.exit_status().is_none()
    }

    fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().expect("a child's status")
    }

    /// SIGKILL, and waits until it is gone.
    pub fn kill(&mut self) {
        self.signal(Signal::Kill);
        self.child.wait().expect("a child's status");
    }

    /// SIGTERM, and waits until it exits.
    pub async fn terminate(&mut self) -> Output {
        self.signal(Signal::Term);
        self.wait().await
    }

    pub async fn wait(&mut self) -> Output {
        let what = format!("{} to exit", self.name);
        let status = eventually(&what, async || self.exit_status().context("it still runs")).await;
        Output { status, stdout: self.stdout(), stderr: self.stderr() }
    }

    fn read(&self, file: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.folder.path().join(file)).expect("a log file")).into_owned()
    }

    pub fn stdout(&self) -> String {
        self.read("stdout")
    }

    pub fn stderr(&self) -> String {
        self.read("stderr")
    }

    /// Everything that it has written so far.
    pub fn log(&self) -> String {
        self.stdout() + &self.stderr()
    }

    /// Waits until the log holds `text`, and panics at once if the program exits without writing it.
    pub async fn wait_for_log(&mut self, text: &str) {
        eventually(&format!("{} to log {text:?}", self.name), async || {
            let running = self.is_running();
            if self.log().contains(text) {
                return Ok(());
            }
            assert!(running, "{} exited without logging {text:?}:\n{}", self.name, tail(&self.log()));
            anyhow::bail!("its log ends:\n{}", tail(&self.log()))
        })
        .await;
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() && !self.quiet {
            eprintln!("--- the end of the log of {} ---\n{}", self.name, tail(&self.log()));
        }
    }
}

fn tail(log: &str) -> &str {
    log.rmatch_indices('\n').nth(40).map_or(log, |(index, _)| &log[index + 1..])
}

fn die_with_parent() -> std::io::Result<()> {
    #[cfg(target_os = "linux")]
    // SAFETY: this option takes one integer and touches no memory.
    if unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) } != 0 {
        return Err(std::io::Error::last_os_error());
    }
    Ok(())
}

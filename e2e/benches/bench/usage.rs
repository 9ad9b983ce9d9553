//! What a process uses, from Linux's /proc.

use std::fs;

pub fn cpu_seconds(pid: u32) -> f64 {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).expect("a running process");
    let (_, fields) = stat.rsplit_once(") ").expect("a process's name");
    let user_and_system = fields.split(' ').skip(11).take(2);
    // The kernel reports hundredths of a second, whatever its own tick is.
    user_and_system.map(|ticks| ticks.parse::<f64>().expect("a number")).sum::<f64>() / 100.0
}

fn mebibytes(pid: u32, field: &str) -> f64 {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).expect("a running process");
    let line = status.lines().find_map(|line| line.strip_prefix(field)).expect("a process that has not exited");
    line.trim_end_matches("kB").trim().parse::<f64>().expect("a number") / 1024.0
}

pub fn resident_mib(pid: u32) -> f64 {
    mebibytes(pid, "VmRSS:")
}

/// The resident memory that is not mapped from files, as code is, which all processes of a binary share.
pub fn own_mib(pid: u32) -> f64 {
    mebibytes(pid, "RssAnon:")
}

/// The highest resident size since the start, or since [`reset_peak`].
pub fn peak_mib(pid: u32) -> f64 {
    mebibytes(pid, "VmHWM:")
}

pub fn reset_peak(pid: u32) {
    fs::write(format!("/proc/{pid}/clear_refs"), "5").expect("a process of ours");
}

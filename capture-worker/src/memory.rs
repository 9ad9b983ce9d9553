//! Keeps resident memory near what is in use.

/// Returns freed memory to the system. glibc keeps it for the thread that freed it, so the peaks of work that is done
/// one after another, on different threads, would add up.
pub fn trim() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes the allocator's own locks, and touches only free memory.
    unsafe {
        libc::malloc_trim(0);
    }
}

//! How many threads a command gets.

use super::{Result, failure, pool};

/// More threads than this gain nothing on any machine, and the system may refuse to start them.
const MOST_THREADS: usize = 1024;
/// A smaller job is done before a second thread has paid for its start.
const LEAST_SHARED_BYTES: u64 = 1 << 20;

/// Starts `count` threads, or for 0, as many as suit inputs of `bytes` in all, if that is known.
pub fn start(count: usize, bytes: Option<u64>) -> Result<()> {
    let is_small = bytes.is_some_and(|bytes| bytes < LEAST_SHARED_BYTES);
    let count = if count == 0 && is_small { 1 } else { count.min(MOST_THREADS) };
    // It serves until the process ends.
    pool::around_this_thread(count)
        .map(std::mem::forget)
        .map_err(|error| failure!("cannot start threads: {error}; try RAYON_NUM_THREADS=1"))
}

/// The system is slow to take back much memory, and to replace a large file. This overlaps them.
pub fn drop_meanwhile(profile: impl Send + 'static) {
    rayon::spawn(|| drop(profile));
}

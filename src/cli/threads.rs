//! The thread pool.

use std::thread::{self, JoinHandle};

use super::{Result, failure};

/// More threads than this gain nothing on any machine, and the system may refuse to start them.
const MOST_THREADS: usize = 1024;
/// A smaller job is done before a second thread has paid for its start.
const LEAST_SHARED_BYTES: u64 = 1 << 20;

/// Starts `count` threads, or for 0, as many as suit inputs of `bytes` in all, if that is known.
///
/// This thread is one of them, which spares starting one more, and waking it.
pub fn start(count: usize, bytes: Option<u64>) -> Result<()> {
    let is_small = bytes.is_some_and(|bytes| bytes < LEAST_SHARED_BYTES);
    rayon::ThreadPoolBuilder::new()
        .num_threads(if count == 0 && is_small { 1 } else { count.min(MOST_THREADS) })
        .use_current_thread()
        .spawn_handler(|helper| {
            let number = helper.index();
            keep_off_this_core(&thread::Builder::new().spawn(|| helper.run())?, number);
            Ok(())
        })
        // Unlike `build_global`, this does not sleep until the helpers have started.
        .build()
        .map(std::mem::forget)
        .map_err(|error| failure!("cannot start threads: {error}; try RAYON_NUM_THREADS=1"))
}

/// Linux may start and wake a helper on the core of this busy thread, and take 20 ms to part them.
///
/// So as long as there is a core for each helper, they may have any but this one. This thread stays
/// free to move, and so do the programs that it starts.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "the standard library knows nothing of cores")]
fn keep_off_this_core(helper: &JoinHandle<()>, number: usize) {
    use std::os::unix::thread::JoinHandleExt;

    let size = size_of::<libc::cpu_set_t>();
    // SAFETY: A set is plain bits, `size` is its size, and `core` is within it. The handle keeps the
    // thread's id valid.
    unsafe {
        let mut cores = std::mem::zeroed();
        if let core @ 0..libc::CPU_SETSIZE = libc::sched_getcpu()
            && libc::sched_getaffinity(0, size, &raw mut cores) == 0
            && number < libc::CPU_COUNT(&cores) as usize
        {
            libc::CPU_CLR(core as usize, &mut cores);
            libc::pthread_setaffinity_np(helper.as_pthread_t() as _, size, &raw const cores);
        }
    }
}

#[cfg(not(target_os = "linux"))]
fn keep_off_this_core(_: &JoinHandle<()>, _: usize) {}

/// The system is slow to take back much memory, and to replace a large file. This overlaps them.
pub fn drop_meanwhile(profile: impl Send + 'static) {
    rayon::spawn(|| drop(profile));
}

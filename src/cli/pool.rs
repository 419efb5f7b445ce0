//! A thread pool that is at work on all its cores from the start.

use std::thread::{self, JoinHandle};

use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

/// Makes this thread one of a pool of `count`, for good. That spares starting one more, and waking
/// it. Rayon's global pool would also put this thread to sleep until the others have started.
pub fn around_this_thread(count: usize) -> Result<ThreadPool, ThreadPoolBuildError> {
    ThreadPoolBuilder::new()
        .num_threads(count)
        .use_current_thread()
        .spawn_handler(|helper| {
            let number = helper.index();
            keep_off_this_core(&thread::Builder::new().spawn(|| helper.run())?, number);
            Ok(())
        })
        .build()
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

//! Sharing the inputs among the threads.
//!
//! Most inputs are work for one thread each. A large one that needs decoding is work for
//! the whole pool, and is taken on its own: that is quicker, and keeps just one such in memory.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use super::input::{Input, InputType};
use super::report::Report;
use super::statistics::Phase;
use crate::base::tuning::LEAST_PARALLEL_BATCHES;
use crate::base::{Parallelism, Result, Tuning, Warning, lock};

/// However large the inputs are, this many threads may each hold one.
const LEAST_IN_FLIGHT: u64 = 8;
/// However few cores there are, this many threads may each hold an input.
const LEAST_USEFUL_THREADS: u64 = 4;
/// One thread asks the file system about this many inputs at a time.
const INPUTS_IN_BATCH: usize = 16;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Outcome {
    Done,
    /// Nothing was done. This is never the answer to [`Parallelism::Pool`].
    NeedsPool,
}

/// Takes one input, with a buffer to read it into.
type Take<'f> = dyn Fn(&Input<'_>, Parallelism, &mut Vec<u8>) -> Result<Outcome> + Sync + 'f;

/// The size of an input that can be read more than once, and that input.
type SizedInput<'i> = (u64, &'i Input<'i>);

pub(super) struct Scheduler<'s> {
    pub tuning: &'s Tuning,
    pub report: &'s Mutex<Report>,
    pub take: &'s Take<'s>,
}

impl Scheduler<'_> {
    /// Takes every input, and every file below those that are directories. Returns how many inputs
    /// there were.
    pub fn run<'a>(&self, inputs: &mut dyn Iterator<Item = Result<Input<'a>>>) -> Result<usize> {
        let mut count = 0;
        loop {
            let start = Instant::now();
            let window = self.next_window(inputs)?;
            if window.is_empty() {
                return Ok(count);
            }
            count += window.len();
            let types = types_of(&window)?;
            lock(self.report).statistics.add_time(Phase::Plan, start);

            let mut files = Vec::new();
            for (input, input_type) in window.iter().zip(types) {
                match input_type {
                    InputType::Bytes(size) => files.push((size, input)),
                    InputType::Stream => self.take_with_pool(input)?,
                    InputType::BrokenLink => self.warn(Warning::BrokenLink(input.name.clone())),
                    InputType::Directory => {
                        if self.run(&mut input.walk())? == 0 {
                            self.warn(Warning::EmptyDirectory(input.name.clone()));
                        }
                    }
                }
            }
            // Runs of one binary have about one size, so this lets few layouts be held at a time.
            files.sort_by_key(|&(size, _)| size);
            let small =
                files.partition_point(|&(size, _)| size < self.tuning.pool_input_bytes as u64);
            self.take_all(&files[..small])?;
            self.take_all(&files[small..])?;
        }
    }

    fn next_window<'a>(
        &self,
        inputs: &mut dyn Iterator<Item = Result<Input<'a>>>,
    ) -> Result<Vec<Input<'a>>> {
        let (mut window, mut bytes) = (Vec::new(), 0);
        for input in inputs {
            bytes += window.push_mut(input?).bytes_in_memory();
            if window.len() >= self.tuning.window_inputs || bytes >= self.tuning.window_bytes {
                break;
            }
        }
        Ok(window)
    }

    /// `files` are in ascending order of size.
    fn take_all(&self, files: &[SizedInput<'_>]) -> Result<()> {
        let largest = match *files {
            [] => return Ok(()),
            [(_, only)] => return self.take_with_pool(only),
            [.., (largest, _)] => largest,
        };
        let most_in_flight = (self.tuning.bytes_in_flight / largest.max(1)).max(LEAST_IN_FLIGHT);
        let threads = most_in_flight.min(useful_threads()) as usize;
        // A buffer that grew with the files would be copied again and again.
        let buffer_bytes = largest.min(self.tuning.map_from_bytes_serial) as usize;

        let queues = Queues::new(files, threads);
        while !queues.is_empty() {
            queues.is_paused.store(false, Relaxed);
            let work =
                |thread| self.take_serially(&queues, thread, Vec::with_capacity(buffer_bytes));
            let for_pool = Parallelism::Pool.try_map(0..queues.by_thread.len(), work)?;
            for_pool.into_iter().flatten().try_for_each(|input| self.take_with_pool(input))?;
        }
        Ok(())
    }

    /// Takes inputs until there are no more, or until one fails or needs the pool, on any thread.
    /// Returns the input that needs the pool, if this thread met it.
    fn take_serially<'i>(
        &self,
        queues: &Queues<'i>,
        thread: usize,
        mut buffer: Vec<u8>,
    ) -> Result<Option<&'i Input<'i>>> {
        while let Some(input) = queues.next(thread) {
            let outcome = (self.take)(input, Parallelism::Serial, &mut buffer);
            if !matches!(outcome, Ok(Outcome::Done)) {
                queues.is_paused.store(true, Relaxed);
                return outcome.map(|_| Some(input));
            }
        }
        Ok(None)
    }

    fn take_with_pool(&self, input: &Input<'_>) -> Result<()> {
        (self.take)(input, Parallelism::Pool, &mut Vec::new()).map(drop)
    }

    fn warn(&self, warning: Warning) {
        lock(self.report).warnings.push(warning);
    }
}

/// Threads that have no core to run on would only hold more inputs in memory. A few such still
/// help, while others wait for a disk.
fn useful_threads() -> u64 {
    let threads = rayon::current_num_threads() as u64;
    if threads <= LEAST_USEFUL_THREADS {
        return threads;
    }
    let cores = std::thread::available_parallelism().map_or(threads, |cores| cores.get() as u64);
    cores.clamp(LEAST_USEFUL_THREADS, threads)
}

fn types_of(inputs: &[Input<'_>]) -> Result<Vec<InputType>> {
    let batches = inputs.chunks(INPUTS_IN_BATCH);
    let parallelism = Parallelism::Pool.if_at_least(batches.len(), LEAST_PARALLEL_BATCHES);
    let types =
        |batch: &[Input<'_>]| batch.iter().map(Input::input_type).collect::<Result<Vec<_>>>();
    Ok(parallelism.try_map(batches, types)?.concat())
}

/// The inputs that are still to be taken. Each thread has a range of sizes, so threads work on
/// different binaries where there are several, and none waits for another's layout.
struct Queues<'i> {
    by_thread: Vec<Mutex<VecDeque<&'i Input<'i>>>>,
    is_paused: AtomicBool,
}

impl<'i> Queues<'i> {
    fn new(files: &[SizedInput<'i>], threads: usize) -> Self {
        let queue =
            |files: &[SizedInput<'i>]| Mutex::new(files.iter().map(|file| file.1).collect());
        let by_thread = files.chunks(files.len().div_ceil(threads)).map(queue).collect();
        Self { by_thread, is_paused: AtomicBool::new(false) }
    }

    /// A thread whose own queue is empty helps with another's, from the far end.
    fn next(&self, thread: usize) -> Option<&'i Input<'i>> {
        if self.is_paused.load(Relaxed) {
            return None;
        }
        let own = lock(&self.by_thread[thread]).pop_front();
        let (before, after) = self.by_thread.split_at(thread);
        own.or_else(|| after.iter().chain(before).find_map(|queue| lock(queue).pop_back()))
    }

    fn is_empty(&self) -> bool {
        self.by_thread.iter().all(|queue| lock(queue).is_empty())
    }
}

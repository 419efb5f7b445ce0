//! Times each phase of a merge on one thread and on two, and says how much of it is serial.
//!
//!     cargo bench --bench phases -- [--sparse] [INPUT]...
//!
//! With no input, it makes some. The serial share is the part of the processor time during which
//! the other of two threads had nothing to do. The output is discarded. Threads and the
//! allocator are set up as the command line does it.

#[path = "../src/cli/allocator.rs"]
mod allocator;
#[path = "../src/cli/pool.rs"]
mod pool;
#[path = "../tests/support/mod.rs"]
mod support;

use std::path::PathBuf;
use std::thread;
use std::time::Instant;

use cpu_time::ProcessTime;
use profdb::{MergeOptions, Merger};
use support::raw::Raw;
use support::shell::Shell;
use support::{Random, synthetic};

const PHASES: [&str; 4] = ["add", "finish", "write", "all"];
const RUNS: usize = 9;

/// In milliseconds.
#[derive(Clone, Copy)]
struct Cost {
    wall: f64,
    processor: f64,
}

fn main() {
    allocator::tune();
    let words = Vec::from_iter(std::env::args().skip(1));
    let sparse = words.iter().any(|word| word == "--sparse");
    let mut inputs =
        Vec::from_iter(words.iter().filter(|word| !word.starts_with("--")).map(PathBuf::from));
    let scratch = Shell::new();
    if inputs.is_empty() {
        inputs.push(make_runs(&scratch));
    }

    let run_with = |threads| {
        let _pool = pool::around_this_thread(threads).unwrap();
        merge(&inputs, sparse)
    };
    // A thread can join only one pool.
    let run = |_| {
        [1, 2].map(|threads| {
            thread::scope(|scope| scope.spawn(move || run_with(threads)).join().unwrap())
        })
    };
    let runs = Vec::from_iter((0..RUNS).map(run));

    println!(
        "{:8}{:>14}{:>14}{:>10}{:>12}{:>8}",
        "", "1 thread, ms", "2 threads, ms", "speed-up", "serial, ms", "share"
    );
    for (phase, name) in PHASES.iter().enumerate() {
        let [one, two] = [0, 1].map(|pool| median(runs.iter().map(|run| run[pool][phase].wall)));
        let costs = runs.iter().map(|[_, two]| two[phase]);
        let serial = median(costs.clone().map(Cost::serial));
        let share = median(costs.map(|cost| 100.0 * cost.serial() / cost.processor));
        println!("{name:8}{one:14.1}{two:14.1}{:10.2}{serial:12.1}{share:7.0}%", one / two);
    }
}

fn make_runs(scratch: &Shell) -> PathBuf {
    let mut raw = Raw::new(&synthetic::program(100_000, &mut Random(1)));
    let names = raw.names_section();
    for number in 0..100 {
        synthetic::run(&mut raw.records, &mut Random(2 + number));
        scratch.write(format!("in/{number}.profraw"), raw.bytes_with_names(&names));
    }
    scratch.path("in")
}

/// The cost of each of [`PHASES`].
fn merge(inputs: &[PathBuf], sparse: bool) -> [Cost; 4] {
    let mut options = MergeOptions::default();
    options.sparse = sparse;
    options.borrow_names = true;
    let mut merger = Merger::new(options);
    let (([add, finish, write], _merged), all) = time(|| {
        let ((), add) = time(|| merger.add_all(inputs).unwrap());
        let (merged, finish) = time(|| merger.finish().unwrap());
        let ((), write) = time(|| merged.indexed(None).unwrap().write_to(std::io::sink()).unwrap());
        ([add, finish, write], merged)
    });
    [add, finish, write, all]
}

fn time<T>(work: impl FnOnce() -> T) -> (T, Cost) {
    let (start, processor_start) = (Instant::now(), ProcessTime::now());
    let result = work();
    let [wall, processor] =
        [start.elapsed(), processor_start.elapsed()].map(|time| time.as_secs_f64() * 1e3);
    (result, Cost { wall, processor })
}

impl Cost {
    /// How long one of two threads was idle.
    fn serial(self) -> f64 {
        (2.0 * self.wall - self.processor).clamp(0.0, self.processor)
    }
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

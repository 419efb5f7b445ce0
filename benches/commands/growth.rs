//! How time and memory grow with the files, the functions and the threads.

use std::io::Write;
use std::time::Instant;

use rayon::prelude::*;

use crate::timing::{Cost, at_best, binary, row, runs};

/// About the bytes that the merges of long names below take.
const MEMORY_PER_FUNCTION: usize = 600;
const OUTPUT_PER_FUNCTION: usize = 470;

pub fn run() {
    for (functions, counts) in [(5, [10_000, 100_000]), (20_000, [100, 1000])] {
        for count in counts {
            at_best(
                &runs(binary(functions), count),
                &format!("{count} files of {functions} functions"),
                "merge in -o $OUT",
            );
        }
    }
    for functions in [100_000, 1_000_000, 10_000_000] {
        let mut raw = binary(functions);
        // Long enough to take the largest output past 4 GiB.
        raw.records
            .iter_mut()
            .for_each(|record| record.name.extend(b"NtNtCs7a1_4core3fmt9Formatter".repeat(9)));
        let shell = runs(raw, 2);
        at_best(&shell, &format!("2 files of {functions} functions"), "merge in -o $OUT");
        at_best(&shell, "  with the output discarded", "merge in -o /dev/null");
        let floor = only_memory(MEMORY_PER_FUNCTION * functions, OUTPUT_PER_FUNCTION * functions);
        row("  only filling as much memory, and a file", floor, None);
    }
}

/// What the machine charges for a merge's memory and output, with no work done. The best of five.
fn only_memory(memory_bytes: usize, output_bytes: usize) -> Cost {
    let run = |_| {
        let mut output = tempfile::tempfile_in("/dev/shm").unwrap();
        let start = Instant::now();
        let mut memory = vec![0_u8; memory_bytes];
        memory.par_chunks_mut(4096).for_each(|page| page[0] = 1);
        output.write_all(&memory[..output_bytes]).unwrap();
        drop(memory);
        start.elapsed().as_secs_f64() * 1e3
    };
    let milliseconds = (0..5).map(run).fold(f64::INFINITY, f64::min);
    Cost { milliseconds, mebibytes: (memory_bytes >> 20) as f64 }
}

pub fn threads() {
    let shell = runs(binary(100_000), 100);
    for threads in [1, 2, 64] {
        at_best(
            &shell,
            &format!("100 files of 100000 functions, -j {threads}"),
            &format!("merge -j {threads} in -o $OUT"),
        );
    }
}

//! How time and memory grow with the files, the functions and the threads.

use crate::timing::{at_best, binary, measure, row, runs};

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
        // A virtual machine may give idle memory back to its host, and be slow to get it again. Only
        // short runs escape that by following each other, unless all start after a pause.
        let rested = measure(&shell, "rm -f $OUT; sleep 30", "profdb merge in -o $OUT");
        row("  after a pause", rested, None);
    }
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

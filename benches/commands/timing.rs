//! Running and timing commands, and printing the table.

use tempfile::TempDir;

use crate::support::raw::Raw;
use crate::support::shell::Shell;
use crate::support::{Random, synthetic};

pub const LLVM: &str = "llvm-profdata-22";

#[derive(Clone, Copy)]
pub struct Cost {
    pub milliseconds: f64,
    pub mebibytes: f64,
}

pub fn heading(group: &str) {
    println!(
        "\n{group:44}{:>10}{:>7}{:>10}{:>7}{:>8}",
        "profdb ms", "MiB", "LLVM ms", "MiB", "ratio"
    );
}

/// The median of three runs, or one run if that takes seconds.
pub fn measure(shell: &Shell, before: &str, command: &str) -> Cost {
    let costs =
        repeat(shell, before, command, |first| if first.milliseconds < 2000.0 { 3 } else { 1 });
    costs[costs.len() / 2]
}

/// The costs of as many runs as `count` asks for after the first, in order of time.
///
/// `$OUT` is a file in memory. The shell reads the clock, as its own start would hide a small job.
fn repeat(shell: &Shell, before: &str, command: &str, count: fn(Cost) -> usize) -> Vec<Cost> {
    let memory = TempDir::new_in("/dev/shm").unwrap();
    let script = format!(
        "OUT={}/out
         {{ :; {before}
         }} > /dev/null
         start=${{EPOCHREALTIME/[.,]}}
         command time -f %M -o $OUT.peak {command} > /dev/null || (($? == 2))
         echo $((${{EPOCHREALTIME/[.,]}} - start)) $(tail -n 1 $OUT.peak)",
        memory.path().display()
    );
    let run = || {
        let figures = shell.ok(&script);
        let mut figures = figures.split_whitespace().map(|figure| figure.parse::<f64>().unwrap());
        let [microseconds, kibibytes] = [(); 2].map(|()| figures.next().unwrap());
        Cost { milliseconds: microseconds / 1e3, mebibytes: kibibytes / 1024.0 }
    };
    let mut costs = vec![run()];
    costs.resize_with(count(costs[0]), run);
    costs.sort_by(|a, b| a.milliseconds.total_cmp(&b.milliseconds));
    costs
}

pub fn row(label: &str, ours: Cost, theirs: Option<Cost>) {
    let columns = |cost: Cost| format!("{:10.1}{:7.0}", cost.milliseconds, cost.mebibytes);
    let beside = theirs.map_or(String::new(), |theirs| {
        format!("{}{:7.1}x", columns(theirs), theirs.milliseconds / ours.milliseconds)
    });
    println!("{label:44}{}{beside}", columns(ours));
}

pub fn alone(shell: &Shell, label: &str, words: &str) {
    row(label, measure(shell, "", &format!("profdb {words}")), None);
}

/// The best of five runs. A virtual machine can be many times slower to give memory the first time.
pub fn at_best(shell: &Shell, label: &str, words: &str) {
    row(label, repeat(shell, "rm -f $OUT", &format!("profdb {words}"), |_| 5)[0], None);
}

pub fn race(shell: &Shell, label: &str, words: &str) {
    let [ours, theirs] =
        ["profdb", LLVM].map(|tool| measure(shell, "", &format!("{tool} {words}")));
    row(label, ours, Some(theirs));
}

pub fn binary(functions: usize) -> Raw {
    Raw::new(&synthetic::program(functions, &mut Random(1)))
}

/// Writes `count` runs of one binary into the folder `in`. `vary` may change what each run saw.
pub fn runs_with(mut raw: Raw, count: usize, vary: impl Fn(&mut Raw, &mut Random)) -> Shell {
    let (shell, names, mut random) = (Shell::new(), raw.names_section(), Random(2));
    for number in 0..count {
        synthetic::run(&mut raw.records, &mut random);
        raw.load_address = 0x1000 * (1 + random.below(10_000) as u64);
        vary(&mut raw, &mut random);
        shell.write(format!("in/{number}.profraw"), raw.bytes_with_names(&names));
    }
    shell.ok("sync -f .");
    shell
}

pub fn runs(raw: Raw, count: usize) -> Shell {
    runs_with(raw, count, |_, _| {})
}

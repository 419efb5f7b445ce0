//! The worst cases of the fast path, and the unusual kinds of input.

use profdb::{Kind, ValueKind, name_hash};

use crate::support::raw::Raw;
use crate::support::shell::Shell;
use crate::support::{Random, synthetic};
use crate::timing::{LLVM, alone, binary, measure, race, row, runs, runs_with};

const MERGE: &str = "merge in -o $OUT";
const FUNCTIONS: usize = 10_000;
const FILES: usize = 100;

pub fn run() {
    let plain = runs(binary(FUNCTIONS), FILES);
    race(&plain, "100 runs of 10,000 functions", MERGE);
    race(&plain, "  one of them", "merge in/0.profraw -o $OUT");
    plain.ok("ls in/* | awk '{ print NR + 1 \",\" $0 }' > weighted");
    race(&plain, "  with weights", "merge -f weighted -o $OUT");
    let drop_caches =
        "sync; echo 1 > /proc/sys/vm/drop_caches; profdb --version; llvm-profdata-22 --version";
    if plain.run(drop_caches).status == 0 {
        let [ours, theirs] =
            ["profdb", LLVM].map(|tool| measure(&plain, drop_caches, &format!("{tool} {MERGE}")));
        row("  with a cold page cache", ours, Some(theirs));
    }
    plain.ok("for file in in/*[123].profraw; do profdb merge $file -o $file; done
              for file in in/*[456].profraw; do profdb merge --text $file -o $file; done");
    race(&plain, "  raw, indexed and text mixed", MERGE);

    race(
        &runs(binary(FUNCTIONS).kind(Kind::IR | Kind::BYTE_COVERAGE), FILES),
        "  one-byte coverage",
        MERGE,
    );
    let mut mcdc = binary(FUNCTIONS);
    mcdc.records.iter_mut().step_by(3).for_each(|record| record.bitmap = vec![0; 4]);
    race(&runs(mcdc, FILES), "  MC/DC", MERGE);
    race(&runs(Raw { pointer_size: 4, ..binary(FUNCTIONS) }, FILES), "  32-bit", MERGE);
    race(&runs(Raw { big_endian: true, ..binary(FUNCTIONS) }, FILES), "  big-endian", MERGE);
    let old = runs(binary(FUNCTIONS).version(8), FILES);
    let [ours, theirs] =
        ["profdb", "llvm-profdata-14"].map(|tool| measure(&old, "", &format!("{tool} {MERGE}")));
    row("  raw version 8, against LLVM 14", ours, Some(theirs));
    alone(&runs(binary(FUNCTIONS).version(5), FILES), "  raw version 5", MERGE);
    race(
        &runs_with(binary(FUNCTIONS).kind(Kind::IR), FILES, call_many_targets),
        "  200 sites with 200 of 1,000 targets",
        MERGE,
    );

    for (label, functions, files) in [
        ("300 binaries of 5,000 functions", 5000, 300),
        ("12 binaries of 100,000 functions", 100_000, 12),
    ] {
        race(&different_binaries(functions, files), label, MERGE);
    }
    let busy = busy_profile(500_000);
    race(&busy, "2 indexed of 500,000 functions that ran", "merge busy busy -o $OUT");
    race(&busy, "  one to text", "merge --text busy -o $OUT");
    race(&busy, "  one from text", "merge busy.txt -o $OUT");
    race(&runs(binary(5), 100_000), "100,000 tiny files", MERGE);
    for (mode, option) in [("binary", "--binary-file"), ("debug-info", "--debug-info")] {
        race(
            &correlated(mode),
            &format!("100 runs correlated by {mode}"),
            &format!("{MERGE} {option}=app"),
        );
    }
}

fn call_many_targets(raw: &mut Raw, random: &mut Random) {
    let targets = Vec::from_iter(raw.records[..1000].iter().map(|record| name_hash(&record.name)));
    for record in &mut raw.records[..200] {
        let first = random.below(800);
        record.sites[0] = vec![
            targets[first..][..200].iter().map(|&target| (target, random.next() >> 50)).collect(),
        ];
    }
}

/// No layout and no chunk of names recurs, though most functions do.
fn different_binaries(functions: usize, files: usize) -> Shell {
    let (shell, mut raw, mut random) = (Shell::new(), binary(functions), Random(4));
    for number in 0..files {
        synthetic::run(&mut raw.records, &mut random);
        raw.records
            .iter_mut()
            .step_by(100)
            .for_each(|record| record.name = format!("own{}", random.next()).into());
        shell.write(format!("in/{number}.profraw"), raw.bytes());
    }
    shell
}

/// The opposite of coverage: every function ran, and a third have value sites, some with values.
fn busy_profile(functions: usize) -> Shell {
    let (shell, mut raw, mut random) = (Shell::new(), binary(functions).kind(Kind::IR), Random(5));
    for (number, record) in raw.records.iter_mut().enumerate() {
        record.counters.fill_with(|| 1 + (random.next() >> (44 + random.below(20))));
        if number % 3 == 0 {
            let values = Vec::from_iter((0..random.below(3) as u64).map(|size| (size, 10 - size)));
            record.sites[ValueKind::MemOpSize as usize] = vec![values, Vec::new()];
        }
    }
    shell.write("raw", raw.bytes());
    shell.ok("profdb merge raw -o busy; profdb merge --text busy -o busy.txt");
    shell
}

/// A C program with `functions` functions, of which a run calls one.
pub fn c_program(functions: usize) -> String {
    let definitions = (0..functions)
        .map(|number| format!("int function_{number}(int x) {{ return x ? {number} : 1; }}\n"));
    definitions.collect::<String>()
        + "int main(int argc, char **argv) { return function_0(argc); }\n"
}

fn correlated(mode: &str) -> Shell {
    let shell = Shell::new();
    shell.write("app.c", c_program(FUNCTIONS)).ok(&format!(
        "clang-22 -g -fprofile-instr-generate -mllvm -profile-correlate={mode} app.c -o app
         for run in $(seq {FILES}); do LLVM_PROFILE_FILE=in/$run.profraw ./app; done"
    ));
    shell
}

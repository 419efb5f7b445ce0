//! 1,000 real runs that each write over 10 MB: collected, merged afterwards, and pooled with `%m`.

use std::time::{Duration, Instant};

use crate::support::shell::Shell;
use crate::timing::LLVM;
use crate::width::c_program;

const RUNS: &str = "seq 1000 | xargs -P 2 -I{} ./app";

pub fn run() {
    let shell = Shell::new();
    shell
        .write("app.c", c_program(130_000))
        .ok("clang-22 -fprofile-instr-generate app.c -o app; LLVM_PROFILE_FILE=one ./app");
    let total = 1000 * shell.read("one").len() as u64;
    let seconds = |script: &str| {
        shell.ok("rm -rf in; mkdir in; sync -f .");
        let start = Instant::now();
        shell.ok(script);
        start.elapsed().as_secs_f64()
    };

    let script = format!(
        "mkdir in; export LLVM_PROFILE_FILE=in/%p.profraw
         exec profdb collect -o out --dir in -- sh -c '{RUNS}; touch ended'"
    );
    let (start, mut collector, mut fullest) =
        (Instant::now(), shell.command(&script).spawn().unwrap(), 0);
    while collector.try_wait().unwrap().is_none() {
        let files = walkdir::WalkDir::new(shell.path("in")).into_iter().flatten();
        fullest =
            fullest.max(files.filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum());
        std::thread::sleep(Duration::from_millis(10));
    }
    let (collected, lag) = (
        start.elapsed().as_secs_f64(),
        shell.path("ended").metadata().unwrap().modified().unwrap().elapsed().unwrap(),
    );
    shell.ok("profdb merge --weighted-input=1000,one | cmp - out");
    println!("profdb collect: {collected:.1} s, done {lag:.2?} after the last run");
    println!(
        "  the folder held at most {fullest} of {total} bytes ({:.1}%)",
        fullest as f64 * 100.0 / total as f64
    );

    for (label, pattern, tool) in [
        ("pooled with %2m", "%2m", LLVM),
        ("run, then profdb merge", "%p", "profdb"),
        ("run, then LLVM's merge", "%p", LLVM),
    ] {
        println!(
            "{label}: {:.1} s",
            seconds(&format!(
                "export LLVM_PROFILE_FILE=in/{pattern}.profraw; {RUNS}; {tool} merge in -o out"
            ))
        );
    }
}

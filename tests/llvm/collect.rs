//! `profdb collect` with real instrumented processes.

use std::time::Duration;

use crate::support::shell::{Shell, signal, wait_until};
use crate::support::{Random, records_in};

const RUNS: &str = "seq 2000 | xargs -P 8 -I{} ./app 20 > /dev/null";

/// A program with an instrumented shared library.
fn build(flags: &str) -> Shell {
    let shell = Shell::with("programs");
    shell.ok(&format!(
        "clang-22 {flags} -shared -fPIC plugin.c -o libplugin.so
         clang-22 {flags} host.c -L. -lplugin -Wl,-rpath,$PWD -o app
         LLVM_PROFILE_FILE=one.profraw ./app 20"
    ));
    shell
}

#[track_caller]
fn assert_exact(shell: &Shell, runs: u64) {
    shell.ok(&format!("profdb merge --weighted-input={runs},one.profraw -o expected"));
    assert_eq!(records_in(&shell.read("out")), records_in(&shell.read("expected")));
}

#[test]
#[ignore = "needs Clang 22"]
fn two_thousand_processes_are_each_counted_once() {
    let shell = build("-fprofile-generate");
    shell.ok(&format!("profdb collect -o out -- sh -c '{RUNS}'"));
    assert_exact(&shell, 2000);
}

#[test]
#[ignore = "needs Clang 22"]
fn also_when_the_collector_is_killed_at_random() {
    let shell = build("-fprofile-instr-generate -mllvm -runtime-counter-relocation");
    let mut random = Random(3);
    // A file for each process, to which both modules append; a pool of shared files; mapped files.
    for pattern in ["%p", "%2m", "%p-%m%c"] {
        let start = || shell.command("exec profdb collect -o out --dir in").spawn().unwrap();
        let mut runs = shell
            .command(&format!("mkdir -p in; export LLVM_PROFILE_FILE=in/{pattern}.profraw; {RUNS}"))
            .spawn()
            .unwrap();
        let mut kills = 0;
        while runs.try_wait().unwrap().is_none() {
            let mut collector = start();
            std::thread::sleep(Duration::from_millis(random.below(200) as u64));
            collector.kill().unwrap();
            collector.wait().unwrap();
            kills += 1;
        }
        let mut last = shell
            .write("in/marker.profraw", "")
            .command("exec profdb collect -o out --dir in")
            .spawn()
            .unwrap();
        wait_until(|| !shell.path("in/marker.profraw").exists());
        signal(&last, "TERM");
        assert!(
            last.wait().unwrap().success() && kills > 2 && shell.list("in").is_empty(),
            "{pattern}"
        );
        assert_exact(&shell, 2000);
    }
}

#[test]
#[ignore = "needs Clang 22, and the right to mount"]
fn a_mapped_file_waits_on_an_overlay_file_system_too() {
    let shell = Shell::new();
    shell.write(
        "slow.c",
        "#include <unistd.h>\nint main(void) { for (int i = 0; i < 50; i++) usleep(10000); }",
    );
    shell.ok("clang-22 -fprofile-instr-generate -mllvm -runtime-counter-relocation slow.c -o app
         LLVM_PROFILE_FILE=one.profraw ./app
         mkdir layers in; export LLVM_PROFILE_FILE=in/%p%c.profraw
         unshare -rm bash -ec 'mount -t tmpfs none layers; mkdir layers/{lower,upper,work}
           layers=lowerdir=layers/lower,upperdir=layers/upper,workdir=layers/work
           mount -t overlay -o $layers none in
           profdb collect -o out --dir in -- ./app'");
    assert_exact(&shell, 1);
}

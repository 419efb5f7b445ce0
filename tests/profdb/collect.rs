//! `profdb collect`, with the test in the place of the programs. `tests/llvm` has real ones.

use std::fs::File;
use std::io::Write;
use std::process::Child;

use crate::support::model::Plain;
use crate::support::raw::Raw;
use crate::support::shell::{Shell, assert_has, signal, wait_until};
use crate::support::{bytes_of, merge, records_in};

fn run_of(count: u64) -> Vec<u8> {
    Raw::new(&[Plain::new("f", 1, &[count]), Plain::new("idle", 1, &[0])]).bytes()
}

fn total(shell: &Shell) -> u64 {
    records_in(&shell.read("out"))[0].counters[0]
}

/// Starts a watcher, and waits until it is at work.
fn watch(shell: &Shell, options: &str) -> Child {
    let watcher = shell
        .write("in/first.profraw", run_of(1))
        .command(&format!("exec profdb collect -o out --dir in {options}"))
        .spawn()
        .unwrap();
    wait_until(|| shell.path("in/.profdb-collect/journal").exists());
    watcher
}

fn finish(mut watcher: Child) {
    signal(&watcher, "INT");
    assert!(watcher.wait().unwrap().success());
}

#[test]
fn a_command_gets_a_folder_and_gives_its_status() {
    let shell = Shell::new();
    shell
        .write("run", run_of(2))
        .write("out", "old")
        .write("@words", "kept")
        .write("words", "expanded");
    let script =
        r#"echo $0; for i in 1 2 3; do cp run "${LLVM_PROFILE_FILE/\%p-\%m/$i}"; done; exit 5"#;
    let collect = format!("profdb collect -sparse -o out -- bash -c '{script}' @words");
    assert_eq!(shell.expect(5, &format!("mkdir tmp; TMPDIR=tmp {collect}")).stdout, "@words\n");
    assert_eq!(
        (records_in(&shell.read("out")), shell.list("tmp")),
        (vec![Plain::new("f", 1, &[6])], vec![])
    );
    assert_has(
        &shell.fails("TMPDIR=tmp profdb collect -o out -- ./absent"),
        &["./absent: No such file"],
    );
    assert_eq!(shell.list("tmp"), [""; 0]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_command_may_use_every_core() {
    let (shell, cores) = (Shell::new(), "grep Cpus_allowed: /proc/self/status");
    let inside = shell.run(&format!("profdb collect -j 2 -o out -- {cores}")).stdout;
    assert_eq!(inside, shell.ok(cores));
}

#[test]
fn renames_apply_after_a_restart_to_a_file_shaped_like_the_journal() {
    let idle = ["x", "y"].map(|name| Plain::new(name, 1, &[0]));
    let with = |a, b| [&[Plain::new("a", 1, &[a]), Plain::new("b", 1, &[b])], &idle[..]].concat();
    let run = bytes_of(&merge(&[Raw::new(&with(5, 100)).bytes()]));
    let shell = Shell::new();
    shell.write("swap", "a b\nb a\n").write("in/1.profraw", &run).write("in/bad.profraw", "?");
    let collect = "profdb collect -o out --dir in -r swap -- true";
    shell.fails(collect);
    shell.write("in/2.profraw", &run).ok("test -f in/.profdb-collect/journal; rm in/bad.profraw");
    shell.ok(collect);
    assert_eq!(records_in(&shell.read("out")), with(200, 10));
}

#[test]
fn signals_are_passed_on() {
    let shell = Shell::new();
    let script =
        "trap 'cp run in/last.profraw; exit 9' TERM; touch ready; while sleep 0.01; do :; done";
    let mut collector = shell
        .write("run", run_of(4))
        .command(&format!("exec profdb collect -o out --dir in -- bash -c \"{script}\""))
        .spawn()
        .unwrap();
    wait_until(|| shell.path("ready").exists());
    signal(&collector, "TERM");
    assert_eq!((collector.wait().unwrap().code(), total(&shell)), (Some(9), 4));
}

#[test]
fn a_run_without_profiles_leaves_the_output_alone() {
    let shell = Shell::new();
    assert_has(
        &shell
            .write("out", "old")
            .write("in/empty.profraw", "")
            .warns("profdb collect -o out --dir in -- true"),
        &["found no profiles"],
    );
    assert_eq!((shell.read("out"), shell.list("in")), (b"old".to_vec(), vec![]));
}

#[test]
#[cfg(target_os = "linux")]
fn a_file_waits_for_as_long_as_it_is_open() {
    let shell = Shell::new();
    let (watcher, whole) = (watch(&shell, ""), run_of(10));
    let mut file = File::create(shell.path("in/slow.profraw")).unwrap();
    file.write_all(&whole).unwrap();
    // A later file is counted and deleted, while the one that looks whole is not.
    shell.write("in/quick.profraw", run_of(100));
    wait_until(|| {
        !shell.path("in/quick.profraw").exists()
            && shell.list("in/.profdb-collect").iter().all(|name| !name.contains("quick"))
    });
    file.write_all(&whole).unwrap();
    drop(file);
    finish(watcher);
    assert_eq!((total(&shell), shell.list("in")), (121, vec![]));
}

#[test]
#[cfg(target_os = "linux")]
fn a_file_still_open_at_the_end_stays() {
    let shell = Shell::new();
    shell.write("in/done.profraw", run_of(1)).write("in/open.profraw", run_of(10));
    assert_has(
        &shell.warns("profdb collect -o out --dir in -- true 3>> in/open.profraw"),
        &["in/open.profraw: a process still has it open"],
    );
    assert_eq!((total(&shell), shell.list("in")), (1, vec!["open.profraw".into()]));
}

#[test]
#[cfg(target_os = "linux")]
fn a_killed_collector_is_taken_over_and_a_second_one_refused() {
    let shell = Shell::new();
    let mut watcher = watch(shell.write("map", "f g\ng h\n"), "-r map");
    assert_has(
        &shell.fails("profdb collect -o out --dir in -- true"),
        &["another `profdb collect`"],
    );
    watcher.kill().unwrap();
    watcher.wait().unwrap();
    assert_has(&shell.fails("profdb merge in -o out"), &["a collection is unfinished"]);

    // As if killed between writing the journal and deleting the file, and after a claim.
    shell
        .write("in/.profdb-collect/0.first.profraw", run_of(1))
        .write("in/.profdb-collect/1.claimed.profraw", run_of(10));
    shell
        .write("in/later.profraw", run_of(100))
        .ok("profdb collect -o out --dir in -r map -- true");
    assert_eq!(
        (&records_in(&shell.read("out"))[0], shell.list("in")),
        (&Plain::new("g", 1, &[111]), vec![])
    );
}

#[test]
fn only_merged_raw_profiles_are_deleted() {
    let shell = Shell::new();
    shell
        .write("in/good.profraw", run_of(1))
        .write("in/cut.profraw", &run_of(10)[..150])
        .write("in/other.txt", run_of(100));
    shell.write("in/below/deep.profraw", run_of(1000)).ok("ln -s other.txt in/link.profraw");
    assert_has(
        &shell.fails("profdb collect -o out --dir in -- true"),
        &["warning: in/cut.profraw: ", "no counts are lost"],
    );
    assert!(!shell.path("out").exists());
    assert_has(
        &shell.warns("profdb collect -o out --dir in --failure-mode=all -- true"),
        &["warning: in/cut.profraw: "],
    );
    assert_eq!(
        (total(&shell), shell.list("in").join(" ")),
        (1, "below cut.profraw link.profraw other.txt".into())
    );
}

#[test]
fn a_journal_of_the_first_format_still_opens() {
    let shell = Shell::new();
    let sums = crate::support::bytes_of(&crate::support::merge(&[run_of(5)]));
    shell.write(
        "in/.profdb-collect/journal",
        [&b"PROFDBJ1\x01\0\0\0\0\0\0\0\x07\0\0\0\0\0\0\0"[..], &sums].concat(),
    );
    shell
        .write("in/.profdb-collect/7.counted.profraw", run_of(5))
        .ok("profdb collect -o out --dir in -- true");
    assert_eq!((total(&shell), shell.list("in")), (5, vec![]));
}

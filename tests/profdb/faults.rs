//! Signals, full disks, and files that change: each test really causes its fault.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::sync::LazyLock;
use std::time::Instant;

use profdb::{Correlation, Correlator, ErrorKind, FailureMode, IndexedProfile, Merger, Source};

use crate::support::model::Plain;
use crate::support::raw::Raw;
use crate::support::shell::{Shell, assert_has, signal, wait_until};
use crate::support::{Random, bytes_of, data, merge, options, records_in, synthetic};

/// An indexed profile that takes a while to write.
static LARGE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut records = synthetic::program(150_000, &mut Random(1));
    synthetic::run(&mut records, &mut Random(2));
    bytes_of(&merge(&[Raw::new(&records).bytes()]))
});

const DOUBLE_IN_PLACE: &str = "exec profdb merge work/out work/out -o work/out";

#[test]
fn kill_9_at_any_moment_leaves_the_old_output_or_the_new() {
    let shell = Shell::new();
    let start = Instant::now();
    shell.write("work/out", &*LARGE).ok(DOUBLE_IN_PLACE);
    let (duration, doubled) = (start.elapsed(), shell.read("work/out"));
    for step in 0..=12 {
        let mut merge = shell.write("work/out", &*LARGE).command(DOUBLE_IN_PLACE).spawn().unwrap();
        match step {
            // At least once, while it is writing.
            0 => wait_until(|| shell.list("work").len() > 1),
            _ => std::thread::sleep(duration * step / 12),
        }
        merge.kill().unwrap();
        merge.wait().unwrap();
        let out = shell.read("work/out");
        assert!(out == *LARGE || out == doubled);
    }
    assert!(shell.list("work").len() > 1);
    shell.ok("profdb merge work | cmp - work/out");
}

#[test]
fn an_interrupt_leaves_the_old_output_and_nothing_else() {
    for (name, number) in [("INT", 2), ("TERM", 15), ("HUP", 1)] {
        let shell = Shell::new();
        // The merge may win the race with the signal, and then has to be tried again.
        wait_until(|| {
            let mut merge = shell
                .write("work/out", &*LARGE)
                .command("exec env --default-signal profdb merge --text work/out -o work/out")
                .spawn()
                .unwrap();
            wait_until(|| shell.list("work").len() > 1 || merge.try_wait().unwrap().is_some());
            if merge.try_wait().unwrap().is_none() {
                signal(&merge, name);
            }
            let status = merge.wait().unwrap();
            assert_eq!(shell.list("work"), ["out"]);
            status.signal() == Some(number) && shell.read("work/out") == *LARGE
        });
    }
}

#[test]
fn a_write_that_fails_leaves_the_old_output() {
    let shell = Shell::new();
    let error =
        shell.write("work/out", &*LARGE).fails(&format!("ulimit -f 1000; {DOUBLE_IN_PLACE}"));
    assert_has(&error, &["error: work/out: File too large"]);
    assert!(shell.read("work/out") == *LARGE && shell.list("work") == ["out"]);
    assert_has(
        &shell.fails("profdb merge work -o gone/out"),
        &["error: gone/out: No such file or directory"],
    );
    if cfg!(target_os = "linux") {
        assert_has(
            &shell.fails("profdb merge work -o /dev/full"),
            &["error: /dev/full: No space left on device"],
        );
        // Not even root may make a file here.
        assert_has(&shell.fails("profdb merge work -o /sys/out"), &["error: /sys/out: "]);
    }
}

#[test]
fn the_output_has_ordinary_permissions_and_links_are_written_through() {
    let shell = Shell::with("cases/v10-ir-clang22");
    assert_has(&shell.ok("umask 027; profdb merge a.profraw -o out; ls -l out"), &["-rw-r-----"]);
    assert_has(
        &shell.ok("chmod 604 out; profdb merge a.profraw -o out; ls -l out"),
        &["-rw----r--"],
    );
    shell.ok("profdb merge a.profraw -o /dev/null; test -c /dev/null");
    shell.ok("mkfifo pipe; profdb merge a.profraw -o pipe & cmp pipe out; wait $!; test -p pipe");
    shell.ok("mkdir in; ln -s ../target in/link");
    // The link leads nowhere the first time, and to a file the second.
    for _ in 0..2 {
        shell.ok("profdb merge a.profraw -o in/link; test -L in/link; cmp target out");
    }
    shell.ok(
        "echo x > held; profdb merge a.profraw -o /dev/stdout >> held; cmp held <(echo x; cat out)",
    );
}

#[test]
fn no_output_replaces_a_file_that_the_command_only_reads() {
    let shell = Shell::with("correlation");
    shell.write("a", "f\n1\n1\n1\n").write("list", "a\n").write("renames", "f g\n");
    shell.ok("cp $(ls *.elf | head -n 1) app; cp $DATA/contextual/run1.ctxprofdata tree");
    let before = shell.ok("cksum *");
    for words in [
        "show a -o ./a",
        "show --debug-info=app -o app",
        "show tree --names a -o a",
        "merge -f list -o list",
        "merge a -r renames -o renames",
        "merge a --binary-file=app -o app",
        "merge a -o out --report=a",
    ] {
        assert_has(&shell.fails(&format!("profdb {words}")), &["cannot be the same as the output"]);
        assert_eq!(shell.ok("cksum *"), before, "{words}");
    }
}

#[test]
fn an_input_truncated_while_mapped_gives_a_message() {
    for command in ["show --all-functions", "merge", "merge --text", "lookup --prefix _R"] {
        let shell = Shell::new();
        let mut command =
            shell.write("input", &*LARGE).command(&format!("exec profdb {command} input"));
        let mut process = command
            .env("RAYON_NUM_THREADS", "2")
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        // It now waits on the full pipe, with most of the file yet to read.
        process.stdout.as_mut().unwrap().read_exact(&mut [0; 1000]).unwrap();
        File::create(shell.path("input")).unwrap();
        let output = process.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert_has(
            &String::from_utf8_lossy(&output.stderr),
            &["error: input: the file changed", "cut short"],
        );
    }
}

#[test]
fn an_input_that_changes_while_it_is_added_fails_every_mode() {
    for read_inputs in [false, true] {
        let shell = Shell::with("correlation");
        let input = shell.path("binary-1.profraw");
        // The search for the executable happens while the profile is being added.
        let correlator = Correlator::by_build_id(Correlation::Binary, move |_| {
            File::options().append(true).open(&input).unwrap().write_all(&[0; 8]).unwrap();
            Some(data("correlation/binary.elf"))
        });
        let mut merger = Merger::new(options(|options| {
            (options.failure_mode, options.read_inputs) = (FailureMode::Warn, read_inputs)
        }))
        .with_correlator(correlator);
        assert!(matches!(
            merger.add(shell.path("binary-1.profraw")).unwrap_err().kind(),
            ErrorKind::Changed
        ));
        assert!(merger.finish().is_err());
    }
}

#[test]
fn the_library_holds_on_to_no_input_and_readers_outlive_a_merge() {
    let shell = Shell::new();
    let path = shell.write("profile", &*LARGE).path("profile");
    let (mapped, read) = (IndexedProfile::open(&path).unwrap(), Source::read(&path).unwrap());
    let mut merger = Merger::default();
    merger.add_all([&path, &path]).unwrap();
    let merged = merger.finish().unwrap();
    merged.save(&path).unwrap();
    std::thread::scope(|scope| {
        _ = scope.spawn(|| {
            assert!(
                mapped.source()[..] == LARGE[..] && mapped.records().all(|record| record.is_ok())
            )
        })
    });

    let (mut merger, doubled) = (Merger::default(), shell.read("profile"));
    merger.add(&path).unwrap();
    fs::write(&path, "").unwrap();
    assert!(bytes_of(&merger.finish().unwrap()) == doubled && read[..] == LARGE[..]);
}

#[test]
fn a_hundred_thousand_inputs_need_few_descriptors() {
    let shell = Shell::new();
    fs::create_dir(shell.path("in")).unwrap();
    for number in 0..100_000 {
        // Links are quicker to make than files, but one file can have only so many.
        let original = format!("original{}", number / 20_000);
        if number % 20_000 == 0 {
            shell.write(&original, Raw::new(&[Plain::new("f", 1, &[1])]).bytes());
        }
        fs::hard_link(shell.path(original), shell.path(format!("in/{number}"))).unwrap();
    }
    shell.ok("find in -type f > list");
    for inputs in ["in", "-f list", "@list"] {
        shell.ok(&format!("ulimit -n 256; profdb merge -j 8 {inputs} -o out"));
        assert_eq!(records_in(&shell.read("out")), [Plain::new("f", 1, &[100_000])]);
    }
}

#[test]
fn a_closed_pipe_ends_the_program_quietly() {
    let shell = Shell::new();
    for command in ["show --all-functions", "merge --text", "lookup --prefix _R --json"] {
        assert_eq!(
            shell.write("input", &*LARGE).warns(&format!("profdb {command} input | head -n 1")),
            ""
        );
    }
}

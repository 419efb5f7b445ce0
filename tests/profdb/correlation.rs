//! Raw profiles whose records are in their executables.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use bstr::ByteSlice;
use profdb::{Correlation, Correlator, Merger};

use crate::support::shell::{Shell, assert_has};
use crate::support::{data, records_of};

#[test]
fn both_modes_give_what_llvm_does() {
    let shell = Shell::with("correlation");
    shell.ok("profdb merge --text --debug-info=debug-info.elf debug-info-[12].profraw -o out");
    shell.ok("cmp out debug-info.expected.proftext");
    shell.ok("cat binary-[12].profraw | profdb merge --text --binary-file binary.elf - -o out");
    shell.ok("cmp out binary.expected.proftext");
    shell.ok(
        "profdb show --debug-info=debug-info.elf --show-format=yaml | cmp - debug-info.probes.yaml",
    );
    assert_eq!(
        shell.ok("profdb show --debug-info=debug-info.elf --detailed-summary"),
        "Counters section size: 0x48 bytes\nFound 5 functions\n"
    );
}

#[test]
fn a_wrong_executable_or_option_is_refused() {
    let shell = Shell::with("correlation");
    for (words, message) in [
        (
            "--binary-file=binary.elf debug-info-1.profraw",
            "its build id is b8550727748c7aad9e47b5865470a49fdfb7f89d, \
             but that of binary.elf is dd3b",
        ),
        (
            "--debug-info=binary.elf binary-1.profraw",
            "could not find any profile data metadata in correlated file",
        ),
        (
            "--binary-file=debug-info.elf debug-info-1.profraw",
            "could not find section (__llvm_covdata)",
        ),
        ("--binary-file=tiny.c binary-1.profraw", "tiny.c: unable to correlate profile"),
        ("--binary-file=a --debug-info=b x", "Expected only one of"),
        (
            "--correlate=binary x",
            "Expected --debuginfod or --debug-file-directory when --correlate is provided",
        ),
        (
            "--debug-file-directory=. x",
            "Expected --correlate when --debug-file-directory is provided",
        ),
    ] {
        assert_has(&shell.fails(&format!("profdb merge {words} -o out")), &[message]);
    }
}

#[test]
fn a_counter_section_that_claims_every_address_is_refused() {
    // The address, offset and size in the section's header.
    let fields = |words: [u64; 3]| words.map(u64::to_le_bytes).concat();
    let shell = Shell::with("correlation");
    let executable = shell
        .read("binary.elf")
        .replace(fields([0xc7c0, 0x97c0, 0x48]), fields([0, 0x97c0, u64::MAX]));
    shell.write("huge", executable);
    assert_has(
        &shell.fails("profdb merge --binary-file=huge binary-1.profraw -o out"),
        &["it has 72 bytes of counters, but huge has 18446744073709551615"],
    );
}

#[test]
fn each_executable_is_looked_for_once() {
    let searches = Arc::new(AtomicUsize::new(0));
    let counter = searches.clone();
    let mut merger = Merger::default().with_correlator(Correlator::by_build_id(
        Correlation::DebugInfo,
        move |_| {
            counter.fetch_add(1, Ordering::Relaxed);
            Some(data("correlation/debug-info.elf"))
        },
    ));
    merger.add_all(vec![data("correlation/debug-info-1.profraw"); 200]).unwrap();
    let records = records_of(&merger.finish().unwrap());
    assert!(records.iter().find(|record| record.name == b"main").unwrap().counters.contains(&200));
    assert_eq!(searches.load(Ordering::Relaxed), 1);
}

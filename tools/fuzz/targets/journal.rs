//! What an interrupted collection left behind.

#![no_main]

use std::fs;

use profdb::{Collector, Merger};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let folder = tempfile::tempdir().unwrap();
    let journal = folder.path().join(".profdb-collect/journal");
    fs::create_dir(journal.parent().unwrap()).unwrap();
    fs::write(&journal, bytes).unwrap();

    let outcome = Collector::open(folder.path(), Merger::default)
        .and_then(|collector| collector.finish(|_| true, |_| Ok(())));
    // The only copy of the sums stays, unless they have been handed over.
    assert!(outcome.is_ok() || fs::read(&journal).unwrap() == bytes);
});

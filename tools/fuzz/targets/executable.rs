#![no_main]

use profdb::{Correlation, Correlator, Input, Merger};

const RAWS: [(Correlation, &[u8]); 2] = [
    (Correlation::Binary, include_bytes!("../../../tests/data/correlation/binary-1.profraw")),
    (
        Correlation::DebugInfo,
        include_bytes!("../../../tests/data/correlation/debug-info-1.profraw"),
    ),
];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    _ = profdb::executable_symbols(&file);
    for (correlation, raw) in RAWS {
        if let Ok(correlator) = Correlator::from_file(correlation, &file) {
            let mut merger = Merger::default().with_correlator(correlator);
            _ = merger.add(Input::bytes("raw", raw)).and_then(|()| merger.finish()?.to_database());
        }
    }
});

//! The file of `merge --remapping-file`.
#![no_main]

use profdb_fuzz::saved_text;
use profdb_fuzz::syntax::renames;

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let text = saved_text::decode(file);
    saved_text::check_encodings(&text, renames);
    saved_text::check_line_ends(&text, renames);

    let Ok(rules) = renames(&text) else { return };
    // The printed rules read back, and a later rule for the same name changes nothing.
    let mut printed = Vec::new();
    for (old, new) in &rules {
        printed.extend([old, &b" "[..], new, b"\n", old, b"\tignored\n"].concat());
    }
    assert_eq!(renames(&printed), Ok(rules));
});

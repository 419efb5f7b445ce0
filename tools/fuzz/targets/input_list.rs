//! The list of `merge -f`.
#![no_main]

use profdb_fuzz::saved_text;
use profdb_fuzz::syntax::{self, BadLine};

/// Each weight with its path, as if no file had a comma in its name.
fn parse(text: &[u8]) -> Result<Vec<(u64, Vec<u8>)>, BadLine> {
    syntax::check_input_list(text, |_| false)?;
    Ok(syntax::input_list(text).map(|entry| (entry.weight.get(), entry.path.to_vec())).collect())
}

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let text = saved_text::decode(file);
    saved_text::check_encodings(&text, parse);
    saved_text::check_line_ends(&text, parse);
    assert_eq!(syntax::check_input_list(&text, |_| true), Ok(()));

    // What `--dump-input-file-list` prints is a list of the same inputs.
    let mut dump = Vec::new();
    for entry in syntax::input_list(&text) {
        dump.extend([format!("{},", entry.weight).as_bytes(), entry.path, b"\n"].concat());
    }
    assert_eq!(syntax::check_input_list(&dump, |_| false), Ok(()));
    assert!(syntax::input_list(&dump).eq(syntax::input_list(&text)));
});

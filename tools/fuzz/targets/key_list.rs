//! The list of `lookup --md5-file`.
#![no_main]

use profdb::Hex;
use profdb_fuzz::saved_text;
use profdb_fuzz::syntax::{self, BadLine, KeyList};

/// Goes on past a bad line, so that those after it are compared too.
fn parse_in_pieces(text: &[u8], piece_bytes: usize) -> Vec<Result<u64, BadLine>> {
    let mut list = KeyList::default();
    let mut keys = Vec::new();
    for piece in text.chunks(piece_bytes) {
        keys.extend(list.feed(piece));
    }
    keys.extend(list.finish());
    keys
}

fn parse(text: &[u8]) -> Vec<Result<u64, BadLine>> {
    parse_in_pieces(text, usize::MAX)
}

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let text = saved_text::decode(file);
    saved_text::check_encodings(&text, parse);
    saved_text::check_line_ends(&text, parse);

    let keys = parse(&text);
    for piece_bytes in [1, 7] {
        assert_eq!(parse_in_pieces(&text, piece_bytes), keys);
    }
    for key in keys.into_iter().flatten() {
        let md5sum = format!("{}0123456789abcdef  -", Hex(&key.to_le_bytes()));
        for printed in [key.to_string(), format!("{key:#018x}"), format!("0X{key:X}"), md5sum] {
            assert_eq!(syntax::md5_key(printed.as_bytes()), Ok(key));
        }
    }
});

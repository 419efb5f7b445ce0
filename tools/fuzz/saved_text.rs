//! One text as different editors and shells would save it.

use std::fmt::Debug;
use std::io::Read;

use bstr::ByteSlice;

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// The text that the command line takes from a file with these bytes.
pub fn decode(file: &[u8]) -> Vec<u8> {
    let mut text = Vec::new();
    profdb::decode_text(file).read_to_end(&mut text).unwrap();
    text
}

/// Asserts that a byte-order mark or UTF-16 does not change what `parse` finds in `text`.
pub fn check_encodings<T: PartialEq + Debug>(text: &[u8], parse: impl Fn(&[u8]) -> T) {
    if text.starts_with_str(BYTE_ORDER_MARK) {
        return;
    }
    let marked = [BYTE_ORDER_MARK.as_bytes(), text].concat();
    let mut files = Vec::new();
    if let Ok(marked) = marked.to_str() {
        files.push(marked.encode_utf16().flat_map(u16::to_le_bytes).collect());
        files.push(marked.encode_utf16().flat_map(u16::to_be_bytes).collect());
    }
    files.push(marked);

    let expected = parse(text);
    for file in files {
        assert_eq!(parse(&decode(&file)), expected, "in {:?}", file.as_bstr());
    }
}

/// Asserts the same of CRLF, of white space around lines, and of a last newline or none.
pub fn check_line_ends<T: PartialEq + Debug>(text: &[u8], parse: impl Fn(&[u8]) -> T) {
    let expected = parse(text);
    for variant in [
        text.replace("\n", "\r\n"),
        text.replace("\n", " \t\n "),
        [text, b"\n"].concat(),
        text.trim_ascii_end().to_vec(),
    ] {
        assert_eq!(parse(&variant), expected, "in {:?}", variant.as_bstr());
    }
}

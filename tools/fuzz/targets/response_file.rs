//! The words of `@FILE`.
#![no_main]

use bstr::ByteSlice;
use profdb_fuzz::saved_text;
use profdb_fuzz::syntax::response_words;

fn escaped(word: &[u8]) -> Vec<u8> {
    word.iter().flat_map(|&byte| [b'\\', byte]).collect()
}

fn quoted(word: &[u8], quote: &str) -> Vec<u8> {
    let inner = word.replace(r"\", r"\\").replace(quote, format!(r"\{quote}"));
    [quote.as_bytes(), &inner, quote.as_bytes()].concat()
}

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let text = saved_text::decode(file);
    let words = response_words(&text);
    saved_text::check_encodings(&text, response_words);

    // Quotes and backslashes can make white space part of a word.
    if text.find_byteset(r#""'\"#).is_none() {
        saved_text::check_line_ends(&text, response_words);
        assert!(words.iter().eq(text.fields_with(|c| c.is_ascii_whitespace())));
    }

    for spell in [escaped, |word: &[u8]| quoted(word, "'"), |word: &[u8]| quoted(word, "\"")] {
        let respelled = bstr::join("\r\n", words.iter().map(|word| spell(word)));
        assert_eq!(response_words(&respelled), words);
    }
});

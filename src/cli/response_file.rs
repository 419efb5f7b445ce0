//! Expanding `@FILE` into the words in FILE.

use std::ffi::OsString;
use std::path::Path;

use bstr::ByteSlice;
use profdb::Printable;

use super::{Result, failure, files};

const MOST_NESTING: usize = 32;
/// Files that each name the next twice would otherwise multiply without end.
const MOST_FILES: usize = 10_000;
const MOST_WORDS: usize = 10_000_000;

/// A word that names no file stays as it is. So do those of the command that `collect` runs.
pub fn expand(words: &[OsString]) -> Result<Vec<OsString>> {
    let mut expansion = Expansion::default();
    words.iter().try_for_each(|word| expansion.push(word.clone(), 0))?;
    Ok(expansion.words)
}

#[derive(Default)]
struct Expansion {
    words: Vec<OsString>,
    files: usize,
    is_in_command: bool,
}

impl Expansion {
    fn push(&mut self, word: OsString, depth: usize) -> Result<()> {
        let path = word.as_encoded_bytes().strip_prefix(b"@").map(ByteSlice::to_path_lossy);
        let Some(path) = path.filter(|path| !self.is_in_command && path.exists()) else {
            self.is_in_command |=
                word == "--" && self.words.get(1).is_some_and(|command| command == "collect");
            self.words.push(word);
            return Ok(());
        };
        self.files += 1;
        if depth >= MOST_NESTING || self.files > MOST_FILES || self.words.len() > MOST_WORDS {
            return Err(failure!(
                "{}: over a limit: response files may nest {MOST_NESTING} deep, and be {MOST_FILES} with \
                 {MOST_WORDS} words in all; does one include itself?",
                Printable::path(&path)
            ));
        }
        split(&files::read_text(&Path::new(".").join(&path))?)
            .into_iter()
            .try_for_each(|word| self.push(word, depth + 1))
    }
}

/// White space parts words, quotes group them, and a backslash escapes, within quotes too.
fn split(text: &[u8]) -> Vec<OsString> {
    let (mut words, mut word, mut quote) = (Vec::new(), Vec::new(), None);
    let mut end_word = |word: &mut Vec<u8>| {
        words.extend((!word.is_empty()).then(|| word.to_os_str_lossy().into_owned()));
        word.clear();
    };
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        match (byte, quote) {
            // On Windows it parts a path.
            (b'\\', _) if !cfg!(windows) => word.push(bytes.next().unwrap_or(byte)),
            (b'"' | b'\'', None) => quote = Some(byte),
            (_, Some(open)) if byte == open => quote = None,
            (_, None) if byte.is_ascii_whitespace() => end_word(&mut word),
            _ => word.push(byte),
        }
    }
    end_word(&mut word);
    words
}

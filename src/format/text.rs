//! The lines, numbers and header flags of the text format.

use std::io::Read;
use std::mem::MaybeUninit;

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::crew::Crew;
use crate::error::Result;
use crate::model::Kind;

const TOUCHED_AT_ONCE: usize = 1 << 20;

/// How a call target or vtable with no known name is spelled.
pub(crate) const UNKNOWN_TARGET: &[u8] = b"** External Symbol **";

/// The header line that is followed by the traces.
pub(crate) const TRACES_FLAG: &str = ":temporal_prof_traces";

/// A header line that sets flags.
pub(crate) struct Flag {
    pub line: &'static str,
    pub kind: Kind,
    /// The comment that LLVM writes above it.
    pub comment: &'static str,
}

/// In the order of writing.
pub(crate) const FLAGS: [Flag; 5] = [
    Flag {
        line: ":csir",
        kind: Kind::CONTEXT_SENSITIVE,
        comment: "CSIR level Instrumentation Flag",
    },
    Flag { line: ":ir", kind: Kind::IR, comment: "IR level Instrumentation Flag" },
    Flag {
        line: ":entry_first",
        kind: Kind::ENTRY_FIRST,
        comment: "Always instrument the function entry block",
    },
    Flag {
        line: ":instrument_loop_entries",
        kind: Kind::LOOP_ENTRIES,
        comment: "Always instrument the loop entry blocks",
    },
    Flag {
        line: ":single_byte_coverage",
        kind: Kind::BYTE_COVERAGE,
        comment: "Instrument block coverage",
    },
];

/// Reads a text file as people save it, without its byte-order mark.
///
/// UTF-16 becomes UTF-8. All other bytes pass unchanged, because names and paths need not be UTF-8.
pub fn decode_text(file: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file)
}

pub(crate) fn decode_all(file: &[u8], crew: Crew) -> Result<Vec<u8>> {
    let mut text = Vec::with_capacity(file.len());
    if crew == Crew::Team && file.len() > TOUCHED_AT_ONCE {
        // The page faults take longer than the copying, and those can be shared.
        let parts = text.spare_capacity_mut().chunks_mut(TOUCHED_AT_ONCE);
        crew.map(parts, |part| part.fill(MaybeUninit::zeroed()));
    }
    decode_text(file).read_to_end(&mut text)?;
    Ok(text)
}

/// The lines that carry content, without trailing white space. Blank lines and comments do not.
///
/// A lone carriage return ends a line too, or one comment would hide a whole file.
#[derive(Debug, Clone)]
pub(crate) struct Lines<'a> {
    rest: &'a [u8],
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { rest: text }
    }

    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }
}

impl<'a> Iterator for Lines<'a> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        while !self.rest.is_empty() {
            let end = match self.rest {
                // Most lines are a count of one digit.
                [b'0'..=b'9', b'\n', ..] => return self.rest.split_off(..2).map(|line| &line[..1]),
                rest => memchr::memchr2(b'\n', b'\r', rest).map_or(rest.len(), |at| at + 1),
            };
            let line = self.rest.split_off(..end)?.trim_ascii_end();
            if line.first().is_some_and(|&first| first != b'#') {
                return Some(line);
            }
        }
        None
    }
}

/// Digits only: leading zeros are allowed, and a sign is not.
#[inline]
pub(crate) fn parse_decimal(text: &[u8]) -> Option<u64> {
    parse_digits(text.trim_ascii_start(), 10)
}

/// A number whose prefix gives its base, as in C: `0x`, `0b`, and `0o` or `0` for octal.
pub(crate) fn parse_prefixed(text: &[u8]) -> Option<u64> {
    match text.trim_ascii_start() {
        [b'0', b'x' | b'X', digits @ ..] => parse_digits(digits, 16),
        [b'0', b'b' | b'B', digits @ ..] => parse_digits(digits, 2),
        [b'0', b'o', digits @ ..] | digits @ [b'0', ..] => parse_digits(digits, 8),
        digits => parse_digits(digits, 10),
    }
}

#[inline]
fn parse_digits(digits: &[u8], base: u32) -> Option<u64> {
    digits.first()?;
    digits.iter().try_fold(0_u64, |number, &digit| {
        number.checked_mul(base.into())?.checked_add(char::from(digit).to_digit(base)?.into())
    })
}

/// Whether `line`, coming after a record's counters, continues that record.
///
/// Swift's names start with `$` too, but no number follows it.
pub(crate) fn continues_record(line: &[u8]) -> bool {
    line.strip_prefix(b"$").map_or_else(|| parse_decimal(line), parse_prefixed).is_some()
}

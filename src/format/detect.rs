//! Telling formats apart by their content.

use std::fmt;
use std::io::Read;

use bstr::ByteSlice;

use super::{contextual, indexed, lprf, raw, text};
use crate::error::{Error, ErrorKind, Result};

/// A file format that profdb recognises.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// What an instrumented process writes: `.profraw`.
    Raw,
    /// What compilers and `llvm-cov` read: `.profdata`.
    Indexed,
    /// The text form: `.proftext`.
    Text,
    /// The indexed format of March 2014.
    Lprf,
    /// Call trees of counters, as a bitstream: `.ctxprofdata`.
    Contextual,
    /// The same as YAML.
    ContextualYaml,
    /// A sample profile, binary or text. It is recognised only to be refused by name.
    Sample,
    /// A raw MemProf file. Likewise.
    RawMemProf,
}

/// Why a contextual profile is refused where records are wanted.
pub(crate) const NO_RECORDS: &str = "it has call trees, not function records";

const RAW_MEMPROF_MAGIC: &[u8] = b"\x81rforpm\xff";
/// LLVM 19 wrote no magic number; these bytes open its outermost block.
const CONTEXTUAL_LLVM_19: &[u8] = b"\x21\x08\0\0";
/// Enough text to get past the comments at the top of a file.
const TEXT_WINDOW: u64 = 64 << 10;

impl Format {
    /// The format of a file, from its first bytes. File names play no part.
    pub fn detect(bytes: &[u8]) -> Result<Self> {
        let is_sample = || {
            let magic = leb128::read::unsigned(&mut &bytes[..]);
            magic.is_ok_and(|magic| magic.to_be_bytes().starts_with(b"SPROF42"))
        };
        Ok(match bytes {
            [] => return Err(ErrorKind::Empty.into()),
            _ if raw::Target::of_magic(bytes).is_some() => Self::Raw,
            _ if bytes.starts_with(&indexed::MAGIC) => Self::Indexed,
            _ if bytes.starts_with(&lprf::MAGIC) && bytes[4..].iter().take(4).any(|&b| b == 0) => {
                Self::Lprf
            }
            _ if bytes.starts_with(RAW_MEMPROF_MAGIC) => Self::RawMemProf,
            _ if is_sample() => Self::Sample,
            // A bitstream's first block header holds zeros, which tells it from a function's name.
            _ if bytes.starts_with(contextual::MAGIC) && bytes.get(6) == Some(&0) => {
                Self::Contextual
            }
            _ if bytes.starts_with(CONTEXTUAL_LLVM_19) => Self::Contextual,
            _ => return Self::detect_text(bytes),
        })
    }

    fn detect_text(bytes: &[u8]) -> Result<Self> {
        let mut window = Vec::new();
        text::decode_text(bytes).take(TEXT_WINDOW).read_to_end(&mut window)?;
        let is_text =
            |c: char| c != char::REPLACEMENT_CHARACTER && (!c.is_control() || c.is_whitespace());
        if !window.chars().take(8).all(is_text) {
            let start = bytes.iter().copied().take(8).collect();
            return Err(Error::from(ErrorKind::Unrecognized { start }).at(0));
        }

        let mut lines = text::Lines::new(&window);
        let (first, second) = (lines.next().unwrap_or_default(), lines.next().unwrap_or_default());
        if text::parse_prefixed(second).is_some() {
            return Ok(Self::Text);
        }
        let yaml_starts = ["Contexts:", "FlatProfiles:", "- ", "---", "%YAML", "{"];
        let is_count = |field: &[u8]| text::parse_decimal(field).is_some();
        let name_and_two_counts = first.rsplitn_str(3, ":").map(is_count).eq([true, true, false]);
        Ok(if yaml_starts.iter().any(|start| first.trim_ascii_start().starts_with_str(start)) {
            Self::ContextualYaml
        } else if name_and_two_counts {
            Self::Sample
        } else {
            Self::Text
        })
    }

    /// Whether this is either form of a contextual profile.
    pub fn is_contextual(self) -> bool {
        matches!(self, Self::Contextual | Self::ContextualYaml)
    }

    /// The error for meeting this format where another was wanted.
    pub(crate) fn refuse(self, remedy: &'static str) -> Error {
        let remedy = match self {
            Self::Sample => "use llvm-profdata with --sample",
            Self::RawMemProf => "use llvm-profdata with --profiled-binary",
            _ => remedy,
        };
        ErrorKind::Unsupported { format: self, remedy }.into()
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Raw => "a raw profile",
            Self::Indexed => "an indexed profile",
            Self::Text => "a text profile",
            Self::Lprf => "an LPRF profile",
            Self::Contextual | Self::ContextualYaml => "a contextual profile",
            Self::Sample => "a sample profile",
            Self::RawMemProf => "a raw MemProf profile",
        })
    }
}

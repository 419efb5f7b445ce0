//! The layouts of the files, and the parts that several formats share.

pub(crate) mod contextual;
mod cursor;
mod detect;
pub(crate) mod indexed;
pub(crate) mod lprf;
pub(crate) mod names;
pub(crate) mod raw;
pub(crate) mod release;
pub(crate) mod text;
pub(crate) mod value_block;

pub use text::decode_text;

pub(crate) use cursor::{Cursor, Endian};
pub(crate) use detect::NO_RECORDS;

use crate::error::{Error, Result};
use crate::model::Kind;

/// Splits the second word of a raw or indexed profile, found at `offset`.
pub(crate) fn split_version_word(word: u64, offset: usize) -> Result<(u32, Kind)> {
    let unknown = || Error::malformed("flags", format_args!("{word:#018x}"), "only bits 55 to 63");
    Ok((word as u32, Kind::from_version_word(word).ok_or_else(|| unknown().at(offset))?))
}

/// The zeros that bring `length` bytes up to a multiple of eight.
pub(crate) const fn padding(length: u64) -> &'static [u8] {
    [0; 7].split_at((length.wrapping_neg() % 8) as usize).0
}

//! The names section: chunks of names, about one for each object file, each perhaps compressed.
//!
//! ```text
//! chunk: ULEB128 plain length, ULEB128 compressed length (0 if not compressed), body, zeros
//! ```

use std::sync::Arc;

use zlib_rs::{InflateConfig, ReturnCode};

use super::Cursor;
use crate::crew::Crew;
use crate::error::{Error, Result};
use crate::limits;
use crate::model::name_hashes;

const SEPARATOR: u8 = 0x01;

/// A chunk as it lies in a file.
#[derive(Debug, Clone, Copy)]
pub(crate) struct StoredChunk<'a> {
    pub body: &'a [u8],
    /// The length once inflated, if the body is compressed.
    pub inflated_length: Option<usize>,
    offset: usize,
}

/// Runs `decode` on each chunk of a section.
pub(crate) fn decode(
    section: Cursor<'_>,
    crew: Crew,
    decode: impl Fn(StoredChunk<'_>) -> Result<Arc<NameChunk>> + Send + Sync,
) -> Result<Vec<Arc<NameChunk>>> {
    crew.if_at_least(section.rest().len(), 32 << 10).try_map(split(section)?, decode)
}

fn split(mut section: Cursor<'_>) -> Result<Vec<StoredChunk<'_>>> {
    let limit = limits::inflated_names(section.rest().len() as u64);
    let (mut chunks, mut total) = (Vec::new(), 0_u64);
    section.skip_zeros();
    while !section.is_empty() {
        let offset = section.offset();
        let plain = section.uleb128("length of names")?;
        let compressed = section.uleb128("compressed length of names")?;
        let body = section.take(if compressed == 0 { plain } else { compressed }, "names")?;
        total = total.saturating_add(plain);
        Error::check_limit("bytes of names once inflated", total, limit)
            .map_err(|error| error.at(offset))?;
        chunks.push(StoredChunk {
            body,
            inflated_length: (compressed != 0).then_some(plain as usize),
            offset,
        });
        section.skip_zeros();
    }
    Ok(chunks)
}

impl StoredChunk<'_> {
    /// Inflates the chunk and hashes its names.
    pub fn decode(self) -> Result<Arc<NameChunk>> {
        self.inflate()
            .and_then(|text| self.index(text))
            .map(Arc::new)
            .map_err(|error| error.at(self.offset))
    }

    fn inflate(&self) -> Result<Vec<u8>> {
        let Some(length) = self.inflated_length else { return Ok(self.body.to_vec()) };
        let mut text = vec![0; length];
        match zlib_rs::decompress_slice(&mut text, self.body, InflateConfig::default()) {
            (filled, ReturnCode::Ok) if filled.len() == length => Ok(text),
            _ => Err(Error::malformed(
                "names",
                "damaged zlib data",
                format_args!("{length} bytes of names"),
            )),
        }
    }

    fn index(&self, text: Vec<u8>) -> Result<NameChunk> {
        let separators = || memchr::memchr_iter(SEPARATOR, &text);
        let count = separators().count() + 1;
        let limit = limits::names_in_chunk(self.body.len() as u64);
        Error::check_limit("names in one chunk", count as u64, limit)?;

        let mut ends = Vec::with_capacity(count);
        ends.extend(separators().chain([text.len()]));
        let chunk = NameChunk { text, ends, hashes: Vec::new() }.hashed();
        if chunk.names().any(<[u8]>::is_empty) {
            return Err(Error::malformed("names", "an empty name", "at least one byte"));
        }
        Ok(chunk)
    }
}

/// Names in memory, with their hashes.
#[derive(Debug, Clone, Default)]
pub(crate) struct NameChunk {
    /// The names, with one byte between each and the next.
    text: Vec<u8>,
    ends: Vec<usize>,
    hashes: Vec<u64>,
}

impl NameChunk {
    /// Appends a name, which has no hash until [`hashed`](Self::hashed).
    pub fn push(&mut self, name: &[u8]) {
        self.text.extend_from_slice(name);
        self.ends.push(self.text.len());
        self.text.push(SEPARATOR);
    }

    pub fn hashed(self) -> Self {
        Self { hashes: name_hashes(self.names()), ..self }
    }

    #[inline]
    pub fn name(&self, index: usize) -> &[u8] {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before] + 1);
        &self.text[start..self.ends[index]]
    }

    pub fn names(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.ends.len()).map(|index| self.name(index))
    }

    pub fn hashes(&self) -> &[u64] {
        &self.hashes
    }

    /// The memory that the chunk fills.
    pub fn bytes(&self) -> usize {
        size_of::<Self>()
            + self.text.len()
            + size_of_val(&self.ends[..])
            + size_of_val(&self.hashes[..])
    }
}

/// A section of one chunk. It is not compressed, so an LLVM built without zlib reads it too.
pub(crate) fn encode(names: &[Vec<u8>]) -> Result<Vec<u8>> {
    let mut section = Vec::new();
    if !names.is_empty() {
        let text = names.join(&SEPARATOR);
        leb128::write::unsigned(&mut section, text.len() as u64)?;
        leb128::write::unsigned(&mut section, 0)?;
        section.extend(text);
    }
    Ok(section)
}

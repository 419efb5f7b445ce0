//! LLVM's bitstream at its lowest level. Bits fill each byte from its least significant end.
//!
//! A variable-width number is cut into chunks, low bits first. A chunk's top bit says that more
//! follow. Blocks start and end on multiples of 32 bits.

use zerocopy::little_endian::U32;

use crate::error::{Error, ErrorKind, Result};

/// One load of eight bytes gives this many bits, wherever in its first byte they start.
const PEEKED_BITS: u32 = 56;

pub(super) struct BitReader<'a> {
    bytes: &'a [u8],
    bit: u64,
}

impl<'a> BitReader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, bit: 0 }
    }

    pub fn offset(&self) -> usize {
        (self.bit / 8) as usize
    }

    pub fn bits_left(&self) -> u64 {
        (self.bytes.len() as u64 * 8).saturating_sub(self.bit)
    }

    /// A number of at most 32 bits.
    #[inline]
    pub fn fixed(&mut self, width: u32) -> Result<u64> {
        let value = self.peek() & ((1 << width) - 1);
        self.skip(width.into())?;
        Ok(value)
    }

    #[inline]
    pub fn variable<const WIDTH: u32>(&mut self) -> Result<u64> {
        let more = 1 << (WIDTH - 1);
        let chunks_per_load = PEEKED_BITS / WIDTH;
        let (mut value, mut shift) = (0, 0);
        while shift < u64::BITS {
            let mut bits = self.peek();
            for chunks in 1..=chunks_per_load {
                value |= (bits & (more - 1)).unbounded_shl(shift);
                shift += WIDTH - 1;
                if bits & more == 0 {
                    self.skip((chunks * WIDTH).into())?;
                    return Ok(value);
                }
                bits >>= WIDTH;
            }
            self.skip((chunks_per_load * WIDTH).into())?;
        }
        Err(Error::malformed("a number", "more than 64 bits", "at most 64"))
    }

    pub fn align(&mut self) -> Result<()> {
        self.skip(self.bit.next_multiple_of(32) - self.bit)
    }

    #[inline]
    pub fn skip(&mut self, bits: u64) -> Result<()> {
        self.require(bits)?;
        self.bit += bits;
        Ok(())
    }

    #[inline]
    pub fn require(&self, bits: u64) -> Result<()> {
        if bits <= self.bits_left() { Ok(()) } else { Err(self.cut_short(bits)) }
    }

    #[cold]
    fn cut_short(&self, bits: u64) -> Error {
        let lead = "truncated profile data";
        let length = self.bytes.len() as u64;
        let needed = self.bit.saturating_add(bits).div_ceil(8);
        ErrorKind::CutShort { lead, field: "a block", length, needed }.into()
    }

    /// At least [`PEEKED_BITS`], with zeros past the end.
    #[inline]
    fn peek(&self) -> u64 {
        let rest = &self.bytes[self.offset()..];
        let word = rest.first_chunk().copied().unwrap_or_else(|| {
            let mut padded = [0; 8];
            padded[..rest.len()].copy_from_slice(rest);
            padded
        });
        u64::from_le_bytes(word) >> (self.bit % 8)
    }
}

#[derive(Default)]
pub(super) struct BitWriter {
    pub words: Vec<U32>,
    pending: u64,
    pending_bits: u32,
}

impl BitWriter {
    /// A number of at most 32 bits.
    #[inline]
    pub fn fixed(&mut self, value: u64, width: u32) {
        self.pending |= value << self.pending_bits;
        self.pending_bits += width;
        if self.pending_bits >= 32 {
            self.words.push((self.pending as u32).into());
            self.pending >>= 32;
            self.pending_bits -= 32;
        }
    }

    #[inline]
    pub fn variable<const WIDTH: u32>(&mut self, mut value: u64) {
        let more = 1 << (WIDTH - 1);
        while value >= more {
            self.fixed((value & (more - 1)) | more, WIDTH);
            value >>= WIDTH - 1;
        }
        self.fixed(value, WIDTH);
    }

    pub fn align(&mut self) {
        self.fixed(0, self.pending_bits.wrapping_neg() % 32);
    }
}

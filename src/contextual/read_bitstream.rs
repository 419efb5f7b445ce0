//! Reading the bitstream form of a contextual profile.

use super::bits::BitReader;
use super::{Forest, Node, NodeId};
use crate::error::{Error, ErrorKind, Result};
use crate::format::contextual::{MAGIC, VERSION, block, item, record};

/// The nodes, and the file's version.
pub(super) fn read(file: &[u8]) -> Result<(Forest, u32)> {
    let mut reader = Reader {
        bits: BitReader::new(file),
        forest: Forest::default(),
        version: None,
        open: Vec::new(),
        operands: Vec::new(),
    };
    let version =
        reader.read_all(file.starts_with(MAGIC)).map_err(|error| error.at(reader.bits.offset()))?;
    if version == 1 {
        reader.forest.take_totals_from_entry_counts();
    }
    Ok((reader.forest, version))
}

struct Reader<'a> {
    bits: BitReader<'a>,
    forest: Forest,
    version: Option<u32>,
    /// The blocks that have been entered and not yet left.
    open: Vec<Block>,
    operands: Vec<u64>,
}

struct Block {
    id: u64,
    /// The node that this block describes, or whose children it holds.
    node: NodeId,
    /// The offset that its header gives for its end.
    end: usize,
    /// A bit for the code of each record that it may have, and for each of those yet to come.
    allowed: u8,
    missing: u8,
}

const fn codes<const N: usize>(codes: [u64; N]) -> u8 {
    let (mut bits, mut index) = (0, 0);
    while index < N {
        (bits, index) = (bits | 1 << codes[index], index + 1);
    }
    bits
}

const ENTRY: u8 = codes([record::GUID, record::COUNTERS]);
const ROOT: u8 = ENTRY | codes([record::TOTAL]);
const CONTEXT: u8 = ENTRY | codes([record::CALLSITE]);

impl Reader<'_> {
    fn read_all(&mut self, has_magic: bool) -> Result<u32> {
        if has_magic {
            self.bits.skip(32)?;
            let length = self.expect_block(block::INFO)?;
            self.bits.skip(8 * length as u64)?;
        }
        let length = self.expect_block(block::METADATA)?;
        let (end, records) = (self.bits.offset() + length, codes([record::VERSION]));
        self.open.push(Block {
            id: block::METADATA,
            node: 0,
            end,
            allowed: records,
            missing: records,
        });

        // The last word is the outermost end marker. LLVM reads files that lack it, as those do
        // whose writer was never closed; these state no length either.
        self.bits.require(8 * (length as u64).saturating_sub(4))?;
        while !self.open.is_empty() && (self.open.len() > 1 || self.bits.bits_left() > 0) {
            match self.bits.fixed(item::WIDTH)? {
                item::END_BLOCK => self.end_block(length == 0)?,
                item::ENTER_BLOCK => self.enter_block()?,
                item::RECORD => self.record()?,
                _ => {
                    return Err(Error::malformed(
                        "bitstream item",
                        "an abbreviation",
                        "a block or a record",
                    ));
                }
            }
        }
        self.version.ok_or_else(|| Error::malformed("version", "none", "a Version record"))
    }

    fn expect_block(&mut self, wanted: u64) -> Result<usize> {
        let header =
            (self.bits.fixed(item::WIDTH)? == item::ENTER_BLOCK).then(|| self.block_header());
        match header.transpose()? {
            Some((id, length)) if id == wanted => Ok(length),
            _ => Err(Error::malformed("bitstream item", "another", format_args!("block {wanted}"))),
        }
    }

    /// A block's id, and its length in bytes.
    #[inline]
    fn block_header(&mut self) -> Result<(u64, usize)> {
        let (id, width) = (self.bits.variable::<8>()?, self.bits.variable::<4>()?);
        if width != item::WIDTH.into() {
            return Err(Error::malformed("width of a block's items", width, item::WIDTH));
        }
        self.bits.align()?;
        Ok((id, (self.bits.fixed(32)? as usize).saturating_mul(4)))
    }

    fn enter_block(&mut self) -> Result<()> {
        let (id, length) = self.block_header()?;
        let &Block { id: outer, node: parent, .. } = self.open.last().unwrap_or(&NO_BLOCK);
        // The layout goes by the version, because block 9 changed its meaning.
        let (node, records) = match (self.version, outer, id) {
            (Some(1), block::METADATA, block::VERSION_1_NODE) => (Forest::CONTEXTS, ENTRY),
            (Some(1), block::VERSION_1_NODE, block::VERSION_1_NODE) => (parent, CONTEXT),
            (Some(2..), block::METADATA, block::CONTEXTS) => (Forest::CONTEXTS, 0),
            (Some(2..), block::METADATA, block::FLAT_PROFILES) => (Forest::FLAT, 0),
            (Some(2..), block::CONTEXTS, block::ROOT) => (parent, ROOT),
            (Some(2..), block::ROOT, block::UNHANDLED) => (parent, 0),
            (Some(2..), block::ROOT | block::CONTEXT, block::CONTEXT) => (parent, CONTEXT),
            (Some(2..), block::UNHANDLED | block::FLAT_PROFILES, block::FLAT) => (parent, ENTRY),
            _ => {
                return Err(Error::malformed(
                    "block id",
                    id,
                    format_args!("one that block {outer} can hold here"),
                ));
            }
        };
        let node = if records == 0 { node } else { self.forest.push(Node::under(node))? };
        let end = self.bits.offset().saturating_add(length);
        self.open.push(Block { id, node, end, allowed: records, missing: records });
        Ok(())
    }

    fn end_block(&mut self, outermost_has_no_length: bool) -> Result<()> {
        self.bits.align()?;
        let Block { id, end, missing, .. } = self.open.pop().unwrap_or(NO_BLOCK);
        if missing != 0 {
            let expected =
                format_args!("a record of code {} in block {id}", missing.trailing_zeros());
            return Err(Error::malformed("bitstream item", "the end of the block", expected));
        }
        if end != self.bits.offset() && !(self.open.is_empty() && outermost_has_no_length) {
            return Err(Error::malformed(
                "end of a block",
                self.bits.offset(),
                format_args!("{end}, as its header says"),
            ));
        }
        Ok(())
    }

    fn record(&mut self) -> Result<()> {
        let (code, count) = (self.bits.variable::<6>()?, self.bits.variable::<6>()?);
        self.bits.require(count.saturating_mul(6))?;
        self.operands.clear();
        for _ in 0..count {
            self.operands.push(self.bits.variable::<6>()?);
        }
        let (Some(open), record::VERSION..=record::TOTAL) = (self.open.last_mut(), code) else {
            return Ok(());
        };
        if open.missing & 1 << code == 0 {
            let fault = if open.allowed & 1 << code == 0 {
                "one that it may hold"
            } else {
                "each only once"
            };
            return Err(Error::malformed(
                "record code",
                format_args!("{code} in block {}", open.id),
                fault,
            ));
        }
        open.missing &= !(1 << code);

        match (code, &self.operands[..]) {
            (record::COUNTERS, counters) => {
                self.forest.set_counters(open.node, counters.iter().copied())?
            }
            (record::GUID, &[guid]) => self.forest.node_mut(open.node).guid = guid,
            (record::TOTAL, &[total]) => self.forest.node_mut(open.node).total = total,
            (record::CALLSITE, &[index]) => self.forest.node_mut(open.node).set_callsite(index)?,
            (record::VERSION, &[found]) => {
                let (lead, known) = ("unsupported contextual profile version", 1..=VERSION);
                let version = u32::try_from(found).ok().filter(|version| known.contains(version));
                self.version =
                    Some(version.ok_or(ErrorKind::UnknownVersion { lead, found, known })?);
            }
            _ => return Err(Error::malformed("number of operands", count, 1)),
        }
        Ok(())
    }
}

/// Stands in for the innermost block, of which there always is one.
const NO_BLOCK: Block = Block { id: 0, node: 0, end: 0, allowed: 0, missing: 0 };

//! Writing version 4 of the bitstream form.

use std::io::Write;

use zerocopy::IntoBytes;

use super::bits::BitWriter;
use super::{ContextNode, ContextualProfile, Forest, Placement};
use crate::error::{Error, Result};
use crate::format::contextual::{MAGIC, NAMES, VERSION, block, item, record};

impl ContextualProfile {
    /// Writes version 4, which LLVM 21 and later read. Equal profiles give equal bytes.
    ///
    /// Each block starts with its length, so the whole file is built in memory first.
    pub fn write_to(&self, mut out: impl Write) -> Result<()> {
        let mut writer = Writer::default();
        writer.info_block();
        writer.enter(block::METADATA);
        writer.record(record::VERSION, [VERSION.into()].into_iter());
        for (section, id) in
            [(Forest::CONTEXTS, block::CONTEXTS), (Forest::FLAT, block::FLAT_PROFILES)]
        {
            if !self.children(section).is_empty() {
                writer.enter(id);
                self.walk_from(section).for_each(|(node, depth)| writer.node(node, depth));
            }
            writer.leave_until(1);
        }
        writer.leave_until(0);

        Error::check_limit(
            "words in a bitstream",
            writer.bits.words.len() as u64,
            u32::MAX.into(),
        )?;
        out.write_all(MAGIC)?;
        Ok(out.write_all(writer.bits.words.as_bytes())?)
    }
}

#[derive(Default)]
struct Writer {
    bits: BitWriter,
    /// For each open block, the word that will hold its length.
    open: Vec<usize>,
}

/// The metadata block and a section's.
const AROUND_NODES: usize = 2;

impl Writer {
    fn info_block(&mut self) {
        let characters = |name: &'static str| name.bytes().map(u64::from);
        self.enter(block::INFO);
        for (id, name, records) in NAMES {
            self.record(record::SELECT_BLOCK, [id].into_iter());
            self.record(record::BLOCK_NAME, characters(name));
            for &(code, name) in records {
                self.record(
                    record::RECORD_NAME,
                    Vec::from_iter([code].into_iter().chain(characters(name))).into_iter(),
                );
            }
        }
        self.leave_until(0);
    }

    /// Writes a node's records, and leaves its block open for its children.
    fn node(&mut self, node: ContextNode<'_>, depth: usize) {
        let (id, detail) = match node.placement() {
            Placement::Root => {
                (block::ROOT, node.total_entry_count().map(|total| (record::TOTAL, total)))
            }
            Placement::Callsite(index) => (block::CONTEXT, Some((record::CALLSITE, index.into()))),
            Placement::Unhandled | Placement::Flat => (block::FLAT, None),
        };
        // Unhandled entries come first among a root's children, inside a block of their own.
        self.leave_until(
            AROUND_NODES + depth + usize::from(node.placement() == Placement::Unhandled),
        );
        self.enter(id);
        for (code, value) in [(record::GUID, node.guid())].into_iter().chain(detail) {
            self.record(code, [value].into_iter());
        }
        self.record(record::COUNTERS, node.counters().iter());
        if id == block::ROOT {
            self.enter(block::UNHANDLED);
        }
    }

    fn enter(&mut self, id: u64) {
        self.bits.fixed(item::ENTER_BLOCK, item::WIDTH);
        self.bits.variable::<8>(id);
        self.bits.variable::<4>(item::WIDTH.into());
        self.bits.align();
        self.open.push(self.bits.words.len());
        self.bits.fixed(0, 32);
    }

    fn leave_until(&mut self, open_blocks: usize) {
        for length_word in self.open.drain(open_blocks..).rev() {
            self.bits.fixed(item::END_BLOCK, item::WIDTH);
            self.bits.align();
            self.bits.words[length_word] =
                ((self.bits.words.len() - length_word - 1) as u32).into();
        }
    }

    fn record(&mut self, code: u64, operands: impl ExactSizeIterator<Item = u64>) {
        self.bits.fixed(item::RECORD, item::WIDTH);
        self.bits.variable::<6>(code);
        self.bits.variable::<6>(operands.len() as u64);
        operands.for_each(|operand| self.bits.variable::<6>(operand));
    }
}

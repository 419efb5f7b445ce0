//! Printing a contextual profile as YAML, byte for byte as LLVM does.

use std::io::Write;

use super::{ContextNode, ContextualProfile, Placement};
use crate::error::Result;
use crate::write::text::put_number;

const FLUSH_BYTES: usize = 128 << 10;
/// A list of counters wraps once its line is longer than this.
const WRAP_COLUMN: usize = 70;

impl ContextualProfile {
    /// Prints the YAML of `llvm-ctxprof-util toYAML`, in large writes.
    ///
    /// A profile that was read as version 1 is printed as LLVM 20 does. Fails, before writing
    /// anything, if [`check_paths_are_printable`](Self::check_paths_are_printable) does.
    pub fn write_yaml(&self, mut out: impl Write) -> Result<()> {
        self.check_paths_are_printable()?;
        let is_bare = self.version == 1;
        let mut printer = Printer { text: Vec::new(), is_bare };
        printer.text.extend_from_slice(match (self.is_empty(), is_bare) {
            (true, true) => b"[]",
            (true, false) => b"{}",
            (false, _) => b"",
        });

        // The last node printed at each depth, down to the current one.
        let mut earlier = Vec::new();
        for (node, depth) in self.walk() {
            printer.node(node, depth, earlier.get(depth).copied());
            earlier.truncate(depth);
            earlier.push(node.placement());
            if printer.text.len() >= FLUSH_BYTES {
                out.write_all(&printer.text)?;
                printer.text.clear();
            }
        }
        printer.text.push(b'\n');
        Ok(out.write_all(&printer.text)?)
    }
}

struct Printer {
    text: Vec<u8>,
    /// Version 1 is a list of roots, with no sections and no totals.
    is_bare: bool,
}

impl Printer {
    fn node(&mut self, node: ContextNode<'_>, depth: usize, previous_sibling: Option<Placement>) {
        let placement = node.placement();
        let is_first = previous_sibling != Some(placement);
        let top_column = if self.is_bare { 2 } else { 4 };
        // Where this node's keys start.
        let column = top_column + if placement == Placement::Unhandled { 4 } else { 6 * depth };

        let mut dashes = "- ";
        match placement {
            Placement::Root if is_first && !self.is_bare => self.line(0, "Contexts:"),
            Placement::Flat if is_first => self.line(0, "FlatProfiles:"),
            Placement::Unhandled if is_first => self.line(top_column, "Unhandled:"),
            Placement::Callsite(index) if is_first => {
                let unlisted = if let Some(Placement::Callsite(previous)) = previous_sibling {
                    previous + 1
                } else {
                    self.line(column - 6, "Callsites:");
                    0
                };
                (unlisted..index).for_each(|_| self.line(column - 4, "- [  ]"));
                dashes = "- - ";
            }
            _ => {}
        }

        self.line(column - dashes.len(), dashes);
        self.text.extend_from_slice(b"Guid:            ");
        put_number(&mut self.text, node.guid());
        if let Some(total) = node.total_entry_count().filter(|_| !self.is_bare) {
            self.line(column, "TotalRootEntryCount: ");
            put_number(&mut self.text, total);
        }
        self.counters(node, column);
    }

    fn counters(&mut self, node: ContextNode<'_>, column: usize) {
        const KEY: &str = "Counters:        [ ";
        let mut line_start = self.text.len() + 1;
        self.line(column, KEY);
        for (index, count) in node.counters().iter().enumerate() {
            if index > 0 {
                self.text.extend_from_slice(b", ");
            }
            if self.text.len() - line_start > WRAP_COLUMN {
                line_start = self.text.len() + 1;
                self.line(column + KEY.len(), "");
            }
            put_number(&mut self.text, count);
        }
        self.text.extend_from_slice(b" ]");
    }

    fn line(&mut self, indent: usize, start: &str) {
        self.text.push(b'\n');
        self.text.resize(self.text.len() + indent, b' ');
        self.text.extend_from_slice(start.as_bytes());
    }
}

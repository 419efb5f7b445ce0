//! The second pass of `show`: LLVM's layout, byte for byte.

use std::borrow::Cow;
use std::io::Write;

use super::{Listing, Treatment};
use crate::error::Result;
use crate::format::Format;
use crate::model::{Kind, Pseudo, Record, ValueKind};
use crate::printable::Hex;
use crate::write::text::{put_line, put_number, put_record};
use crate::write::write_in_order;

/// LLVM's words for one kind of value.
struct Headings {
    kind: ValueKind,
    site_count: &'static str,
    results: &'static str,
    statistics: &'static str,
}

/// In the order of printing.
const HEADINGS: [Headings; 3] = [
    Headings {
        kind: ValueKind::IndirectCall,
        site_count: "    Indirect Call Site Count: ",
        results: "Indirect Target Results",
        statistics: "indirect call sites",
    },
    Headings {
        kind: ValueKind::VTable,
        site_count: "    Number of instrumented vtables: ",
        results: "VTable Results",
        statistics: "vtable",
    },
    Headings {
        kind: ValueKind::MemOpSize,
        site_count: "    Number of Memory Intrinsics Calls: ",
        results: "Memory Intrinsic Size Results",
        statistics: "memory intrinsic calls sizes",
    },
];

impl Listing<'_> {
    /// Prints what `llvm-profdata show` does. Records are rendered in parallel, in large writes.
    pub fn write_to(&self, mut out: impl Write) -> Result<()> {
        let options = self.selection.options;
        if options.text && self.selection.is_ir {
            writeln!(out, ":ir")?;
        } else if options.list_below_cutoff && !options.text {
            writeln!(
                out,
                "The list of functions with the maximum counter less than {}:",
                options.value_cutoff
            )?;
        }

        let pieces = Vec::from_iter(self.survey.printed_pieces.iter().enumerate());
        write_in_order(&mut out, &pieces, |&(index, piece), buffer| {
            let mut heading = (self.survey.first_shown == Some(index)).then_some(b"Counters:\n");
            for record in &piece.records()? {
                let treatment = self.selection.treat(record);
                if let Some(heading) = heading
                    .take_if(|_| matches!(treatment, Treatment::Pseudo | Treatment::Detailed))
                {
                    buffer.extend_from_slice(heading);
                }
                if self.selection.is_printed(treatment) {
                    self.put_record(buffer, record, treatment)?;
                }
            }
            Ok(())
        })?;

        let mut trailer = Vec::new();
        if !options.text && !options.covered {
            self.put_totals(&mut trailer)?;
            self.put_rankings(&mut trailer)?;
            self.put_distributions(&mut trailer)?;
            self.put_metadata(&mut trailer)?;
        }
        Ok(out.write_all(&trailer)?)
    }

    fn spell<'n>(&self, name: &'n [u8]) -> Cow<'n, [u8]> {
        self.selection.options.respell.map_or(name.into(), |respell| respell(name))
    }

    fn put_name(&self, out: &mut Vec<u8>, before: &str, name: &[u8], after: &str) {
        for part in [before.as_bytes(), &self.spell(name), after.as_bytes()] {
            out.extend_from_slice(part);
        }
    }

    fn wanted_kinds(&self) -> impl Iterator<Item = &'static Headings> + Clone {
        HEADINGS
            .iter()
            .filter(|headings| self.selection.options.value_kinds.contains(&headings.kind))
    }

    fn put_record(
        &self,
        out: &mut Vec<u8>,
        record: &Record<'_>,
        treatment: Treatment,
    ) -> Result<()> {
        match treatment {
            Treatment::Text => {
                let name_of =
                    |md5| Ok(self.selection.profile.name_of(md5)?.map(|name| self.spell(name)));
                put_record(out, &Record { name: &self.spell(record.name), ..*record }, &name_of)?;
            }
            Treatment::CoveredName => self.put_name(out, "", record.name, "\n"),
            Treatment::BelowCutoff => {
                self.put_name(out, "  ", record.name, ": ");
                writeln!(
                    out,
                    "(Max = {} Sum = {})",
                    record.counters().max(),
                    record.counters().sum() as u64
                )?;
            }
            _ => {
                self.put_name(out, "  ", record.name, ":\n    Hash: 0x");
                out.extend(
                    (0..16).rev().map(|digit| {
                        b"0123456789abcdef"[(record.hash >> (4 * digit)) as usize % 16]
                    }),
                );
                out.extend_from_slice(b"\n    Counters: ");
                put_number(out, record.counters.len());
                match record.pseudo() {
                    Some(Pseudo::Hot) => writeln!(out, "    <PseudoHot>")?,
                    Some(Pseudo::Warm) => writeln!(out, "    <PseudoWarm>")?,
                    None => self.put_details(out, record)?,
                }
            }
        }
        Ok(())
    }

    fn put_details(&self, out: &mut Vec<u8>, record: &Record<'_>) -> Result<()> {
        out.push(b'\n');
        let mut blocks = record.counters().iter();
        if !self.selection.is_ir {
            put_line(out, "    Function count: ", blocks.next().unwrap_or(0));
        }
        let kinds = self
            .wanted_kinds()
            .filter(|headings| headings.kind.is_named() || record.sites(headings.kind).len() > 0);
        kinds.clone().for_each(|headings| {
            put_line(out, headings.site_count, record.sites(headings.kind).len())
        });
        if self.selection.options.counts {
            out.extend_from_slice(b"    Block counts: [");
            for (index, count) in blocks.enumerate() {
                out.extend_from_slice(if index == 0 { b"" } else { b", " });
                put_number(out, count);
            }
            out.extend_from_slice(b"]\n");
        }

        for &Headings { kind, results, .. } in kinds {
            writeln!(out, "    {results}:")?;
            for (index, site) in record.sites(kind).enumerate() {
                let total =
                    site.iter().fold(0_u64, |total, pair| total.wrapping_add(pair.count())).max(1);
                for pair in site {
                    write!(out, "\t[ {index:2}, ")?;
                    match kind.is_named() {
                        true => self.put_name(
                            out,
                            "",
                            self.selection.profile.name_of(pair.value())?.unwrap_or_default(),
                            "",
                        ),
                        false => write!(out, "{:4}", pair.value().cast_signed())?,
                    }
                    let percent = pair.count() as f64 * 100.0 / total as f64;
                    writeln!(out, ", {:10} ] ({percent:.2}%)", pair.count().cast_signed())?;
                }
            }
        }
        Ok(())
    }

    fn put_totals(&self, out: &mut Vec<u8>) -> Result<()> {
        let (options, summary) = (self.selection.options, &self.summary);
        if self.selection.is_ir {
            let flag = |flag| u8::from(self.selection.profile.kind().contains(flag));
            let (entry_first, loop_entries) = (flag(Kind::ENTRY_FIRST), flag(Kind::LOOP_ENTRIES));
            writeln!(
                out,
                "Instrumentation level: IR  entry_first = {entry_first}  instrument_loop_entries = {loop_entries}"
            )?;
        } else {
            writeln!(out, "Instrumentation level: Front-end")?;
        }
        if options.all_functions || !options.function.is_empty() {
            put_line(out, "Functions shown: ", self.survey.shown);
        }
        put_line(out, "Total functions: ", summary.functions);
        put_line(out, "Maximum function count: ", summary.max_function_count);
        put_line(out, "Maximum internal block count: ", summary.max_internal_count);
        put_line(out, "Total number of blocks: ", summary.counters);
        put_line(out, "Total count: ", summary.total);
        if let cutoff @ 1.. = options.value_cutoff {
            let below = self.survey.below_cutoff;
            writeln!(out, "Number of functions with maximum count (< {cutoff}): {below}")?;
            writeln!(
                out,
                "Number of functions with maximum count (>= {cutoff}): {}",
                summary.functions - below
            )?;
        }
        Ok(())
    }

    fn put_rankings(&self, out: &mut Vec<u8>) -> Result<()> {
        if let top @ 1.. = self.selection.options.top {
            writeln!(out, "Top {top} functions with the largest internal block counts: ")?;
            for &(count, name) in self.top() {
                self.put_name(out, "  ", name, "");
                put_line(out, ", max count = ", count);
            }
        }
        if let Some(hot) = self.hot() {
            put_line(out, "# Hot count threshold: ", self.hot_threshold);
            hot.iter().for_each(|(_, name)| self.put_name(out, "", name, "\n"));
        }
        Ok(())
    }

    fn put_distributions(&self, out: &mut Vec<u8>) -> Result<()> {
        for headings in self.wanted_kinds().filter(|_| self.survey.shown > 0) {
            let sizes = &self.survey.site_sizes[headings.kind as usize];
            writeln!(out, "Statistics for {} profile:", headings.statistics)?;
            put_line(out, "  Total number of sites: ", sizes.values().sum::<u64>());
            put_line(
                out,
                "  Total number of sites with values: ",
                sizes.range(1..).map(|(_, sites)| sites).sum::<u64>(),
            );
            put_line(
                out,
                "  Total number of profiled values: ",
                sizes.iter().map(|(&size, sites)| size as u64 * sites).sum::<u64>(),
            );
            writeln!(out, "  Value sites histogram:\n\tNumTargets, SiteCount")?;
            sizes.range(1..).try_for_each(|(size, sites)| writeln!(out, "\t{size}, {sites}"))?;
        }
        if self.selection.options.detailed_summary {
            writeln!(out, "Detailed summary:")?;
            for cutoff in &self.summary.cutoffs {
                // LLVM computes this one in single precision.
                let percent = 100.0 * cutoff.counters as f32 / self.summary.counters.max(1) as f32;
                let (blocks, least, share) =
                    (cutoff.counters, cutoff.min_count, cutoff.share as f64 / 10_000.0);
                writeln!(
                    out,
                    "{blocks} blocks ({percent:.2}%) with count >= {least} account for {share}% of the total counts."
                )?;
            }
        }
        Ok(())
    }

    fn put_metadata(&self, out: &mut Vec<u8>) -> Result<()> {
        let (options, profile) = (self.selection.options, self.selection.profile);
        if options.binary_ids
            && (profile.format() == Format::Indexed || profile.binary_ids()?.len() > 0)
        {
            writeln!(out, "Binary IDs: ")?;
            profile.binary_ids()?.try_for_each(|id| writeln!(out, "{}", Hex(id)))?;
        }
        if options.version {
            let flags = if profile.format() == Format::Raw { profile.kind().bits() } else { 0 };
            put_line(out, "Profile version: ", flags | u64::from(profile.version().unwrap_or(0)));
        }
        if options.traces {
            let traces = profile.traces()?;
            writeln!(
                out,
                "Temporal Profile Traces (samples={} seen={}):",
                traces.kept.len(),
                traces.seen
            )?;
            for (index, trace) in traces.kept.iter().enumerate() {
                writeln!(
                    out,
                    "  Temporal Profile Trace {index} (weight={} count={}):",
                    trace.weight,
                    trace.functions.len()
                )?;
                for &md5 in &trace.functions {
                    self.put_name(out, "    ", profile.name_of(md5)?.unwrap_or_default(), "\n");
                }
            }
        }
        Ok(())
    }
}

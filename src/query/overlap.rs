//! How alike two profiles are, as `llvm-profdata overlap` measures and prints it.
//!
//! Each counter is taken as a share of its profile's total. The overlap is the sum, over the
//! counters that both have, of the smaller share.

use std::io::Write;
use std::iter::zip;

use bstr::ByteSlice;

use crate::crew::Crew;
use crate::error::Result;
use crate::model::{Kind, Record, ValueCount, ValueKind};
use crate::read::{IndexedProfile, Piece, Profile, Source};

/// The options of `llvm-profdata overlap`.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct OverlapOptions {
    /// `--cs`: in IR profiles, total the context-sensitive records in place of the others.
    pub context_sensitive: bool,
    /// `--function`: also report on each function whose name contains this, unless it is empty.
    pub function: Vec<u8>,
    /// `--value-cutoff`: also report on each function whose largest test count reaches this.
    pub value_cutoff: Option<u64>,
}

/// A figure for the counters, and one for each kind of value.
type Figures = [f64; 4];
const LABELS: [&str; 4] = ["Edge", "IndirectCall", "MemOP", "VTable"];

/// Some of the test's records, with their part of its total, or their overlap.
#[derive(Debug, Clone, Copy, Default)]
struct Class {
    functions: u64,
    share: Figures,
}

#[derive(Debug, Default)]
struct Comparison {
    overlapping: Class,
    mismatched: Class,
    only_in_test: Class,
    /// The reports on single functions.
    text: Vec<u8>,
}

/// Prints what `llvm-profdata overlap` does. Reads each profile twice, in parallel.
///
/// The sums are made in one order, so the output does not depend on the threads.
pub fn write_overlap(
    base: &IndexedProfile<'_>,
    test: &Profile<'_>,
    options: &OverlapOptions,
    mut out: impl Write,
) -> Result<()> {
    test.require_records()?;
    let totals = [
        totals(Piece::of_indexed(base), base.kind(), options)?,
        totals(test.pieces(), test.kind(), options)?,
    ];
    let names = [base.source(), test.source()]
        .map(|source: &Source<'_>| source.name().unwrap_or("-".as_ref()).display());
    if let Some((name, _)) = zip(&names, totals).find(|(_, total)| total[0] < 1.0) {
        return Ok(writeln!(out, "Sum of edge counts for profile {name} is 0.")?);
    }

    let parts = Crew::Team.try_map(test.pieces(), |piece| {
        let mut part = Comparison::default();
        piece.records()?.iter().try_for_each(|record| part.add(record, base, &totals, options))?;
        Ok(part)
    })?;
    let mut whole = Comparison::default();
    for part in parts {
        out.write_all(&part.text)?;
        whole.overlapping.add(part.overlapping);
        whole.mismatched.add(part.mismatched);
        whole.only_in_test.add(part.only_in_test);
    }

    let [base, test] = names;
    writeln!(
        out,
        "Profile overlap information for base_profile: {base} and test_profile: {test}\nProgram level:"
    )?;
    writeln!(out, "  # of functions overlap: {}", whole.overlapping.functions)?;
    for (class, what) in
        [(whole.mismatched, "mismatch"), (whole.only_in_test, "only in test_profile")]
    {
        if class.functions > 0 {
            writeln!(out, "  # of functions {what}: {}", class.functions)?;
        }
    }
    whole.write_figures(&totals, &mut out)
}

impl Comparison {
    fn add(
        &mut self,
        test: &Record<'_>,
        base: &IndexedProfile<'_>,
        totals: &[Figures; 2],
        options: &OverlapOptions,
    ) -> Result<()> {
        let own = sums(test);
        let part_of_total = || Class {
            functions: 1,
            share: std::array::from_fn(|kind| share(own[kind], totals[1][kind])),
        };
        let Some(function) = base.counterpart(test.name, test.md5)? else {
            self.only_in_test.add(part_of_total());
            return Ok(());
        };
        if own[0] < 1.0 {
            self.overlapping.functions += 1;
            return Ok(());
        }
        let shape = |record: &Record<'_>| {
            (
                record.hash,
                record.counters.len(),
                ValueKind::ALL.map(|kind| record.sites(kind).len()),
            )
        };
        let Some(base) = function.records().find(|base| shape(base) == shape(test)) else {
            self.mismatched.add(part_of_total());
            return Ok(());
        };
        self.overlapping.add(Class { functions: 1, share: score(&base, test, totals) });

        let is_named = !options.function.is_empty() && test.name.contains_str(&options.function);
        if is_named || options.value_cutoff.is_some_and(|cutoff| test.counters().max() >= cutoff) {
            let totals = [sums(&base), own];
            self.text.extend_from_slice(&[b"Function level:\n  Function: ", test.name].concat());
            writeln!(
                self.text,
                " (Hash={})\n  # of edge counters overlap: {}",
                test.hash,
                test.counters.len()
            )?;
            let overlapping = Class { functions: 1, share: score(&base, test, &totals) };
            Self { overlapping, ..Self::default() }.write_figures(&totals, &mut self.text)?;
        }
        Ok(())
    }

    fn write_figures(&self, [base, test]: &[Figures; 2], out: &mut impl Write) -> Result<()> {
        for (kind, label) in
            LABELS.iter().enumerate().filter(|&(kind, _)| base[kind] >= 1.0 || test[kind] >= 1.0)
        {
            let percent = |class: Class| class.share[kind] * 100.0;
            writeln!(out, "  {label} profile overlap: {:.3}%", percent(self.overlapping))?;
            if self.mismatched.functions > 0 {
                writeln!(
                    out,
                    "  Mismatched count percentage ({label}): {:.3}%",
                    percent(self.mismatched)
                )?;
            }
            if self.only_in_test.functions > 0 {
                writeln!(
                    out,
                    "  Percentage of {label} profile only in test_profile: {:.3}%",
                    percent(self.only_in_test)
                )?;
            }
            writeln!(out, "  {label} profile base count sum: {:.0}", base[kind])?;
            writeln!(out, "  {label} profile test count sum: {:.0}", test[kind])?;
        }
        Ok(())
    }
}

impl Class {
    fn add(&mut self, other: Self) {
        self.functions += other.functions;
        self.share = added(self.share, other.share);
    }
}

fn added(a: Figures, b: Figures) -> Figures {
    std::array::from_fn(|kind| a[kind] + b[kind])
}

fn totals(pieces: Vec<Piece<'_>>, kind: Kind, options: &OverlapOptions) -> Result<Figures> {
    let counts = |record: &&Record<'_>| {
        !kind.contains(Kind::IR) || record.is_context_sensitive() == options.context_sensitive
    };
    let parts = Crew::Team.try_map(pieces, |piece| {
        Ok(piece.records()?.iter().filter(counts).map(sums).fold([0.0; 4], added))
    })?;
    Ok(parts.into_iter().fold([0.0; 4], added))
}

/// Each wraps at 2^64, as LLVM's does.
#[inline]
fn sums(record: &Record<'_>) -> Figures {
    let mut sums = [record.counters().iter().fold(0, u64::wrapping_add) as f64, 0.0, 0.0, 0.0];
    if !record.values.is_none() {
        for (sum, kind) in zip(&mut sums[1..], ValueKind::ALL) {
            *sum = record.sites(kind).flatten().map(ValueCount::count).fold(0, u64::wrapping_add)
                as f64;
        }
    }
    sums
}

fn share(count: f64, total: f64) -> f64 {
    if total < 1.0 { 0.0 } else { count / total }
}

/// The overlap of two records of one shape.
fn score(base: &Record<'_>, test: &Record<'_>, totals: &[Figures; 2]) -> Figures {
    let smaller = |kind: usize, (base, test): (u64, u64)| {
        share(base as f64, totals[0][kind]).min(share(test as f64, totals[1][kind]))
    };
    let mut figures = [0.0; 4];
    zip(base.counters().iter(), test.counters().iter())
        .for_each(|counts| figures[0] += smaller(0, counts));
    for (index, kind) in zip(1.., ValueKind::ALL) {
        for (base, test) in zip(base.sites(kind), test.sites(kind)) {
            common_values(base, test).for_each(|counts| figures[index] += smaller(index, counts));
        }
    }
    figures
}

/// The counts of each value that both sites have. Repeats of a value pair up in their order.
fn common_values(base: &[ValueCount], test: &[ValueCount]) -> impl Iterator<Item = (u64, u64)> {
    let [base, test] = [base, test].map(|site| {
        let mut sorted = site.to_vec();
        sorted.sort_by_key(ValueCount::value);
        sorted.into_iter()
    });
    let mut base = base.peekable();
    test.filter_map(move |test| {
        while base.next_if(|base| base.value() < test.value()).is_some() {}
        Some((base.next_if(|base| base.value() == test.value())?.count(), test.count()))
    })
}

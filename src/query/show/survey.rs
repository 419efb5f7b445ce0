//! The first pass of `show`: every figure, and which pieces have something to print.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{Selection, ShowOptions, Treatment};
use crate::error::Result;
use crate::model::{Record, SummaryBuilder};
use crate::read::Piece;

#[derive(Debug, Default)]
pub(super) struct Survey<'a> {
    pub counts: SummaryBuilder,
    pub below_cutoff: u64,
    /// The number of records that are printed in detail.
    pub shown: u64,
    /// The largest count and the name of each candidate for the lists of hot records.
    pub ranked: Vec<(u64, &'a [u8])>,
    /// Once the top is full, the count that a later record has to beat.
    to_beat: Option<u64>,
    /// For each kind of value, how many sites of the shown records have each number of values.
    pub site_sizes: [BTreeMap<usize, u64>; 3],
    pub printed_pieces: Vec<Piece<'a>>,
    /// Which of those has the first record that is printed in detail.
    pub first_shown: Option<usize>,
}

impl<'a> Survey<'a> {
    pub fn add(&mut self, piece: Piece<'a>, selection: &Selection<'_>) -> Result<()> {
        let mut is_printed = false;
        for record in &piece.records()? {
            let treatment = selection.treat(record);
            is_printed |= selection.is_printed(treatment);
            self.add_record(record, treatment, selection.options);
        }
        if self.shown > 0 {
            self.first_shown.get_or_insert(self.printed_pieces.len());
        }
        self.printed_pieces.extend(is_printed.then_some(piece));
        if self.ranked.len() / 2 > selection.options.top && !selection.options.hot_functions {
            self.rank(selection.options);
        }
        Ok(())
    }

    #[inline]
    fn add_record(&mut self, record: &Record<'a>, treatment: Treatment, options: &ShowOptions) {
        if treatment != Treatment::Ignored {
            self.counts.add(record);
        }
        self.below_cutoff += u64::from(treatment == Treatment::BelowCutoff);
        self.shown += u64::from(matches!(treatment, Treatment::Pseudo | Treatment::Detailed));
        if matches!(treatment, Treatment::Ranked | Treatment::Detailed)
            && (options.top > 0 || options.hot_functions)
        {
            let largest = record.counters().max();
            self.ranked.extend((Some(largest) > self.to_beat).then_some((largest, record.name)));
        }
        if treatment == Treatment::Detailed {
            for &kind in &options.value_kinds {
                record.sites(kind).for_each(|site| {
                    *self.site_sizes[kind as usize].entry(site.len()).or_default() += 1
                });
            }
        }
    }

    /// Sorts the candidates, with ties in file order, and forgets those that no list can want.
    pub fn rank(&mut self, options: &ShowOptions) {
        self.ranked.sort_by_key(|&(count, _)| Reverse(count));
        if !options.hot_functions && self.ranked.len() > options.top {
            self.ranked.truncate(options.top);
            self.to_beat = self.ranked.last().map(|&(count, _)| count);
        }
    }

    pub fn join(mut self, later: Self, options: &ShowOptions) -> Self {
        self.counts = self.counts.join(later.counts);
        self.below_cutoff += later.below_cutoff;
        self.shown += later.shown;
        self.ranked.extend(later.ranked);
        if !options.hot_functions {
            self.rank(options);
        }
        for (ours, theirs) in self.site_sizes.iter_mut().zip(later.site_sizes) {
            theirs.into_iter().for_each(|(size, sites)| *ours.entry(size).or_default() += sites);
        }
        self.first_shown =
            self.first_shown.or(later.first_shown.map(|index| self.printed_pieces.len() + index));
        self.printed_pieces.extend(later.printed_pieces);
        self
    }
}

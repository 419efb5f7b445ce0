//! The records whose MD5s fall in one slice of the range.

use std::cmp::Reverse;
use std::hash::BuildHasher;
use std::path::Path;
use std::sync::Arc;

use hashbrown::{DefaultHashBuilder, HashMap, HashTable};

use super::{Findings, Key};
use crate::memory::{Grouped, prefetch};
use crate::merge::{Conflict, ConflictKind, rules};
use crate::model::{Record, RecordStore, ValueKind, slice_of};

/// How many records have their memory fetched together.
pub(super) const BATCH: usize = 32;

#[derive(Debug, Clone, Default)]
pub(super) struct Shard {
    pub store: RecordStore,
    /// One for each row of the store.
    states: Vec<State>,
    /// By name and function hash, so that rows which differ only in shape meet.
    index: HashTable<Indexed>,
    hasher: DefaultHashBuilder,
    conflicts: HashMap<(u32, ConflictKind), Arc<Path>>,
}

#[derive(Debug, Clone, Copy, Default)]
struct State {
    /// A row that was reserved for an input which then proved damaged never gets any.
    has_counts: bool,
    is_pseudo: bool,
    /// Another row has the same name and hash.
    has_rival: bool,
}

/// A row, with enough of its hash for the index to grow without visiting it.
#[derive(Debug, Clone, Copy)]
struct Indexed {
    hash: u32,
    row: u32,
}

fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Shard {
    pub fn bytes(&self) -> usize {
        self.store.bytes()
    }

    /// Makes room for `rows` in all.
    pub fn expect(&mut self, rows: usize) {
        self.index.reserve(rows.saturating_sub(self.index.len()), |entry| widen(entry.hash));
        self.store.expect(rows);
    }

    /// Fetches what looking up some (MD5, function hash) pairs will read. One at a time, each would
    /// wait for the index, then for the row, and then for the name.
    #[inline]
    pub fn prefetch(&self, keys: impl Iterator<Item = (u64, u64)>) {
        let mut rows = [None; BATCH];
        for (row, (md5, hash)) in rows.iter_mut().zip(keys) {
            let hash = self.hash(md5, hash);
            *row = self
                .index
                .find(widen(hash), |entry| entry.hash == hash)
                .map(|entry| entry.row as usize);
            row.inspect(|&row| self.store.prefetch_row(row));
        }
        rows.into_iter().flatten().for_each(|row| prefetch(self.store.get(row).name));
    }

    /// Finds or makes the row of `key`.
    #[inline]
    pub fn row(&mut self, key: &Key<'_>) -> u32 {
        self.find(key).unwrap_or_else(|has_rival| self.insert(key, has_rival))
    }

    #[inline]
    pub fn add_record(&mut self, record: &Record<'_>, weight: u64, input: &Arc<Path>) {
        let key = Key::of(record);
        let row = self.row(&key);
        // A lone record of weight 1 passes unchanged, even with counts that no sum may reach.
        let is_verbatim = key.is_pseudo || (weight == 1 && !self.states[row as usize].has_counts);
        if is_verbatim {
            rules::keep_largest(self.store.counters_mut(row as usize), record.counters);
        } else {
            self.add_counts(row, record, weight, input);
        }
        self.add_rest(row, record, if key.is_pseudo { 1 } else { weight }, input);
    }

    /// Adds the sum of many runs, whose counters may have grown to look like a pseudo record's.
    #[inline]
    pub fn add_sum(&mut self, row: u32, record: &Record<'_>, input: &Arc<Path>) {
        // Most functions never ran, and then a new row need not even be fetched.
        if self.states[row as usize].has_counts || record.counters().iter().any(|count| count != 0)
        {
            self.add_counts(row, record, 1, input);
        }
        self.add_rest(row, record, 1, input);
    }

    pub fn subtract(&mut self, record: &Record<'_>) {
        let key = Key::of(record);
        if let Some(row) = self.find(&key).ok().filter(|_| !key.is_pseudo) {
            rules::subtract_counts(self.store.counters_mut(row as usize), record.counters);
            if rules::has_extras(record) {
                rules::subtract_extras(self.store.extras_mut(row as usize), record);
            }
        }
    }

    /// The store, and the MD5 and row of each record to write, in order.
    pub fn finish(
        mut self,
        sparse: bool,
        keep: &dyn Fn(&[u8]) -> bool,
    ) -> (RecordStore, Vec<(u64, u32)>, Findings) {
        for extras in self.store.all_extras_mut() {
            ValueKind::ALL
                .iter()
                .for_each(|&kind| extras.sites.of(kind).iter_mut().for_each(rules::finish_site));
        }
        let record = |row: u32| self.store.get(row as usize);
        let mut findings = Findings::default();
        let filled = (0..).zip(&self.states).filter(|(_, state)| state.has_counts);
        let rows = Vec::from_iter(filled.map(|(row, _)| {
            findings.features.note(&record(row));
            (record(row).md5, row)
        }));

        let mut rows = sorted_by_md5(&rows);
        for equals in rows.chunk_by_mut(|a, b| a.0 == b.0).filter(|equals| equals.len() > 1) {
            equals.sort_by_cached_key(|&(_, row)| precedence(record(row)));
        }
        let mut kept = Vec::new();
        for function in rows.chunk_by(|a, b| a.0 == b.0 && record(a.1).name == record(b.1).name) {
            findings.names += 1;
            if !keep(record(function[0].1).name) {
                findings.filtered_names += 1;
            } else if !sparse || function.iter().any(|&(_, row)| record(row).ran()) {
                kept.extend_from_slice(function);
            }
        }

        let conflicts = self.conflicts.drain();
        findings.conflicts.extend(conflicts.map(|((row, kind), input)| Conflict {
            function: record(row).name.to_vec(),
            kind,
            input,
        }));
        (self.store, kept, findings)
    }

    #[inline]
    fn hash(&self, md5: u64, hash: u64) -> u32 {
        self.hasher.hash_one((md5, hash)) as u32
    }

    /// The rows with the name and function hash of `key`.
    #[inline]
    fn namesakes(&self, key: &Key<'_>) -> impl Iterator<Item = u32> {
        let hash = self.hash(key.md5, key.hash);
        self.index
            .iter_hash(widen(hash))
            .filter(move |entry| entry.hash == hash)
            .map(|entry| entry.row)
            .filter(|&row| {
                let record = self.store.get(row as usize);
                record.hash == key.hash && record.name == key.name
            })
    }

    /// The row of `key`, or else whether a rival has one.
    #[inline]
    fn find(&self, key: &Key<'_>) -> Result<u32, bool> {
        let mut has_rival = false;
        for row in self.namesakes(key) {
            if self.store.counter_count(row as usize) == key.counter_count
                && self.states[row as usize].is_pseudo == key.is_pseudo
            {
                return Ok(row);
            }
            has_rival = true;
        }
        Err(has_rival)
    }

    #[inline]
    fn insert(&mut self, key: &Key<'_>, has_rival: bool) -> u32 {
        if has_rival {
            Vec::from_iter(self.namesakes(key))
                .into_iter()
                .for_each(|rival| self.states[rival as usize].has_rival = true);
        }
        self.states.push(State { has_counts: false, is_pseudo: key.is_pseudo, has_rival });

        let row =
            self.store.push(key.name, key.md5, key.hash, std::iter::repeat_n(0, key.counter_count))
                as u32;
        let hash = self.hash(key.md5, key.hash);
        self.index.insert_unique(widen(hash), Indexed { hash, row }, |entry| widen(entry.hash));
        row
    }

    #[inline]
    fn add_counts(&mut self, row: u32, record: &Record<'_>, weight: u64, input: &Arc<Path>) {
        if rules::add_counts(self.store.counters_mut(row as usize), record.counters, weight) {
            self.conflicts.entry((row, ConflictKind::Overflow)).or_insert_with(|| input.clone());
        }
    }

    /// Adds all but the counters, and marks the row as part of the result.
    #[inline]
    fn add_rest(&mut self, row: u32, record: &Record<'_>, weight: u64, input: &Arc<Path>) {
        let State { has_counts, has_rival, .. } = self.states[row as usize];
        let meets_rival = has_rival && !has_counts && {
            let key = Key::of(&self.store.get(row as usize));
            self.namesakes(&key).any(|rival| self.states[rival as usize].has_counts)
        };
        // Writing it again would take its cache line from the other threads.
        if !has_counts {
            self.states[row as usize].has_counts = true;
        }

        let mut report =
            |kind| _ = self.conflicts.entry((row, kind)).or_insert_with(|| input.clone());
        if meets_rival {
            report(ConflictKind::CounterCount);
        }
        if rules::has_extras(record) {
            rules::add_extras(self.store.extras_mut(row as usize), record, weight, report);
        }
    }
}

/// The hashes are spread evenly between the least and the greatest, so few comparisons are needed.
fn sorted_by_md5(rows: &[(u64, u32)]) -> Vec<(u64, u32)> {
    let (least, greatest) = rows
        .iter()
        .fold((u64::MAX, 0), |(least, greatest), &(md5, _)| (md5.min(least), md5.max(greatest)));
    let (stretch, slices) = (u64::MAX / greatest.saturating_sub(least).max(1), rows.len() / 2 + 1);
    let mut sorted = Grouped::new(
        rows.iter().map(|&row| (slice_of((row.0 - least) * stretch, slices), row)),
        slices,
    );
    sorted.groups_mut().for_each(<[_]>::sort_unstable);
    sorted.items
}

/// A compiler takes the first record that has its name and hash, so the best of them goes first.
fn precedence(record: Record<'_>) -> impl Ord {
    let size = Reverse((record.counters().sum(), record.counters.len()));
    (record.name, record.hash, record.pseudo().is_some(), size)
}

//! Sorting records by name.
//!
//! Mangled names share long prefixes, which a plain sort would fetch and compare again and again.
//! This one sorts by a few bytes at a time, held beside each entry.

use std::ptr;

use crate::crew::Crew;
use crate::memory::prefetch;
use crate::model::{RecordList, RecordRef};

const KEY_BYTES: usize = size_of::<u64>();
/// Runs this short, and names that are still alike after this many keys, are compared whole.
const SHORT_RUN: usize = 6;
const MOST_KEYS: usize = 64;

pub(super) struct Named<'a> {
    key: u64,
    pub name: &'a [u8],
    pub at: &'a RecordRef,
}

/// The records of one name keep their order.
pub(super) fn by_name(records: &RecordList) -> Vec<Named<'_>> {
    let mut order = Vec::from_iter(records.refs.iter().map(|at| Named {
        key: 0,
        name: records.get(at).name,
        at,
    }));
    sort_from(&mut order, 0);
    order
}

/// The names are alike up to `start`, but for zeros past their ends.
fn sort_from(run: &mut [Named<'_>], start: usize) {
    if run.len() <= SHORT_RUN || start >= MOST_KEYS * KEY_BYTES {
        return run.sort_unstable_by_key(|entry| {
            (entry.name.get(start..), entry.name.len(), ptr::from_ref(entry.at))
        });
    }
    let crew = Crew::Team.if_at_least(run.len(), 4096);
    crew.map(run.chunks_mut(512), |entries| {
        entries.iter().for_each(|entry| {
            prefetch(entry.name.get(start..start + KEY_BYTES).unwrap_or_default())
        });
        entries.iter_mut().for_each(|entry| entry.key = key(entry.name, start));
    });
    crew.sort_by_key(run, |entry| entry.key);
    let alike = run.chunk_by_mut(|a, b| a.key == b.key).filter(|alike| alike.len() > 1);
    crew.map(alike, |alike| sort_from(alike, start + KEY_BYTES));
}

#[inline]
fn key(name: &[u8], start: usize) -> u64 {
    let rest = name.get(start..).unwrap_or_default();
    u64::from_be_bytes(
        rest.first_chunk()
            .copied()
            .unwrap_or_else(|| std::array::from_fn(|at| *rest.get(at).unwrap_or(&0))),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::RecordStore;

    #[test]
    fn agrees_with_a_stable_sort() {
        let mut store = RecordStore::default();
        for number in 0..3000_usize {
            let name = [
                vec![b'a'; number % 5 * 150],
                vec![0; number % 11],
                vec![number as u8; number % 3],
            ]
            .concat();
            store.push(&name, 0, number as u64, [0]);
        }
        let records = RecordList::of_all(vec![store]);
        let mut expected = Vec::from_iter(records.iter());
        expected.sort_by_key(|record| record.name);
        let sorted = by_name(&records).into_iter().map(|entry| records.get(entry.at).hash);
        assert!(sorted.eq(expected.iter().map(|record| record.hash)));
    }
}

//! The one table of records that every input ends up in, cut into shards by MD5.

mod shard;

use std::collections::HashMap;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use self::shard::Shard;
use super::Conflict;
use super::version::Features;
use crate::crew::{Crew, lock};
use crate::model::{Record, RecordList, RecordRef, name_hash};
use crate::read::Piece;

/// Shards go by the top bits of the MD5, so that sorting each sorts them all.
const SHARD_BITS: u32 = 6;
const SHARDS: usize = 1 << SHARD_BITS;

#[derive(Debug)]
pub(super) struct Table {
    shards: [Mutex<Shard>; SHARDS],
    renames: OnceLock<Renames>,
    bytes: AtomicUsize,
}

/// For an old name, the new one and its MD5.
type Renames = HashMap<Vec<u8>, (Vec<u8>, u64)>;

/// What makes records the same record.
#[derive(Debug, Clone, Copy)]
pub(super) struct Key<'a> {
    pub name: &'a [u8],
    pub md5: u64,
    pub hash: u64,
    pub counter_count: usize,
    pub is_pseudo: bool,
}

/// A record's place in the table.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct RowId {
    shard: u32,
    row: u32,
}

/// The table once nothing more can be added.
#[derive(Debug, Default)]
pub(super) struct Finished {
    /// In ascending order of MD5, with the records of each name together.
    pub records: RecordList,
    pub findings: Findings,
}

/// What finishing notices about all the records, also those that it leaves out.
#[derive(Debug, Default)]
pub(super) struct Findings {
    pub features: Features,
    pub conflicts: Vec<Conflict>,
    pub names: u64,
    pub filtered_names: u64,
}

impl Table {
    pub fn new() -> Self {
        Self {
            shards: std::array::from_fn(|_| Mutex::default()),
            renames: OnceLock::new(),
            bytes: AtomicUsize::new(0),
        }
    }

    /// Applies `renames` to all that is added from now on. Only the first call counts.
    pub fn rename(&self, renames: &HashMap<Vec<u8>, Vec<u8>>) {
        self.renames.get_or_init(|| {
            renames.iter().map(|(old, new)| (old.clone(), (new.clone(), name_hash(new)))).collect()
        });
    }

    /// A copy of the records, to finish while this table goes on.
    pub fn copy(&self) -> Self {
        let copy = Self { bytes: self.bytes().into(), ..Self::new() };
        Crew::Team.map(self.shards.iter().zip(&copy.shards), |(shard, copy)| {
            lock(copy).clone_from(&lock(shard))
        });
        copy
    }

    /// About how much memory the records fill.
    pub fn bytes(&self) -> usize {
        self.bytes.load(Ordering::Relaxed)
    }

    /// Finds or makes the row of each key. A row stays out of the result until it is added to.
    pub fn reserve<'a>(&'a self, mut keys: Vec<Key<'a>>) -> Vec<RowId> {
        keys.iter_mut().for_each(|key| *key = self.renamed(*key));
        let mut rows = vec![RowId::default(); keys.len()];
        self.by_shard(keys.iter().map(Key::shard), |shard, index| {
            rows[index] = RowId { shard: keys[index].shard() as u32, row: shard.row(&keys[index]) };
        });
        rows
    }

    /// Adds `record(index)` to `rows[index]`, for each index that has a record.
    pub fn add_to_rows<'a>(
        &self,
        rows: &[RowId],
        input: &Arc<Path>,
        record: impl Fn(usize) -> Option<Record<'a>>,
    ) {
        self.by_shard(rows.iter().map(|id| id.shard as usize), |shard, index| {
            if let Some(record) = record(index) {
                shard.add_sum(rows[index].row, &record, input);
            }
        });
    }

    pub fn add(&self, records: &[Record<'_>], weight: u64, input: &Arc<Path>) {
        let key = |record| self.renamed(Key::of(record));
        self.by_shard(records.iter().map(|record| key(record).shard()), |shard, index| {
            shard.add_record(&key(&records[index]), &records[index], weight, input);
        });
    }

    pub fn subtract(&self, records: &RecordList) {
        Crew::Team.map(Piece::of_list(records), |piece| {
            let records = piece.records().unwrap_or_default();
            self.by_shard(records.iter().map(|record| Key::of(record).shard()), |shard, index| {
                shard.subtract(&records[index]);
            });
        });
    }

    /// Takes the records out, without those that `sparse` or `keep` reject.
    pub fn finish(&self, sparse: bool, keep: &(dyn Fn(&[u8]) -> bool + Sync)) -> Finished {
        let crew = Crew::Team.if_at_least(self.bytes(), 1 << 20);
        let shards =
            crew.map(&self.shards, |shard| std::mem::take(&mut *lock(shard)).finish(sparse, keep));

        let mut all = Finished::default();
        all.records.refs.reserve_exact(shards.iter().map(|(_, kept, _)| kept.len()).sum());
        for (index, (store, kept, findings)) in (0..).zip(shards) {
            all.records.stores.push(store);
            all.records.refs.extend(kept.into_iter().map(|(md5, row)| RecordRef {
                md5,
                store: index,
                row,
            }));
            all.findings.features = all.findings.features.join(findings.features);
            all.findings.conflicts.extend(findings.conflicts);
            all.findings.names += findings.names;
            all.findings.filtered_names += findings.filtered_names;
        }
        all
    }

    #[inline]
    fn renamed<'a>(&'a self, key: Key<'a>) -> Key<'a> {
        self.renames
            .get()
            .and_then(|renames| renames.get(key.name))
            .map_or(key, |(name, md5)| Key { name, md5: *md5, ..key })
    }

    /// Calls `apply` with the index of each item and its locked shard, taking each lock once.
    fn by_shard(
        &self,
        shards: impl Iterator<Item = usize> + Clone,
        mut apply: impl FnMut(&mut Shard, usize),
    ) {
        let mut ends = [0; SHARDS];
        shards.clone().for_each(|shard| ends[shard] += 1);
        let mut total = 0;
        ends.iter_mut().for_each(|count| (*count, total) = (total, total + *count));
        let starts = ends;
        let mut order = vec![0; total];
        for (index, shard) in shards.enumerate() {
            order[ends[shard]] = index;
            ends[shard] += 1;
        }

        // Threads start far apart, so that they do not queue behind each other.
        let first =
            rayon::current_thread_index().unwrap_or(0).reverse_bits() >> (usize::BITS - SHARD_BITS);
        let mut growth = 0;
        for number in
            (first..SHARDS).chain(0..first).filter(|&number| starts[number] < ends[number])
        {
            let mut shard = lock(&self.shards[number]);
            let before = shard.bytes();
            order[starts[number]..ends[number]].iter().for_each(|&index| apply(&mut shard, index));
            growth += shard.bytes() - before;
        }
        self.bytes.fetch_add(growth, Ordering::Relaxed);
    }
}

impl<'a> Key<'a> {
    fn of(record: &Record<'a>) -> Self {
        let Record { name, md5, hash, counters, .. } = *record;
        Self {
            name,
            md5,
            hash,
            counter_count: counters.len(),
            is_pseudo: record.pseudo().is_some(),
        }
    }

    fn shard(&self) -> usize {
        (self.md5 >> (u64::BITS - SHARD_BITS)) as usize
    }
}

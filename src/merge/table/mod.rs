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
use crate::memory::{Grouped, prefetch};
use crate::model::{Lender, Record, RecordList, RecordRef, name_hash, slice_of};
use crate::read::Piece;

/// With fewer, threads wait for each other. With more, each visit to a shard does too little to pay
/// for taking its cache lines from the thread that was there last.
const SHARDS_PER_THREAD: usize = 4;
const MOST_SHARDS: usize = 128;
const LEAST_LENT_BYTES: usize = 1 << 20;

#[derive(Debug)]
pub(super) struct Table {
    /// Each has a slice of the MD5s, so that sorting each sorts them all.
    shards: Vec<Mutex<Shard>>,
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
        Self::with_shards((SHARDS_PER_THREAD * rayon::current_num_threads()).min(MOST_SHARDS))
    }

    fn with_shards(count: usize) -> Self {
        Self {
            shards: (0..count).map(|_| Mutex::default()).collect(),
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
        let copy = Self { bytes: self.bytes().into(), ..Self::with_shards(self.shards.len()) };
        Crew::Team.map(self.shards.iter().zip(&copy.shards), |(shard, copy)| {
            lock(copy).clone_from(&lock(shard))
        });
        copy
    }

    /// About how much memory the records fill.
    pub fn bytes(&self) -> usize {
        self.bytes.load(Ordering::Relaxed)
    }

    /// Whether an input of this size is worth keeping for its names: it is the first large one.
    pub fn wants_lender(&self, bytes: usize) -> bool {
        bytes >= LEAST_LENT_BYTES
            && bytes / 4 > self.bytes()
            && lock(&self.shards[0]).store.lender().is_none()
    }

    /// Keeps `lender`, so that the names in it need not be copied. Only the first call counts.
    ///
    /// Other threads must not be doing the same.
    pub fn borrow_from(&self, lender: &Lender) {
        self.shards.iter().for_each(|shard| lock(shard).store.borrow_from(lender));
    }

    /// Makes room for `records` in all, which spares growing step by step.
    pub fn expect(&self, records: usize) {
        let share = records / self.shards.len();
        self.shards.iter().for_each(|shard| lock(shard).expect(share + share / 16));
    }

    /// Finds or makes the row of each key. A row stays out of the result until it is added to.
    pub fn reserve<'a>(&'a self, mut keys: Vec<Key<'a>>) -> Vec<RowId> {
        self.apply_renames(keys.iter_mut().map(|key| (&mut key.name, &mut key.md5)));
        let mut rows = vec![RowId::default(); keys.len()];
        self.by_shard(keys.iter().map(|key| self.shard_of(key.md5)), |shard, batch| {
            shard.prefetch(batch.iter().map(|&index| (keys[index].md5, keys[index].hash)));
            for &index in batch {
                rows[index] = RowId {
                    shard: self.shard_of(keys[index].md5) as u32,
                    row: shard.row(&keys[index]),
                };
            }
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
        self.by_shard(rows.iter().map(|id| id.shard as usize), |shard, batch| {
            for &index in batch {
                record(index).inspect(|record| shard.add_sum(rows[index].row, record, input));
            }
        });
    }

    pub fn add<'a>(&'a self, mut records: Vec<Record<'a>>, weight: u64, input: &Arc<Path>) {
        self.apply_renames(records.iter_mut().map(|record| (&mut record.name, &mut record.md5)));
        self.each_in_its_shard(&records, |shard, record| shard.add_record(record, weight, input));
    }

    pub fn subtract(&self, records: &RecordList) {
        Crew::Team.map(Piece::of_list(records), |piece| {
            self.each_in_its_shard(&piece.records().unwrap_or_default(), Shard::subtract)
        });
    }

    fn each_in_its_shard(&self, records: &[Record<'_>], apply: impl Fn(&mut Shard, &Record<'_>)) {
        self.by_shard(records.iter().map(|record| self.shard_of(record.md5)), |shard, batch| {
            let records = batch.iter().map(|&index| &records[index]);
            shard.prefetch(
                records
                    .clone()
                    .inspect(|record| prefetch(record.name))
                    .map(|record| (record.md5, record.hash)),
            );
            records.for_each(|record| apply(shard, record));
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

    fn shard_of(&self, md5: u64) -> usize {
        slice_of(md5, self.shards.len())
    }

    fn apply_renames<'a: 'r, 'r>(
        &'a self,
        names: impl Iterator<Item = (&'r mut &'a [u8], &'r mut u64)>,
    ) {
        let Some(renames) = self.renames.get().filter(|renames| !renames.is_empty()) else {
            return;
        };
        for (name, md5) in names {
            if let Some((new_name, new_md5)) = renames.get(*name) {
                (*name, *md5) = (new_name, *new_md5);
            }
        }
    }

    /// Calls `apply` with each shard, locked once, and batches of the indices of its items.
    fn by_shard(
        &self,
        shards: impl Iterator<Item = usize> + Clone,
        mut apply: impl FnMut(&mut Shard, &[usize]),
    ) {
        let count = self.shards.len();
        let indices = Grouped::new(shards.zip(0..), count);
        // Threads start far apart, so that they do not queue behind each other.
        let first = rayon::current_thread_index().unwrap_or(0) * SHARDS_PER_THREAD % count;
        let mut growth = 0;
        for number in
            (first..count).chain(0..first).filter(|&number| !indices.get(number).is_empty())
        {
            let mut shard = lock(&self.shards[number]);
            let before = shard.bytes();
            indices.get(number).chunks(shard::BATCH).for_each(|batch| apply(&mut shard, batch));
            growth += shard.bytes() - before;
        }
        self.bytes.fetch_add(growth, Ordering::Relaxed);
    }
}

impl<'a> Key<'a> {
    #[inline]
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
}

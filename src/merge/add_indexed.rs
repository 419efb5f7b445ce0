//! Adding indexed profiles, whose records go from the file straight into the table.
//!
//! A name that is in the table already needs no hashing to prove its MD5. And shards of one job
//! hold the same functions in the same order, most of which never ran. So a stretch of such buckets
//! is fingerprinted by its shape: all but its counts. Once one has been added, the rows of its like
//! are known, and their idle records change nothing.

use std::iter::zip;
use std::sync::{Arc, Mutex};

use xxhash_rust::xxh3::Xxh3Default;
use zerocopy::IntoBytes;

use super::cache::Cache;
use super::census::Origin;
use super::table::{Key, RowId};
use super::tally::Contribution;
use super::{Merger, Opened, rules};
use crate::crew::lock;
use crate::error::{Error, ErrorKind, Result};
use crate::format::Format;
use crate::model::{Kind, MAX_COUNT, Record, Sites};
use crate::read::indexed::{Reached, Stretch};
use crate::read::{IndexedProfile, Source};

/// A name, its header and one record fill at least this much.
const LEAST_BYTES_PER_NAME: usize = 40;
const HASHED_AT_ONCE: usize = 8 << 10;

/// The rows of each shape whose every record is in the table.
#[derive(Debug, Default)]
pub(super) struct KnownShapes(Mutex<Cache<Arc<[RowId]>>>);

/// A stretch that has passed its checks.
struct Checked<'a> {
    reached: Reached,
    has_bitmaps: bool,
    work: Work<'a>,
}

/// What a stretch adds to the table.
#[derive(Default)]
struct Work<'a> {
    /// Each with its row.
    records: Vec<Record<'a>>,
    rows: Vec<RowId>,
    /// A fingerprint that is not known yet, and the rows of all its records, idle ones too.
    new_shape: Option<(u128, Arc<[RowId]>)>,
}

impl Merger {
    pub(super) fn add_indexed(&self, input: &Opened<'_>) -> Result<Contribution> {
        let profile = IndexedProfile::from_bytes(input.bytes)?;
        if profile.kind().contains(Kind::MEMPROF) && !self.options.drop_memprof {
            return Err(Error::from(ErrorKind::MemProfSection).at(8));
        }
        let metadata = profile.metadata()?;
        if self.is_summing() {
            let most_names = input.bytes.len() / LEAST_BYTES_PER_NAME;
            self.table.expect(most_names.min(profile.name_count() as usize));
        }
        let checked = input.crew.try_map(profile.stretches(), |stretch| self.check(&stretch))?;
        profile.check_all_are_reached(checked.iter().map(|checked| checked.reached))?;
        let has_bitmaps = checked.iter().any(|checked| checked.has_bitmaps);

        if self.is_summing() {
            input.crew.map(checked, |checked| self.add_work(checked.work, input));
        } else {
            profile.check_summaries(input.crew)?;
        }
        let origins = vec![Origin::of_indexed(&profile, has_bitmaps)];
        Ok(Contribution { origins, metadata, warnings: Vec::new() })
    }

    /// Keeps a mapped indexed profile for its names, if the table wants that.
    pub(super) fn borrow_names_from(&self, source: &Source<'_>, input: &Opened<'_>) {
        if matches!(source.format(), Ok(Format::Indexed))
            && self.wants_lender(input, source.len())
            && let Some((map, watcher)) = source.share_map()
        {
            self.table.borrow_from(&map);
            lock(&self.tally).lender = Some(Arc::new(watcher));
        }
    }

    fn check<'a>(&self, stretch: &Stretch<'a>) -> Result<Checked<'a>> {
        let (records, reached) = stretch.check()?;
        let has_bitmaps = records.iter().any(|record| !record.bitmap.is_empty());
        let work = if self.is_summing() {
            self.plan(stretch, records)?
        } else {
            stretch.check_names(records.iter())?;
            Work::default()
        };
        Ok(Checked { reached, has_bitmaps, work })
    }

    fn plan<'a>(&self, stretch: &Stretch<'a>, records: Vec<Record<'a>>) -> Result<Work<'a>> {
        let count_bits = Vec::from_iter(records.iter().map(count_bits));
        let busy = count_bits.iter().filter(|&&bits| bits != 0).count();
        // The largest counts make a record a pseudo one, or pass only if nothing is added to it.
        if 2 * busy > records.len() || count_bits.iter().any(|&bits| bits > MAX_COUNT) {
            return Ok(Work { rows: self.rows_of(stretch, &records)?, records, new_shape: None });
        }

        let fingerprint = fingerprint(&records);
        let known_rows = lock(&self.shapes.0).get(fingerprint);
        let is_new = known_rows.is_none();
        let rows = match known_rows {
            Some(rows) => rows,
            None => self.rows_of(stretch, &records)?.into(),
        };
        let mut work = Work::default();
        for ((record, &row), bits) in zip(&records, &*rows).zip(count_bits) {
            if bits != 0 || (rules::has_extras(record) && (is_new || has_more_than_sites(record))) {
                work.records.push(*record);
                work.rows.push(row);
            }
        }
        work.new_shape = is_new.then_some((fingerprint, rows));
        Ok(work)
    }

    /// Finds or reserves the row of each record. A name gets one only once its MD5 is proved.
    fn rows_of(&self, stretch: &Stretch<'_>, records: &[Record<'_>]) -> Result<Vec<RowId>> {
        // The row of a name that is to be renamed says nothing about where that goes.
        let found = match self.options.renames.is_empty() {
            true => self.table.find(records),
            false => vec![None; records.len()],
        };
        let new = zip(records, &found).filter(|(_, row)| row.is_none()).map(|(record, _)| record);
        let new = Vec::from_iter(new);
        stretch.check_names(new.iter().copied())?;
        let mut reserved = self.table.reserve(new.into_iter().map(Key::of).collect()).into_iter();
        Ok(found.into_iter().filter_map(|row| row.or_else(|| reserved.next())).collect())
    }

    fn add_work(&self, work: Work<'_>, input: &Opened<'_>) {
        self.table.add_records(&work.rows, &work.records, input.weight, input.name);
        if let Some((fingerprint, rows)) = work.new_shape {
            self.table.add_sums(&rows, input.name, |_| Some(Record::default()));
            let bytes = size_of_val(&*rows);
            _ = lock(&self.shapes.0).insert(fingerprint, rows, bytes, self.cache_budget());
        }
    }
}

/// The bits that are set in any counter.
#[inline]
fn count_bits(record: &Record<'_>) -> u64 {
    record.counters().iter().fold(0, |bits, count| bits | count)
}

/// Whether an idle record has anything that its shape does not say.
fn has_more_than_sites(record: &Record<'_>) -> bool {
    let has_values = |mut sites: Sites<'_>| sites.any(|site| !site.is_empty());
    !record.bitmap.is_empty()
        || !record.uniformity.is_empty()
        || record.values.all_sites().into_iter().any(has_values)
}

/// A hash of names, function hashes and lengths.
fn fingerprint(records: &[Record<'_>]) -> u128 {
    let mut hasher = Xxh3Default::new();
    // The hasher is many times faster on long runs of bytes.
    let mut pending = Vec::with_capacity(2 * HASHED_AT_ONCE);
    for record in records {
        let has_sites = !record.values.is_none();
        let name_length = (record.name.len() as u64) << 1 | u64::from(has_sites);
        let fixed = [record.md5, record.hash, name_length, record.counters.len() as u64];
        pending.extend_from_slice(fixed.as_bytes());
        pending.extend_from_slice(record.name);
        if has_sites {
            pending
                .extend_from_slice(record.values.all_sites().map(|sites| sites.len()).as_bytes());
        }
        if pending.len() >= HASHED_AT_ONCE {
            hasher.update(&pending);
            pending.clear();
        }
    }
    hasher.update(&pending);
    hasher.digest128()
}

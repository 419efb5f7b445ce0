//! Adding indexed profiles, whose records go from the file straight into the table.
//!
//! A name that is in the table already needs no hashing to prove its MD5. And where many functions
//! never ran, a stretch of buckets is known by its [`Shape`]: once one has been added, the rows of
//! its like are at hand, and their idle records change nothing.

use std::iter::zip;
use std::sync::{Arc, Mutex};

use super::cache::Cache;
use super::census::Origin;
use super::shape::Shape;
use super::table::{Key, RowId};
use super::tally::Contribution;
use super::{Merger, Opened};
use crate::crew::lock;
use crate::error::{Error, ErrorKind, Result};
use crate::model::{EmptySites, Format, Kind, Record, Values, Word};
use crate::read::indexed::{Reached, Stretch, Totals};
use crate::read::{IndexedProfile, Source};
use crate::warning::Warning;

/// A name, its header and one record fill at least this much.
const LEAST_BYTES_PER_NAME: usize = 40;
const SAMPLED_RECORDS: usize = 32;

/// The rows of each shape whose every record is in the table.
#[derive(Debug, Default)]
pub(super) struct KnownShapes(Mutex<Cache<Arc<[RowId]>>>);

/// A stretch that has passed its checks.
struct Checked<'a> {
    reached: Reached,
    has_bitmaps: bool,
    work: Work<'a>,
    /// A fingerprint that is not known yet, and the rows of all its records.
    new_shape: Option<(u128, Arc<[RowId]>)>,
}

/// What a stretch adds to the table, once the whole file has been checked.
#[derive(Default)]
struct Work<'a> {
    /// These get nothing but zeros.
    idle_rows: Vec<RowId>,
    /// Most records, in a quarter of the room: all of a large file's are held at once.
    plain: Vec<(RowId, (&'a [Word], EmptySites))>,
    with_extras: Vec<(RowId, Record<'a>)>,
    totals: Totals,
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
            self.table.expect(most_names.min(profile.name_count() as usize), 0);
        }
        let by_shape = self.is_summing() && !input.is_sole && has_many_idle(&profile);
        let check = if by_shape { Self::check_by_shape } else { Self::check_all };
        let checked =
            input.crew.try_map(profile.stretches(), |stretch| check(self, &stretch, input))?;
        profile.check_all_are_reached(checked.iter().map(|checked| checked.reached), input.crew)?;
        let has_bitmaps = checked.iter().any(|checked| checked.has_bitmaps);

        let mut warnings = Vec::new();
        if self.is_summing() {
            let totals = checked.iter().map(|checked| checked.work.totals);
            if !profile.agrees_with(totals.fold(Totals::default(), Totals::join)) {
                warnings.push(Warning::WrongTotal(input.name.clone()));
            }
            input.crew.map(checked, |checked| self.add_checked(checked, input));
        } else {
            profile.check_summaries(input.crew)?;
        }
        let origins = vec![Origin::of_indexed(&profile, has_bitmaps)];
        Ok(Contribution { origins, metadata, warnings })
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

    /// Every record is looked up and added.
    fn check_all<'a>(&self, stretch: &Stretch<'a>, input: &Opened<'_>) -> Result<Checked<'a>> {
        let mut records = stretch.room_for_records();
        let reached = stretch.check(
            #[inline(always)]
            |record| records.push(*record),
        )?;
        let has_bitmaps = records.iter().any(|record| !record.bitmap.is_empty());
        let work = if self.is_summing() {
            Work::new(&records, self.rows_of(stretch, &records, input)?)
        } else {
            stretch.check_names(records.iter())?;
            Work::default()
        };
        Ok(Checked { reached, has_bitmaps, work, new_shape: None })
    }

    /// Only the records that say more than the stretch's shape are added one by one.
    fn check_by_shape<'a>(&self, stretch: &Stretch<'a>, input: &Opened<'_>) -> Result<Checked<'a>> {
        let mut shape = Shape::default();
        let reached = stretch.check(
            #[inline(always)]
            |record| shape.add(record),
        )?;
        let Some((fingerprint, busy)) = shape.finish() else {
            return self.check_all(stretch, input);
        };
        let has_bitmaps = busy.records.iter().any(|record| !record.bitmap.is_empty());

        let known_rows = lock(&self.shapes.0).get(fingerprint);
        let (work, new_shape) = match known_rows {
            Some(rows) => {
                let rows = busy.indices.iter().map_while(|&index| rows.get(index).copied());
                (Work::new(&busy.records, rows), None)
            }
            None => {
                let records = stretch.to_vec()?;
                let rows = self.rows_of(stretch, &records, input)?;
                let new_shape = (fingerprint, rows[..].into());
                (Work::new(&records, rows), Some(new_shape))
            }
        };
        Ok(Checked { reached, has_bitmaps, work, new_shape })
    }

    /// Finds or reserves the row of each record. A name gets one only once its MD5 is proved.
    fn rows_of(
        &self,
        stretch: &Stretch<'_>,
        records: &[Record<'_>],
        input: &Opened<'_>,
    ) -> Result<Vec<RowId>> {
        // The row of a name that is to be renamed says nothing about where that goes.
        let found = match self.options.renames.is_empty() && !input.is_first {
            true => self.table.find(records),
            false => vec![None; records.len()],
        };
        let new = zip(records, &found).filter(|(_, row)| row.is_none()).map(|(record, _)| record);
        let new = Vec::from_iter(new);
        stretch.check_names(new.iter().copied())?;
        let mut reserved = self.table.reserve(new.into_iter().map(Key::of).collect()).into_iter();
        Ok(found.into_iter().filter_map(|row| row.or_else(|| reserved.next())).collect())
    }

    fn add_checked(&self, checked: Checked<'_>, input: &Opened<'_>) {
        let Work { idle_rows, plain, with_extras, .. } = checked.work;
        self.table.add_sums(&idle_rows, input.name, |_| Some(Record::default()));
        self.table.add_records(&plain, input.weight, input.name, |&(counters, sites)| Record {
            counters,
            values: Values::Empty(sites),
            ..Record::default()
        });
        self.table.add_records(&with_extras, input.weight, input.name, |record| *record);
        if let Some((fingerprint, rows)) = checked.new_shape {
            let bytes = size_of_val(&*rows);
            _ = lock(&self.shapes.0).insert(fingerprint, rows, bytes, self.cache_budget());
        }
    }
}

impl<'a> Work<'a> {
    /// Each record is for the row beside it.
    fn new(records: &[Record<'a>], rows: impl IntoIterator<Item = RowId>) -> Self {
        let mut work = Self::default();
        for (record, row) in zip(records, rows) {
            let ran = work.totals.add(record);
            match record.only_empty_sites() {
                Some(EmptySites::NONE) if !ran => work.idle_rows.push(row),
                Some(sites) => work.plain.push((row, (record.counters, sites))),
                None => work.with_extras.push((row, *record)),
            }
        }
        work
    }
}

/// Names are in the order of their hashes, so the first few are a fair sample.
fn has_many_idle(profile: &IndexedProfile<'_>) -> bool {
    let sample = profile.records().take(SAMPLED_RECORDS).flatten();
    let ran = Vec::from_iter(sample.map(|record| record.ran()));
    ran.iter().filter(|&&ran| !ran).count() > ran.len() / 4
}

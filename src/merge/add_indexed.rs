//! Adding indexed profiles, whose records go from the file straight into the table.
//!
//! Shards of one job hold the same functions in the same order, and most of those never ran. So
//! each stretch of buckets is fingerprinted by its shape: all but its counts. Once one has been
//! added, the names of its like need no hashing, and their idle records change nothing.

use std::sync::{Arc, Mutex};

use xxhash_rust::xxh3::Xxh3Default;
use zerocopy::IntoBytes;

use super::cache::Cache;
use super::census::Origin;
use super::tally::Contribution;
use super::{Merger, Opened};
use crate::crew::lock;
use crate::error::{Error, ErrorKind, Result};
use crate::format::Format;
use crate::model::{Kind, Lender, MAX_COUNT, Record};
use crate::read::indexed::{Reached, Stretch};
use crate::read::{IndexedProfile, Source};

/// Enough for 16 GiB of distinct stretches.
const MOST_SHAPES: usize = 1 << 16;
const HASHED_AT_ONCE: usize = 8 << 10;

/// The fingerprints of the stretches whose every record is in the table.
#[derive(Debug, Default)]
pub(super) struct KnownShapes(Mutex<Cache<()>>);

/// A stretch that has passed its checks.
struct Checked<'a> {
    stretch: Stretch<'a>,
    reached: Reached,
    has_bitmaps: bool,
    work: Work<'a>,
}

enum Work<'a> {
    /// The shape is known, and these records have something to add.
    Some(Vec<Record<'a>>),
    /// Add every record, and then know this shape, if there is one.
    All(Option<u128>),
}

impl Merger {
    pub(super) fn add_indexed(&self, input: &Opened<'_>) -> Result<Contribution> {
        let profile = IndexedProfile::from_bytes(input.bytes)?;
        if profile.kind().contains(Kind::MEMPROF) && !self.options.drop_memprof {
            return Err(Error::from(ErrorKind::MemProfSection).at(8));
        }
        let metadata = profile.metadata()?;
        let checked = input.crew.try_map(profile.stretches(), |stretch| self.check(stretch))?;
        profile.check_all_are_reached(checked.iter().map(|checked| checked.reached))?;
        let origin =
            Origin::of_indexed(&profile, checked.iter().any(|checked| checked.has_bitmaps));

        if self.is_summing() {
            self.table.expect(profile.name_count() as usize);
            input.crew.try_map(checked, |checked| self.add_stretch(checked, input))?;
        } else {
            profile.check_summaries(input.crew)?;
        }
        Ok(Contribution { origins: vec![origin], metadata, warnings: Vec::new() })
    }

    /// Keeps a mapped indexed profile for its names, if the table wants that.
    pub(super) fn borrow_names_from(&self, source: &Source<'_>) {
        if matches!(source.format(), Ok(Format::Indexed))
            && self.table.wants_lender(source.len())
            && let Some(shared) = source.share_map().map(Arc::new)
        {
            self.table.borrow_from(&(shared.clone() as Lender));
            lock(&self.tally).lender = Some(shared);
        }
    }

    fn check<'a>(&self, stretch: Stretch<'a>) -> Result<Checked<'a>> {
        let (mut shape, mut busy, mut has_bitmaps, mut count_bits) =
            (Shape::default(), Vec::new(), false, 0);
        let reached = stretch.check(|record| {
            let bits = record.counters().iter().fold(0, |bits, count| bits | count);
            let has_pairs = shape.add(record);
            if bits != 0 || has_pairs || !record.bitmap.is_empty() || !record.uniformity.is_empty()
            {
                busy.push(*record);
            }
            has_bitmaps |= !record.bitmap.is_empty();
            count_bits |= bits;
        })?;

        let fingerprint = shape.finish();
        let work = if lock(&self.shapes.0).get(fingerprint).is_some() {
            Work::Some(busy)
        } else {
            stretch.check_names()?;
            // Adding zeros is not idle for a count that only a lone record may keep.
            Work::All((count_bits <= MAX_COUNT).then_some(fingerprint))
        };
        Ok(Checked { stretch, reached, has_bitmaps, work })
    }

    fn add_stretch(&self, checked: Checked<'_>, input: &Opened<'_>) -> Result<()> {
        let (records, new_shape) = match checked.work {
            Work::Some(records) => (records, None),
            Work::All(shape) => (checked.stretch.to_vec()?, shape),
        };
        self.table.add(records, input.weight, input.name);
        if let Some(shape) = new_shape {
            _ = lock(&self.shapes.0).insert(shape, (), 1, MOST_SHAPES);
        }
        Ok(())
    }
}

/// A hash of names, function hashes and lengths.
struct Shape {
    hasher: Xxh3Default,
    /// The hasher is many times faster on long runs of bytes.
    pending: Vec<u8>,
}

impl Default for Shape {
    fn default() -> Self {
        Self { hasher: Xxh3Default::new(), pending: Vec::with_capacity(2 * HASHED_AT_ONCE) }
    }
}

impl Shape {
    /// Returns whether any of the record's sites has a value.
    #[inline]
    fn add(&mut self, record: &Record<'_>) -> bool {
        let has_sites = !record.values.is_none();
        let lengths = [
            record.name.len() << 1 | usize::from(has_sites),
            record.counters.len(),
            record.bitmap.len(),
        ];
        self.pending.extend_from_slice([record.md5, record.hash].as_bytes());
        self.pending.extend_from_slice(lengths.as_bytes());
        self.pending.extend_from_slice(record.name);

        let mut has_pairs = false;
        if has_sites {
            for mut sites in record.values.all_sites() {
                self.pending.extend_from_slice(sites.len().as_bytes());
                has_pairs = has_pairs || sites.any(|site| !site.is_empty());
            }
        }
        if self.pending.len() >= HASHED_AT_ONCE {
            self.hasher.update(&self.pending);
            self.pending.clear();
        }
        has_pairs
    }

    fn finish(mut self) -> u128 {
        self.hasher.update(&self.pending);
        self.hasher.digest128()
    }
}

//! Visiting every function, in file order.

use std::ops::Range;

use rayon::prelude::*;

use super::{Function, IndexedProfile, Item};
use crate::crew::Crew;
use crate::error::{Error, Result};
use crate::format::{Cursor, Endian};
use crate::memory::prefetch_at;
use crate::model::{Record, Word};

/// About how many bytes one thread takes at a time.
const STRETCH_BYTES: usize = 256 << 10;
/// Looking at a cut costs a page fault, so in a large file the threads share them.
const CUTS_AT_ONCE: usize = 64;
/// A walk would wait for each cache miss in turn, as where it reads next depends on what it has
/// read. So with each entry it asks for somewhat more than an entry's worth, far ahead.
const BYTES_AHEAD: usize = 4096;
const FETCHED_FOR_EACH: usize = 448;

/// Consecutive buckets. They are walked one after the other, not through the directory, so no
/// damage can make a scan read a byte twice.
#[derive(Debug, Clone)]
pub(crate) struct Stretch<'a> {
    pub(super) profile: &'a IndexedProfile<'a>,
    cursor: Cursor<'a>,
    bucket_start: usize,
    left_in_bucket: u64,
}

impl IndexedProfile<'_> {
    /// Every function, in file order. Allocates nothing, and ends after an error.
    pub fn functions(&self) -> impl Iterator<Item = Result<Function<'_>>> {
        self.stretch(self.items.clone())
    }

    /// Every record, in file order. Allocates nothing, and ends after an error.
    pub fn records(&self) -> impl Iterator<Item = Result<Record<'_>>> {
        self.stretch(self.items.clone()).records()
    }

    /// Every function, on rayon's thread pool. Collecting keeps the file's order.
    pub fn par_functions(&self) -> impl ParallelIterator<Item = Result<Function<'_>>> {
        self.stretches(Crew::Team).into_par_iter().flatten_iter()
    }

    /// Every record, on rayon's thread pool. Collecting keeps the file's order.
    pub fn par_records(&self) -> impl ParallelIterator<Item = Result<Record<'_>>> {
        self.stretches(Crew::Team).into_par_iter().flat_map_iter(Stretch::records)
    }

    /// Cuts the buckets at offsets sampled from the directory.
    pub(crate) fn stretches(&self, crew: Crew) -> Vec<Stretch<'_>> {
        // A power of two, so that files of about one size are cut at the same buckets.
        let count = (self.items.len() / STRETCH_BYTES).next_power_of_two();
        let offsets = self.directory().0;
        let spacing = offsets.len().div_ceil(count);
        let first_bucket = |offsets: &[Word]| {
            offsets.iter().map(|offset| offset.get() as usize).find(|&at| self.is_bucket(at))
        };
        let cuts = crew.map(offsets.chunks(spacing.saturating_mul(CUTS_AT_ONCE)), |part| {
            Vec::from_iter(part.chunks(spacing).filter_map(first_bucket))
        });
        let mut cuts = cuts.concat();
        cuts.extend([self.items.start, self.items.end]);
        cuts.sort_unstable();
        cuts.dedup();
        cuts.array_windows().map(|&[start, end]| self.stretch(start..end)).collect()
    }

    /// Whether the first name at `offset` leads back there. A cut at a damaged offset would put the
    /// blame on the bucket that it falls in.
    fn is_bucket(&self, offset: usize) -> bool {
        self.items.contains(&offset)
            && self.source[offset + size_of::<u16>()..].first_chunk().is_some_and(|&md5| {
                self.directory().offset(u64::from_le_bytes(md5)) == offset as u64
            })
    }

    fn stretch(&self, bytes: Range<usize>) -> Stretch<'_> {
        Stretch {
            profile: self,
            cursor: Cursor::over(&self.source, bytes),
            bucket_start: 0,
            left_in_bucket: 0,
        }
    }
}

impl<'a> Stretch<'a> {
    /// Ends after an error.
    pub fn records(mut self) -> impl Iterator<Item = Result<Record<'a>>> {
        let mut unfinished = None;
        std::iter::from_fn(move || {
            let record = self.next_record(&mut unfinished).transpose()?;
            Some(record.map_err(|error| self.stop(error)))
        })
    }

    #[inline(always)]
    fn next_record(&mut self, unfinished: &mut Option<Item<'a>>) -> Result<Option<Record<'a>>> {
        let mut item = match unfinished.take() {
            Some(item) => item,
            None if let Some(item) = self.advance()? => item,
            None => return Ok(None),
        };
        let record = item.take_record()?;
        if !item.is_finished() {
            *unfinished = Some(item);
        }
        Ok(Some(record))
    }

    /// Ends the walk, and names the file in its error.
    #[cold]
    fn stop(&mut self, error: Error) -> Error {
        self.cursor = Cursor::new(&[]);
        self.left_in_bucket = 0;
        self.profile.source.named_in(error)
    }

    /// The records in a list.
    pub fn to_vec(&self) -> Result<Vec<Record<'a>>> {
        let mut records = self.room_for_records();
        self.visit(|item, _| item.visit_records(|record| records.push(*record)))?;
        Ok(records)
    }

    pub fn room_for_records(&self) -> Vec<Record<'a>> {
        Vec::with_capacity(self.cursor.rest().len().min(STRETCH_BYTES) / 128)
    }

    /// Shows `visit` each entry, with the offset of its bucket.
    #[inline]
    pub(super) fn visit(&self, mut visit: impl FnMut(Item<'a>, usize) -> Result<()>) -> Result<()> {
        let mut stretch = self.clone();
        let mut walk = || {
            while let Some(item) = stretch.advance()? {
                prefetch_at(stretch.cursor.rest(), BYTES_AHEAD, FETCHED_FOR_EACH);
                visit(item, stretch.bucket_start)?;
            }
            Ok(())
        };
        self.profile.source.blame(walk())
    }

    #[inline(always)]
    fn advance(&mut self) -> Result<Option<Item<'a>>> {
        if self.left_in_bucket == 0 {
            let rest = self.cursor.rest();
            if rest.len() < 8 && rest.iter().all(|&padding| padding == 0) {
                return Ok(None);
            }
            self.bucket_start = self.cursor.offset();
            self.left_in_bucket = self.cursor.number::<2>(Endian::Little, "a bucket")?;
            if self.left_in_bucket == 0 {
                return Err(self.cursor.reject(2, "names in a bucket", 0, "at least 1"));
            }
        }
        self.left_in_bucket -= 1;
        Item::take(&mut self.cursor, self.profile.version).map(Some)
    }
}

impl<'a> Iterator for Stretch<'a> {
    type Item = Result<Function<'a>>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let function = self.advance().transpose()?.and_then(Item::check);
        Some(function.map_err(|error| self.stop(error)))
    }
}

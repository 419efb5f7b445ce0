//! Finding a function through the on-disk hash table.

use super::{Function, IndexedProfile};
use crate::error::{Error, Result};
use crate::format::{Cursor, Endian};
use crate::memory::prefetch;
use crate::model::{Record, name_hash};

/// The answer to a question about one version of a function.
#[derive(Debug, Clone)]
pub enum Lookup<'a> {
    /// The record with that name and hash.
    Found(Record<'a>),
    /// The name is there, but only with other hashes: the function has changed since.
    OtherHash(Function<'a>),
    /// The profile has no function of that name.
    NoSuchName,
}

/// How many keys of a batch have their memory fetched together.
const OVERLAPPED: usize = 32;
/// These cover a typical bucket's first entry: its header, name and first counters.
const BYTES_AHEAD: usize = 256;

impl IndexedProfile<'_> {
    /// The function whose name has this [`name_hash`].
    ///
    /// Walks one bucket, and allocates nothing. Should two names share the hash, this gives the
    /// first, and [`all_by_md5`](Self::all_by_md5) gives both.
    #[inline]
    pub fn by_md5(&self, md5: u64) -> Result<Option<Function<'_>>> {
        self.find(md5, |_| true)
    }

    /// The function with this name. Costs one MD5 more than [`by_md5`](Self::by_md5).
    #[inline]
    pub fn by_name(&self, name: impl AsRef<[u8]>) -> Result<Option<Function<'_>>> {
        self.counterpart(name.as_ref(), name_hash(&name))
    }

    /// The record with this name and function hash, as a compiler asks for it.
    ///
    /// Costs what [`by_name`](Self::by_name) does.
    pub fn by_name_and_hash(&self, name: impl AsRef<[u8]>, hash: u64) -> Result<Lookup<'_>> {
        let Some(function) = self.by_name(name)? else { return Ok(Lookup::NoSuchName) };
        let record = function.records().find(|record| record.hash() == hash);
        Ok(record.map_or(Lookup::OtherHash(function), Lookup::Found))
    }

    /// Every function whose name has this hash. Walks one bucket for each, and once more.
    pub fn all_by_md5(&self, md5: u64) -> impl Iterator<Item = Result<Function<'_>>> {
        let mut after = Some(0);
        std::iter::from_fn(move || {
            let previous = after.take()?;
            let found = self.find(md5, |function| function.offset() > previous).transpose()?;
            after = found.as_ref().ok().map(Function::offset);
            Some(found)
        })
    }

    /// [`by_md5`](Self::by_md5) for each key, in order, on the calling thread.
    ///
    /// On a profile larger than the processor's caches this is several times faster, because the
    /// cache misses of neighbouring keys overlap. It allocates nothing.
    pub fn by_md5_batch(&self, keys: &[u64]) -> impl Iterator<Item = Result<Option<Function<'_>>>> {
        keys.chunks(OVERLAPPED).flat_map(|keys| {
            let directory = self.directory();
            keys.iter()
                .for_each(|&md5| prefetch(&directory[md5 as usize & (directory.len() - 1)..][..1]));
            for &md5 in keys {
                let bucket =
                    self.source.get(self.bucket_offset(md5) as usize..).unwrap_or_default();
                prefetch(&bucket[..bucket.len().min(BYTES_AHEAD)]);
            }
            keys.iter().map(|&md5| self.by_md5(md5))
        })
    }

    /// [`by_name`](Self::by_name), for a name whose hash is known.
    #[inline]
    pub(crate) fn counterpart(&self, name: &[u8], md5: u64) -> Result<Option<Function<'_>>> {
        self.find(md5, |function| function.name() == name)
    }

    #[inline]
    pub(super) fn bucket_offset(&self, md5: u64) -> u64 {
        let directory = self.directory();
        directory[md5 as usize & (directory.len() - 1)].get()
    }

    #[inline]
    fn find(
        &self,
        md5: u64,
        is_wanted: impl Fn(&Function<'_>) -> bool,
    ) -> Result<Option<Function<'_>>> {
        let offset = self.bucket_offset(md5);
        if offset == 0 {
            return Ok(None);
        }
        let walk = || {
            let mut cursor = self.items_from(offset)?;
            // The records lie past the name, and would otherwise be a second wait.
            prefetch(&cursor.rest()[..cursor.rest().len().min(BYTES_AHEAD)]);
            for _ in 0..cursor.number::<2>(Endian::Little, "a bucket")? {
                let function = Function::take(&mut cursor, self.version)?;
                if function.md5() == md5 && is_wanted(&function) {
                    return function.checked().map(Some);
                }
            }
            Ok(None)
        };
        self.source.blame(walk())
    }

    /// The buckets from `offset` on.
    #[inline]
    fn items_from(&self, offset: u64) -> Result<Cursor<'_>> {
        match usize::try_from(offset) {
            Ok(start) if self.items.contains(&start) => {
                Ok(Cursor::over(&self.source, start..self.items.end))
            }
            _ => Err(Error::malformed(
                "bucket offset",
                offset,
                format_args!("one in {:?}", self.items),
            )
            .at(self.directory.start)),
        }
    }
}

//! One name's entry in the hash table.

use crate::error::Result;
use crate::format::indexed::{ItemHeader, since};
use crate::format::{Cursor, value_block};
use crate::model::{Bitmap, Record};

/// A name with its records, one for each version of the function. It borrows from the profile.
#[derive(Debug, Clone)]
pub struct Function<'a> {
    name: &'a [u8],
    md5: u64,
    version: u32,
    records: Cursor<'a>,
}

impl<'a> Function<'a> {
    /// Takes the entry at `cursor` without looking at its records.
    #[inline(always)]
    pub(super) fn take(cursor: &mut Cursor<'a>, version: u32) -> Result<Self> {
        let header: &ItemHeader = cursor.view("a bucket's item")?;
        let name = cursor.take(header.name_length.get(), "name")?;
        let records = cursor.part(header.records_length.get(), "records")?;
        Ok(Self { name, md5: header.md5.get(), version, records })
    }

    /// Checks the records, so that [`records`](Self::records) need not report errors.
    #[inline(always)]
    pub(super) fn checked(self) -> Result<Self> {
        self.visit_records(|_| {})?;
        Ok(self)
    }

    /// Checks each record, and shows it to `visit`. There is at least one.
    #[inline(always)]
    pub(super) fn visit_records(&self, mut visit: impl FnMut(&Record<'a>)) -> Result<()> {
        let mut cursor = self.records.clone();
        loop {
            visit(&self.read_record(&mut cursor)?);
            if cursor.is_empty() {
                return Ok(());
            }
        }
    }

    /// Where the entry starts in the file.
    pub(super) fn offset(&self) -> usize {
        self.records.offset() - self.name.len() - size_of::<ItemHeader>()
    }

    /// The function's name, which need not be UTF-8.
    pub fn name(&self) -> &'a [u8] {
        self.name
    }

    /// The [`name_hash`](crate::name_hash) of the name.
    pub fn md5(&self) -> u64 {
        self.md5
    }

    /// The records, of which there is at least one. Copies and allocates nothing.
    #[inline]
    pub fn records(&self) -> impl Iterator<Item = Record<'a>> + Clone + use<'a> {
        let (function, mut cursor) = (self.clone(), self.records.clone());
        std::iter::from_fn(move || {
            if cursor.is_empty() { None } else { function.read_record(&mut cursor).ok() }
        })
    }

    /// The exact sum of the counters of its records, other than pseudo records. Reads them all.
    pub fn total_count(&self) -> u128 {
        self.records()
            .filter(|record| record.pseudo().is_none())
            .map(|record| record.counters().sum())
            .sum()
    }

    #[inline(always)]
    fn read_record(&self, cursor: &mut Cursor<'a>) -> Result<Record<'a>> {
        let hash = cursor.word("function hash")?;
        let count = match self.version >= since::RECORDS_PER_NAME {
            true => cursor.word("number of counters")?,
            false => cursor.rest().len() as u64 / 8,
        };
        if count == 0 {
            return Err(cursor.reject(8, "number of counters", 0, "at least 1"));
        }
        let counters = cursor.slice(count, "counters")?;
        let mut record =
            Record { name: self.name, md5: self.md5, hash, counters, ..Record::default() };
        if self.version >= since::BITMAPS {
            let length = cursor.word("bitmap length")?;
            record.bitmap = match self.version >= since::PACKED_BITMAPS {
                true => Bitmap::packed(cursor.take_padded(length, "bitmap")?),
                false => Bitmap::spread(cursor.slice(length, "bitmap")?),
            };
        }
        if self.version >= since::UNIFORMITY {
            let length = cursor.word("length of uniformity bits")?;
            record.uniformity = cursor.take_padded(length, "uniformity bits")?;
        }
        if self.version >= since::VALUES {
            record.values = value_block::view(cursor)?;
        }
        Ok(record)
    }
}

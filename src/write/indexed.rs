//! Writing indexed profiles: size every bucket, then encode them in parallel.

use std::io::Write;

use zerocopy::IntoBytes;

use super::write_in_order;
use crate::crew::Crew;
use crate::error::{Error, Result};
use crate::format::indexed::{
    self, DirectoryHeader, Header, ItemHeader, SUMMARY_FIELDS, Section, since,
};
use crate::format::{names, padding, value_block};
use crate::limits;
use crate::memory::Grouped;
use crate::model::{
    Kind, Metadata, Record, RecordList, RecordRef, Summaries, Summary, ValueKind, Word,
};

/// A few hundred names.
const BUCKETS_IN_PIECE: usize = 512;

/// `records` has those of each name together.
pub(crate) fn write(
    records: &RecordList,
    metadata: &Metadata,
    version: u32,
    out: &mut dyn Write,
) -> Result<()> {
    let names = records.refs.chunk_by(|a, b| records.same_name(a, b)).count() as u64;
    let buckets = indexed::bucket_count(names);
    let encoder = Encoder { records, version, bucket_mask: buckets - 1 };
    let by_piece = records.refs.iter().map(|at| (encoder.bucket(at.md5) / BUCKETS_IN_PIECE, *at));
    let mut order = Grouped::new(by_piece, (buckets as usize).div_ceil(BUCKETS_IN_PIECE));

    let mut directory = vec![Word::ZERO; buckets as usize];
    let work = order.groups_mut().zip(directory.chunks_mut(BUCKETS_IN_PIECE)).collect();
    let summaries = Crew::Team.try_fold(
        work,
        |summaries, (piece, sizes)| encoder.measure(piece, sizes, summaries),
        Summaries::join,
    )?;

    let kind = if version >= since::TRACES {
        metadata.kind
    } else {
        metadata.kind.without(Kind::TEMPORAL)
    };
    let summaries = encode_summaries(summaries, kind);
    let section_count = Section::count_in(version);
    let mut offset = (size_of::<Header>() + 8 * section_count + size_of_val(&summaries[..])) as u64;
    for bucket in directory.iter_mut().filter(|size| **size != 0) {
        (*bucket, offset) = (Word::new(offset), offset + bucket.get());
    }
    let directory_offset = offset.next_multiple_of(8);
    let directory_end =
        directory_offset + (size_of::<DirectoryHeader>() + size_of_val(&directory[..])) as u64;
    let (sections, section_offsets) = encode_sections(metadata, kind, version, directory_end)?;

    let header = Header {
        magic: indexed::MAGIC,
        version_word: (kind.bits() | u64::from(version)).into(),
        unused: Word::ZERO,
        hash_type: Word::ZERO,
        directory_offset: directory_offset.into(),
    };
    out.write_all(
        &[header.as_bytes(), section_offsets[..section_count].as_bytes(), summaries.as_bytes()]
            .concat(),
    )?;
    let pieces = Vec::from_iter(order.groups_mut());
    write_in_order(out, &pieces, |piece, buffer| {
        for bucket in encoder.buckets(&records.fetch(piece.iter(), true)) {
            encoder.put_bucket(bucket, &mut |bytes| buffer.extend_from_slice(bytes));
        }
        Ok(())
    })?;
    out.write_all(
        &[
            padding(offset),
            DirectoryHeader { buckets: buckets.into(), names: names.into() }.as_bytes(),
        ]
        .concat(),
    )?;
    out.write_all(directory.as_bytes())?;
    Ok(out.write_all(&sections)?)
}

struct Encoder<'a> {
    records: &'a RecordList,
    version: u32,
    bucket_mask: u64,
}

impl Encoder<'_> {
    fn bucket(&self, md5: u64) -> usize {
        (md5 & self.bucket_mask) as usize
    }

    fn buckets<'r, 'a>(&self, records: &'r [Record<'a>]) -> impl Iterator<Item = &'r [Record<'a>]> {
        records.chunk_by(|a, b| self.bucket(a.md5) == self.bucket(b.md5))
    }

    /// Sorts a piece by bucket, puts the size of each in its place in `sizes`, and counts its records.
    fn measure(
        &self,
        piece: &mut [RecordRef],
        sizes: &mut [Word],
        summaries: &mut Summaries,
    ) -> Result<()> {
        let by_bucket = piece.iter().map(|at| (self.bucket(at.md5) % BUCKETS_IN_PIECE, *at));
        let sorted = Grouped::new(by_bucket, sizes.len()).items;
        piece.copy_from_slice(&sorted);
        let records = self.records.fetch(piece.iter(), false);
        for bucket in self.buckets(&records) {
            let mut size = 0;
            let names = self.put_bucket(bucket, &mut |bytes| size += bytes.len() as u64);
            Error::check_limit("names in one bucket", names as u64, limits::NAMES_IN_BUCKET)?;
            sizes[self.bucket(bucket[0].md5) % BUCKETS_IN_PIECE].set(size);
        }
        for record in &records {
            let block = value_block::size(record.values, self.value_kinds());
            Error::check_limit("bytes of values in one record", block as u64, u32::MAX.into())?;
            summaries.add(record);
        }
        Ok(())
    }

    /// Gives `put` the bytes of a bucket, piece by piece. Returns its number of names.
    #[inline]
    fn put_bucket(&self, bucket: &[Record<'_>], put: &mut impl FnMut(&[u8])) -> usize {
        let functions = || bucket.chunk_by(|a, b| a.md5 == b.md5 && a.name == b.name);
        let count = functions().count();
        put(&(count as u16).to_le_bytes());
        for records in functions() {
            let mut records_length = 0;
            records.iter().for_each(|record| {
                self.put_record(record, &mut |bytes| records_length += bytes.len() as u64)
            });

            let Record { name, md5, .. } = records[0];
            let name_length = (name.len() as u64).into();
            put(ItemHeader { md5: md5.into(), name_length, records_length: records_length.into() }
                .as_bytes());
            put(name);
            records.iter().for_each(|record| self.put_record(record, put));
        }
        count
    }

    #[inline(always)]
    fn put_record(&self, record: &Record<'_>, put: &mut impl FnMut(&[u8])) {
        put([record.hash, record.counters.len() as u64].map(Word::new).as_bytes());
        put(record.counters.as_bytes());
        if self.version >= since::BITMAPS {
            let length = record.bitmap.len() as u64;
            put(&length.to_le_bytes());
            if self.version >= since::PACKED_BITMAPS {
                record.bitmap.iter().for_each(|byte| put(&[byte]));
                put(padding(length));
            } else {
                record.bitmap.iter().for_each(|byte| put(&u64::from(byte).to_le_bytes()));
            }
        }
        if self.version >= since::UNIFORMITY {
            put_sized(record.uniformity, put);
        }
        value_block::encode(record.values, self.value_kinds(), put);
    }

    /// One group of vtable sites would make LLVM 18 reject the whole function.
    fn value_kinds(&self) -> &'static [ValueKind] {
        match self.version >= since::VTABLES {
            true => &ValueKind::ALL,
            false => &[ValueKind::IndirectCall, ValueKind::MemOpSize],
        }
    }
}

/// A length, the bytes, and padding.
fn put_sized(bytes: &[u8], put: &mut impl FnMut(&[u8])) {
    put(&(bytes.len() as u64).to_le_bytes());
    put(bytes);
    put(padding(bytes.len() as u64));
}

fn encode_summaries(summaries: Summaries, kind: Kind) -> Vec<Word> {
    let context_sensitive =
        kind.contains(Kind::CONTEXT_SENSITIVE).then_some(summaries.context_sensitive);
    let mut words = Vec::new();
    for builder in [summaries.main].into_iter().chain(context_sensitive) {
        let summary = builder.finish(&Summary::STORED_SHARES);
        words.extend([SUMMARY_FIELDS.len() as u64, summary.cutoffs.len() as u64]);
        words.extend(summary.fields());
        words.extend(
            summary
                .cutoffs
                .iter()
                .flat_map(|cutoff| [cutoff.share, cutoff.min_count, cutoff.counters]),
        );
    }
    words.into_iter().map(Word::new).collect()
}

/// What follows the directory, which ends at `start`, and the offset of each [`Section`].
fn encode_sections(
    metadata: &Metadata,
    kind: Kind,
    version: u32,
    start: u64,
) -> Result<(Vec<u8>, [Word; 4])> {
    let (mut bytes, mut offsets) = (Vec::new(), [Word::ZERO; 4]);
    let mut append = |section: Section, content: &[u8], is_sized: bool| {
        offsets[section as usize].set(start + bytes.len() as u64);
        match is_sized {
            true => put_sized(content, &mut |piece| bytes.extend_from_slice(piece)),
            false => bytes.extend_from_slice(content),
        }
    };
    if version >= since::BINARY_IDS {
        let mut ids = Vec::new();
        metadata
            .binary_ids
            .iter()
            .for_each(|id| put_sized(id, &mut |piece| ids.extend_from_slice(piece)));
        append(Section::BinaryIds, &ids, true);
    }
    if version >= since::VTABLES {
        append(Section::VTableNames, &names::encode(&metadata.vtable_names)?, true);
    }
    if kind.contains(Kind::TEMPORAL) {
        let traces = &metadata.traces;
        let each = traces.kept.iter().flat_map(|trace| {
            [trace.weight, trace.functions.len() as u64]
                .into_iter()
                .chain(trace.functions.iter().copied())
        });
        let words = [traces.kept.len() as u64, traces.seen].into_iter().chain(each);
        append(Section::Traces, Vec::from_iter(words.map(Word::new)).as_bytes(), false);
    }
    Ok((bytes, offsets))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::ErrorKind;
    use crate::model::RecordStore;

    /// Real names would take billions of tries to find, so the hashes are made up.
    #[test]
    fn a_bucket_holds_no_more_names_than_its_count_can_say() {
        let write_names = |count: u64| {
            let mut store = RecordStore::default();
            (0..count).for_each(|number| _ = store.push(b"f", number << 32, 0, [1]));
            write(&RecordList::of_all(vec![store]), &Metadata::default(), 12, &mut std::io::sink())
        };
        assert!(write_names(limits::NAMES_IN_BUCKET).is_ok());
        assert!(matches!(
            write_names(limits::NAMES_IN_BUCKET + 1).unwrap_err().kind(),
            ErrorKind::OverLimit { .. }
        ));
    }
}

//! Recognising a layout that was seen before.

use xxhash_rust::xxh3::Xxh3Default;
use zerocopy::IntoBytes;

use super::Module;
use crate::format::raw::Field;

/// Records are masked in a buffer that stays in the first-level cache.
const RECORDS_AT_ONCE: usize = 128;
const LARGEST_RECORD: usize = 72;

impl Module<'_> {
    /// A hash of all that [`Layout`](super::Layout) and the names depend on, and of nothing that
    /// address randomisation changes. Sizes, file names and build ids prove nothing: two builds can
    /// share them.
    pub fn fingerprint(&self) -> u128 {
        let mut hasher = Xxh3Default::new();
        let identity = [
            self.version.number.into(),
            self.target.pointer_size as u64,
            self.target.endian as u64,
            self.kind.bits(),
        ];
        hasher.update(identity.as_bytes());
        hasher.update(self.stable_header().as_bytes());

        let mut buffer = [0; RECORDS_AT_ONCE * LARGEST_RECORD];
        for records in self.records.rest().chunks(RECORDS_AT_ONCE * self.shape.size) {
            let copy = &mut buffer[..records.len()];
            copy.copy_from_slice(records);
            match self.target.pointer_size {
                8 => self.mask_addresses::<8>(copy),
                _ => self.mask_addresses::<4>(copy),
            }
            hasher.update(copy);
        }

        hasher.update(self.names.rest());
        self.vtable_spans().for_each(|span| hasher.update([span.md5, span.size].as_bytes()));
        hasher.update(self.vtable_names.rest());
        hasher.digest128()
    }

    fn stable_header(&self) -> impl IntoBytes + zerocopy::Immutable {
        let mut header = self.header;
        // A delta is an address, unless it is the distance to a section that exists.
        let varying = [
            (Field::BinaryIdsSize, true),
            (Field::NamesDelta, true),
            (Field::CountersDelta, !self.version.relative_pointers),
            (Field::BitmapDelta, self.bitmap.is_empty()),
            (Field::UniformDelta, self.uniform_counters.is_empty()),
        ];
        for (field, _) in varying.into_iter().filter(|&(_, varies)| varies) {
            header.0[field as usize] = 0;
        }
        header.0
    }

    fn mask_addresses<const POINTER: usize>(&self, records: &mut [u8]) {
        let shape = self.shape;
        for record in records.chunks_exact_mut(shape.size) {
            record[shape.function_pointer..][..2 * POINTER].fill(0);
        }
        if !self.version.relative_pointers {
            for record in records.chunks_exact_mut(shape.size) {
                let address = self.target.endian.read::<POINTER>(record, shape.counter_pointer);
                let offset = address.wrapping_sub(self.header[Field::CountersDelta]).to_le_bytes();
                record[shape.counter_pointer..][..POINTER].copy_from_slice(&offset[..POINTER]);
            }
        }
    }
}

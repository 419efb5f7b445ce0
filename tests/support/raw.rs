//! Writes raw profiles as the runtime would, for any version, byte order and pointer width.
//!
//! It shares no code with the reader, so each checks the other.

use std::collections::HashMap;

use profdb::{Kind, name_hash};

use super::model::Plain;

/// One module of one run.
#[derive(Debug, Clone)]
pub struct Raw {
    pub version: u64,
    pub kind: Kind,
    pub big_endian: bool,
    pub pointer_size: usize,
    pub compressed: bool,
    pub build_id: Vec<u8>,
    /// Where address randomisation put the module.
    pub load_address: u64,
    /// Call targets and vtables are given as hashes of these records' names, or 0 for unknown.
    pub records: Vec<Plain>,
    /// In a temporal profile, one for each record.
    pub timestamps: Vec<u64>,
    /// Lists the last record twice, for the same counters.
    pub last_is_weak: bool,
    /// Bytes before the first counter, as on Windows.
    pub filler: usize,
    /// In a GPU profile, how much of each count was uniform.
    pub uniform_percent: Option<u64>,
}

impl Raw {
    /// Version 10, from a front end, for x86-64.
    pub fn new(records: &[Plain]) -> Self {
        Self {
            version: 10,
            kind: Kind::default(),
            big_endian: false,
            pointer_size: 8,
            compressed: true,
            build_id: Vec::new(),
            load_address: 0x40_0000,
            records: records.to_vec(),
            timestamps: Vec::new(),
            last_is_weak: false,
            filler: 0,
            uniform_percent: None,
        }
    }

    pub fn ir(records: &[Plain]) -> Self {
        Self::new(records).kind(Kind::IR)
    }

    pub fn kind(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }

    pub fn version(self, version: u64) -> Self {
        Self { version, ..self }
    }

    /// The records as a reader should find them.
    pub fn expected(&self) -> Vec<Plain> {
        let mut records = self.records.clone();
        for record in &mut records {
            if self.kind.contains(Kind::BYTE_COVERAGE) {
                record.counters.iter_mut().for_each(|count| *count = u64::from(*count != 0));
            }
            record.bitmap.retain(|_| self.version >= 9);
            record.sites[2].retain(|_| self.version >= 10);
        }
        records
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.bytes_with_names(&self.names_section())
    }

    /// Runs of one binary can share this, which takes most of the time.
    pub fn names_section(&self) -> Vec<u8> {
        let chunks = self.records.chunks(200).map(|records| {
            names_chunk(
                &Vec::from_iter(records.iter().map(|record| &record.name[..])).join(&1),
                self.compressed,
            )
        });
        chunks.flatten().collect()
    }

    pub fn bytes_with_names(&self, names: &[u8]) -> Vec<u8> {
        let records = self.expected();
        let mut listed = Vec::from_iter(0..records.len());
        listed.extend(listed.last().copied().filter(|_| self.last_is_weak));
        let (mut counters, mut bitmap, mut uniform, mut offsets) =
            (self.out(), self.out(), self.out(), Vec::new());
        counters.bytes.resize(self.filler, 0);
        for (index, record) in records.iter().enumerate() {
            offsets.push([&counters, &bitmap, &uniform].map(|section| section.bytes.len() as u64));
            if self.kind.contains(Kind::TEMPORAL) {
                counters.put(self.timestamps[index], 8);
            }
            for &count in &record.counters {
                counters.put(
                    if self.counter_size() == 1 { 0xff * (1 - count) } else { count },
                    self.counter_size(),
                );
                self.uniform_percent
                    .into_iter()
                    .for_each(|percent| uniform.put(count * percent / 100, 8));
            }
            bitmap.bytes.extend(&record.bitmap);
        }
        counters.pad_to(self.counter_size());

        let mut data = self.out();
        listed
            .iter()
            .for_each(|&index| self.put_record(&mut data, index, &records[index], offsets[index]));
        let has_vtables = records.iter().any(|record| !record.sites[2].is_empty());
        let vtables = if has_vtables { &records[..] } else { &[] };
        let mut ids = self.out();
        if self.version >= 6 && !self.build_id.is_empty() {
            ids.put(self.build_id.len() as u64, 8);
            ids.bytes.extend(&self.build_id);
            ids.pad_to(8);
        }

        let mut file = self.header(
            &ids.bytes,
            listed.len(),
            [&counters.bytes, &bitmap.bytes, &uniform.bytes, names],
            vtables.len(),
        );
        for (section, is_padded) in [
            (&ids.bytes[..], true),
            (&data.bytes, true),
            (&counters.bytes, self.version > 4),
            (&bitmap.bytes, true),
            (&uniform.bytes, true),
            (names, true),
        ] {
            file.bytes.extend(section);
            file.bytes.resize(
                file.bytes.len() + usize::from(is_padded) * (section.len().wrapping_neg() % 8),
                0,
            );
        }
        for (index, record) in vtables.iter().enumerate() {
            file.put(name_hash(&record.name), 8);
            file.put(self.address_of(2, index), self.pointer_size);
            file.put(16, 4);
            file.put(0, self.pointer_size - 4);
        }
        self.put_values(&mut file, &records, &listed);
        file.bytes
    }

    fn counter_size(&self) -> usize {
        if self.kind.contains(Kind::BYTE_COVERAGE) { 1 } else { 8 }
    }

    /// Of function or vtable `index`.
    ///
    /// Sections 3 to 6 are the records, counters, bitmap and uniform.
    fn address_of(&self, section: u64, index: usize) -> u64 {
        self.load_address + (section << 28) + 16 * index as u64
    }

    /// What a section's pointers count from, for the record at `offset` in its own.
    fn origin(&self, offset: usize) -> u64 {
        if self.version >= 8 { self.address_of(3, 0) + offset as u64 } else { 0 }
    }

    fn header(
        &self,
        ids: &[u8],
        records: usize,
        [counters, bitmap, uniform, names]: [&[u8]; 4],
        vtables: usize,
    ) -> Out {
        let delta = |section| self.address_of(section, 0).wrapping_sub(self.origin(0));
        let (length, pad) = (
            |bytes: &[u8]| bytes.len() as u64,
            |bytes: &[u8]| bytes.len().wrapping_neg() as u64 % 8,
        );
        let magic = if self.pointer_size == 8 { b"\xfflprofr\x81" } else { b"\xfflprofR\x81" };
        let fields = [
            (4, u64::from_be_bytes(*magic)),
            (4, self.version | self.kind.bits()),
            (7, length(ids)),
            (4, records as u64),
            (5, 0),
            (4, length(counters) / self.counter_size() as u64),
            (5, pad(counters)),
            (9, length(bitmap)),
            (9, pad(bitmap)),
            (11, length(uniform) / 8),
            (11, 0),
            (11, delta(6)),
            (4, length(names)),
            (4, delta(4)),
            (9, if bitmap.is_empty() { self.load_address.wrapping_neg() } else { delta(5) }),
            (4, self.load_address),
            (10, vtables as u64),
            (10, 0),
            (4, if self.version >= 10 { 2 } else { 1 }),
        ];
        let mut out = self.out();
        fields
            .iter()
            .filter(|(since, _)| self.version >= *since)
            .for_each(|&(_, value)| out.put(value, 8));
        if self.version == 6 {
            out.put(length(ids), 8);
        }
        out
    }

    fn put_record(
        &self,
        out: &mut Out,
        index: usize,
        record: &Plain,
        [counters, bitmap, uniform]: [u64; 3],
    ) {
        let origin = self.origin(out.bytes.len());
        let pointer =
            |section, offset: u64| (self.address_of(section, 0) + offset).wrapping_sub(origin);
        out.put(name_hash(&record.name), 8);
        out.put(record.hash, 8);
        let pointers = [
            (4, pointer(4, counters)),
            (11, pointer(6, uniform)),
            (9, pointer(5, bitmap)),
            (4, self.address_of(0, index)),
            (4, self.load_address),
        ];
        pointers
            .iter()
            .filter(|(since, _)| self.version >= *since)
            .for_each(|&(_, value)| out.put(value, self.pointer_size));
        let timestamp =
            if self.kind.contains(Kind::TEMPORAL) { 8 / self.counter_size() } else { 0 };
        out.put((record.counters.len() + timestamp) as u64, 4);
        record
            .sites
            .iter()
            .take(if self.version >= 10 { 3 } else { 2 })
            .for_each(|sites| out.put(sites.len() as u64, 2));
        if self.version >= 9 {
            out.pad_to(4);
            out.put(record.bitmap.len() as u64, 4);
        }
        out.pad_to(8);
    }

    fn put_values(&self, file: &mut Out, records: &[Plain], listed: &[usize]) {
        let mut indices: Option<HashMap<u64, usize>> = None;
        for record in listed.iter().map(|&index| &records[index]) {
            let kinds =
                Vec::from_iter((0_u64..).zip(&record.sites).filter(|(_, sites)| !sites.is_empty()));
            let mut groups = self.out();
            for &(kind, sites) in &kinds {
                let indices = indices.get_or_insert_with(|| {
                    records.iter().map(|record| name_hash(&record.name)).zip(0..).collect()
                });
                groups.put(kind, 4);
                groups.put(sites.len() as u64, 4);
                groups.bytes.extend(sites.iter().map(|site| site.len() as u8));
                groups.pad_to(8);
                for &(value, count) in sites.iter().flatten() {
                    let address = indices
                        .get(&value)
                        .map_or(0x77, |&index| self.address_of(kind, index) + kind * 4);
                    groups.put(if kind == 1 { value } else { address }, 8);
                    groups.put(count, 8);
                }
            }
            if !kinds.is_empty() {
                file.put(8 + groups.bytes.len() as u64, 4);
                file.put(kinds.len() as u64, 4);
                file.bytes.extend(groups.bytes);
            }
        }
    }

    fn out(&self) -> Out {
        Out { bytes: Vec::new(), big_endian: self.big_endian }
    }
}

/// One chunk of a names section, for names joined by the byte 1.
pub fn names_chunk(text: &[u8], compressed: bool) -> Vec<u8> {
    let mut packed = vec![0; zlib_rs::compress_bound(text.len())];
    let body = if compressed {
        &*zlib_rs::compress_slice(&mut packed, text, zlib_rs::DeflateConfig::new(3)).0
    } else {
        text
    };
    let mut chunk = Vec::new();
    leb128::write::unsigned(&mut chunk, text.len() as u64).unwrap();
    leb128::write::unsigned(&mut chunk, if compressed { body.len() as u64 } else { 0 }).unwrap();
    [&chunk, body].concat()
}

struct Out {
    bytes: Vec<u8>,
    big_endian: bool,
}

impl Out {
    fn put(&mut self, value: u64, size: usize) {
        match self.big_endian {
            true => self.bytes.extend(&value.to_be_bytes()[8 - size..]),
            false => self.bytes.extend(&value.to_le_bytes()[..size]),
        }
    }

    fn pad_to(&mut self, alignment: usize) {
        self.bytes.resize(self.bytes.len().next_multiple_of(alignment), 0);
    }
}

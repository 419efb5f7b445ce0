//! Records held in memory, in a few large allocations.

use super::{Bitmap, Record, SiteLists, Values, Word};

/// The parts that most records lack.
#[derive(Debug, Clone, Default)]
pub(crate) struct Extras {
    pub bitmap: Vec<u8>,
    pub uniformity: Vec<u8>,
    pub sites: SiteLists,
}

impl Extras {
    pub fn is_empty(&self) -> bool {
        self.bitmap.is_empty() && self.uniformity.is_empty() && self.sites.is_empty()
    }
}

/// A row's name and counters start where those of the row before it end.
#[derive(Debug, Clone)]
struct Row {
    md5: u64,
    hash: u64,
    name_end: usize,
    counters_end: usize,
    extras: Option<Box<Extras>>,
}

/// An arena of records, addressed by row number.
#[derive(Debug, Clone, Default)]
pub(crate) struct RecordStore {
    rows: Vec<Row>,
    names: Vec<u8>,
    counters: Vec<Word>,
}

impl RecordStore {
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Appends a record with no extras, and returns its row.
    pub fn push(
        &mut self,
        name: &[u8],
        md5: u64,
        hash: u64,
        counters: impl IntoIterator<Item = u64>,
    ) -> usize {
        self.names.extend_from_slice(name);
        self.counters.extend(counters.into_iter().map(Word::new));
        let (name_end, counters_end) = (self.names.len(), self.counters.len());
        self.rows.push(Row { md5, hash, name_end, counters_end, extras: None });
        self.rows.len() - 1
    }

    pub fn set_extras(&mut self, row: usize, extras: Extras) {
        self.rows[row].extras = (!extras.is_empty()).then(|| Box::new(extras));
    }

    /// Fills in every MD5 at once, which is many times faster than one by one.
    pub fn hash_names(&mut self) {
        let hashes = super::name_hashes((0..self.len()).map(|row| self.get(row).name));
        self.rows.iter_mut().zip(hashes).for_each(|(row, md5)| row.md5 = md5);
    }

    #[inline]
    pub fn get(&self, row: usize) -> Record<'_> {
        let Row { md5, hash, name_end, counters_end, ref extras } = self.rows[row];
        let (name_start, counters_start) = self.starts(row);
        let extras = extras.as_deref();
        Record {
            name: &self.names[name_start..name_end],
            md5,
            hash,
            counters: &self.counters[counters_start..counters_end],
            bitmap: Bitmap::packed(extras.map_or(&[], |extras| &extras.bitmap)),
            uniformity: extras.map_or(&[], |extras| &extras.uniformity),
            values: extras.map_or(Values::None, |extras| (&extras.sites).into()),
        }
    }

    pub fn counters_mut(&mut self, row: usize) -> &mut [Word] {
        let start = self.starts(row).1;
        &mut self.counters[start..self.rows[row].counters_end]
    }

    pub fn extras_mut(&mut self, row: usize) -> &mut Extras {
        self.rows[row].extras.get_or_insert_default()
    }

    pub fn all_extras_mut(&mut self) -> impl Iterator<Item = &mut Extras> {
        self.rows.iter_mut().filter_map(|row| row.extras.as_deref_mut())
    }

    /// The memory that the rows, names and counters fill.
    pub fn bytes(&self) -> usize {
        size_of_val(&self.rows[..]) + self.names.len() + size_of_val(&self.counters[..])
    }

    #[inline]
    fn starts(&self, row: usize) -> (usize, usize) {
        let before = row.checked_sub(1).map(|before| &self.rows[before]);
        before.map_or((0, 0), |before| (before.name_end, before.counters_end))
    }
}

/// Where a record of a [`RecordList`] is. The MD5 is beside it so that sorting need not go there.
#[derive(Debug, Clone, Copy)]
pub(crate) struct RecordRef {
    pub md5: u64,
    pub store: u32,
    pub row: u32,
}

/// A sequence of records, spread over stores that different threads filled.
#[derive(Debug, Default)]
pub(crate) struct RecordList {
    pub stores: Vec<RecordStore>,
    pub refs: Vec<RecordRef>,
}

impl RecordList {
    /// Every row of every store, in order.
    pub fn of_all(stores: Vec<RecordStore>) -> Self {
        let refs = (0..).zip(&stores).flat_map(|(index, store)| {
            (0..).zip(&store.rows).map(move |(row, Row { md5, .. })| RecordRef {
                md5: *md5,
                store: index,
                row,
            })
        });
        Self { refs: refs.collect(), stores }
    }

    #[inline]
    pub fn get(&self, at: &RecordRef) -> Record<'_> {
        self.stores[at.store as usize].get(at.row as usize)
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Record<'_>> {
        self.refs.iter().map(|at| self.get(at))
    }

    pub fn same_name(&self, a: &RecordRef, b: &RecordRef) -> bool {
        a.md5 == b.md5 && self.get(a).name == self.get(b).name
    }
}

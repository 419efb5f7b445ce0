//! From hashes and addresses back to names.

mod addresses;
mod builder;

use std::sync::Arc;

pub use builder::SymbolTableBuilder;

pub(crate) use addresses::{AddressMap, Span};

use crate::crew::Crew;
use crate::error::Result;
use crate::format::names::NameChunk;

/// A sorted table from [`name_hash`](crate::name_hash) to name, answered by binary search.
///
/// It serves what has no table on disk: the names of raw profiles and object files, call targets,
/// vtables, and the GUIDs of contextual profiles. It exists only sorted: names are gathered in a
/// [`SymbolTableBuilder`], which answers nothing.
///
/// Building takes O(n log n), and about 35 bytes for each name besides the name itself.
///
/// ```
/// use profdb::{SymbolTable, name_hash};
///
/// let table = SymbolTable::from_iter(["main", "parse", "main"]);
/// assert_eq!(table.len(), 2);
/// assert_eq!(table.name(name_hash("parse")), Some(&b"parse"[..]));
/// assert_eq!(table.name(name_hash("absent")), None);
/// ```
#[derive(Debug, Default)]
pub struct SymbolTable {
    chunks: Vec<Arc<NameChunk>>,
    /// Sorted by hash, then by name.
    entries: Vec<Entry>,
    /// Where the entries of each equal slice of the hash space start, and then their end. Hashes
    /// are uniform, so this leaves the search only a few entries.
    fan_out: Vec<usize>,
    section: Section,
    functions: AddressMap,
    vtables: AddressMap,
}

#[derive(Debug, Clone, Copy)]
struct Entry {
    md5: u64,
    chunk: u32,
    index: u32,
}

/// A names section as it lies in an executable.
#[derive(Debug, Clone, Default)]
struct Section {
    address: u64,
    bytes: Vec<u8>,
}

const ENTRIES_PER_SLICE: usize = 4;

impl SymbolTable {
    /// The names in a names section, compressed or not, that is loaded at `address`.
    ///
    /// Copies the section, for [`name_at`](Self::name_at), and inflates it.
    pub fn from_section(bytes: &[u8], address: u64) -> Result<Self> {
        let mut builder = SymbolTableBuilder::default();
        builder.add_section(bytes)?.place_section(bytes, address);
        Ok(builder.build())
    }

    pub(crate) fn from_chunks(chunks: Vec<Arc<NameChunk>>, crew: Crew) -> Self {
        let mut entries = Vec::with_capacity(chunks.iter().map(|chunk| chunk.hashes().len()).sum());
        for (chunk, names) in (0..).zip(&chunks) {
            entries.extend((0..).zip(names.hashes()).map(|(index, &md5)| Entry {
                md5,
                chunk,
                index,
            }));
        }
        crew.sort_by_key(&mut entries, |entry| entry.md5);

        let name = |entry: &Entry| entry.name(&chunks);
        for equals in entries.chunk_by_mut(|a, b| a.md5 == b.md5) {
            equals.sort_unstable_by_key(name);
        }
        entries.dedup_by(|a, b| a.md5 == b.md5 && name(a) == name(b));

        let slices = entries.len() / ENTRIES_PER_SLICE + 1;
        let mut fan_out = vec![0; slices + 1];
        entries.iter().for_each(|entry| fan_out[slice_of(entry.md5, slices) + 1] += 1);
        (0..slices).for_each(|slice| fan_out[slice + 1] += fan_out[slice]);
        Self { chunks, entries, fan_out, ..Self::default() }
    }

    /// The number of distinct names.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether there are no names.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The name with this hash; of several, the first in byte order. Allocates nothing.
    #[inline]
    pub fn name(&self, md5: u64) -> Option<&[u8]> {
        self.names(md5).next()
    }

    /// Every name with this hash, in byte order. Two are possible, though very rare.
    #[inline]
    pub fn names(&self, md5: u64) -> impl Iterator<Item = &[u8]> {
        let slice = slice_of(md5, self.fan_out.len().saturating_sub(1));
        let near = match self.fan_out.get(slice..) {
            Some(&[start, end, ..]) => &self.entries[start..end],
            _ => &[],
        };
        let from = &near[near.partition_point(|entry| entry.md5 < md5)..];
        from.iter().take_while(move |entry| entry.md5 == md5).map(|entry| entry.name(&self.chunks))
    }

    /// Each hash with its name, in ascending order of hash.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (u64, &[u8])> {
        self.entries.iter().map(|entry| (entry.md5, entry.name(&self.chunks)))
    }

    /// The `length` bytes at `address`, if the names section holds them. Takes constant time.
    pub fn name_at(&self, address: u64, length: usize) -> Option<&[u8]> {
        let start = usize::try_from(address.checked_sub(self.section.address)?).ok()?;
        self.section.bytes.get(start..)?.get(..length)
    }

    /// The hash of the function that started at this run-time address. One binary search.
    pub fn function_at(&self, address: u64) -> Option<u64> {
        self.functions.find(address)
    }

    /// The hash of the vtable that held this run-time address. One binary search.
    pub fn vtable_at(&self, address: u64) -> Option<u64> {
        self.vtables.find(address)
    }
}

impl Entry {
    #[inline]
    fn name<'a>(&self, chunks: &'a [Arc<NameChunk>]) -> &'a [u8] {
        chunks[self.chunk as usize].name(self.index as usize)
    }
}

fn slice_of(md5: u64, slices: usize) -> usize {
    ((u128::from(md5) * slices as u128) >> 64) as usize
}

impl<Name: AsRef<[u8]>> FromIterator<Name> for SymbolTable {
    fn from_iter<Names: IntoIterator<Item = Name>>(names: Names) -> Self {
        let mut builder = SymbolTableBuilder::default();
        builder.extend(names);
        builder.build()
    }
}

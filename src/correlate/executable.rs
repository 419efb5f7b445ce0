//! What an executable says about its profile sections.

use std::borrow::Cow;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use object::{BinaryFormat, Object, ObjectSection, ObjectSymbol};

use super::debug_info::{DebugInfo, NO_PROBES};
use super::{Correlation, failure};
use crate::crew::Crew;
use crate::error::{Error, Result};
use crate::format::names::{self, NameChunk};
use crate::format::raw::{Field, RecordShape, Target, VERSIONS};
use crate::format::{Cursor, Endian};
use crate::limits;
use crate::read::Source;
use crate::read::raw::{Probes, Slot};
use crate::symbols::{SymbolTable, SymbolTableBuilder};

/// A section's name in ELF and Mach-O, and in COFF.
pub(super) type SectionName = [&'static str; 2];

pub(super) const COUNTERS: SectionName = ["__llvm_prf_cnts", ".lprfc"];
const BITMAPS: SectionName = ["__llvm_prf_bits", ".lprfb"];
const NAMES: SectionName = ["__llvm_prf_names", ".lprfn"];
const UNLOADED_RECORDS: SectionName = ["__llvm_covdata", ".lcovd"];
const UNLOADED_NAMES: SectionName = ["__llvm_covnames", ".lcovn"];

#[derive(Debug)]
pub(super) struct Executable {
    pub path: PathBuf,
    pub build_id: Option<Vec<u8>>,
    pub counter_bytes: u64,
    pub locates_bitmaps: bool,
    pub probes: Arc<Probes>,
}

impl Executable {
    /// Uses no other threads, because some may be waiting for this.
    pub fn load(path: &Path, correlation: Correlation) -> Result<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        with_object(path, |file| {
            let (mut slots, names) = match correlation {
                Correlation::DebugInfo => DebugInfo::of(file)?.into_slots(),
                Correlation::Binary => (unloaded_slots(file)?, names_in(file, UNLOADED_NAMES)?),
            };
            // An inline function is described once for each object that has it.
            slots.sort_by_key(|slot| slot.counters_offset);
            slots.dedup_by_key(|slot| slot.counters_offset);

            let counters = addresses(file, COUNTERS)?;
            let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
            let names = SymbolTable::from_chunks(vec![names.into()], Crew::Alone);
            Ok(Self {
                path: path.to_owned(),
                build_id: file.build_id().map_err(failure)?.map(<[u8]>::to_vec),
                counter_bytes: counters.end - counters.start,
                locates_bitmaps: slots.iter().any(|slot| slot.bitmap_length > 0),
                probes: Arc::new(Probes { id, slots, names }),
            })
        })
    }
}

/// The names that the hashes in a profile of this executable may stand for.
///
/// Those are its symbols, a local one also as `file;symbol`, and any profile names that it holds.
/// Takes an ELF, Mach-O or COFF file, and time in proportion to its symbols.
pub fn executable_symbols(path: impl AsRef<Path>) -> Result<SymbolTable> {
    with_object(path.as_ref(), |file| {
        let mut builder = SymbolTableBuilder::default();
        add_symbols(file, &mut builder)?;
        for name in [NAMES, UNLOADED_NAMES] {
            if section(file, name).is_ok() {
                builder.add_chunk(names_in(file, name)?.into());
            }
        }
        Ok(builder.build())
    })
}

fn add_symbols(file: &object::File<'_>, builder: &mut SymbolTableBuilder) -> Result<()> {
    // A source file's symbol comes before those that are local to it.
    let mut source_file: &[u8] = b"";
    for symbol in file.symbols().chain(file.dynamic_symbols()) {
        let mut name = symbol.name_bytes().map_err(failure)?;
        if file.format() == BinaryFormat::MachO {
            name = name.strip_prefix(b"_").unwrap_or(name);
        }
        if symbol.kind() == object::SymbolKind::File {
            source_file = name;
        } else if !name.is_empty() {
            builder.add_name(name);
            if symbol.is_local() {
                builder.add_name([source_file, b";", name].concat());
            }
        }
    }
    Ok(())
}

pub(super) fn with_object<T>(
    path: &Path,
    read: impl FnOnce(&object::File<'_>) -> Result<T>,
) -> Result<T> {
    let source = Source::map(path)?;
    let result = object::File::parse(&*source).map_err(failure).and_then(|file| read(&file));
    source.check_unchanged()?;
    source.blame(result)
}

fn section<'d, 'f>(
    file: &'f object::File<'d>,
    names: SectionName,
) -> Result<object::Section<'d, 'f>> {
    let found = names.iter().find_map(|name| file.section_by_name(name));
    found.ok_or_else(|| failure(format_args!("could not find section ({})", names[0])))
}

/// Where a section is at link time.
pub(super) fn addresses(file: &object::File<'_>, name: SectionName) -> Result<Range<u64>> {
    let section = section(file, name)?;
    // On Windows, a byte that marks the start comes first, and is not dumped.
    let marker = u64::from(file.format() == BinaryFormat::Pe).min(section.size());
    Ok(section.address().saturating_add(marker)..section.address().saturating_add(section.size()))
}

pub(super) fn content<'d>(section: &object::Section<'d, '_>) -> Result<Cow<'d, [u8]>> {
    let stored = section.compressed_data().map_err(failure)?;
    let limit = limits::inflated_names(stored.data.len() as u64);
    Error::check_limit("bytes in a section once inflated", stored.uncompressed_size, limit)?;
    stored.decompress().map_err(failure)
}

fn names_in(file: &object::File<'_>, name: SectionName) -> Result<NameChunk> {
    let bytes = content(&section(file, name)?)?;
    names::decode(Cursor::new(&bytes), Crew::Alone)
}

/// The records of `-profile-correlate=binary`: as in a raw profile, but with absolute addresses.
fn unloaded_slots(file: &object::File<'_>) -> Result<Vec<Slot>> {
    let endian = if file.is_little_endian() { Endian::Little } else { Endian::Big };
    let target = Target { endian, pointer_size: if file.is_64() { 8 } else { 4 } };
    let mut records = content(&section(file, UNLOADED_RECORDS)?)?.into_owned();
    // The last record may lack its padding.
    records.resize(records.len().next_multiple_of(8), 0);
    let counters = addresses(file, COUNTERS)?;
    let bitmaps = addresses(file, BITMAPS).unwrap_or_default();

    // The section has no header. Take the newest layout in which every record makes sense.
    let read_as = |version| -> Option<Vec<Slot>> {
        let shape = RecordShape::new(version, target.pointer_size);
        if records.is_empty() || !records.len().is_multiple_of(shape.size) {
            return None;
        }
        let read_slot = |record| {
            let slot = Slot::read(record, version, target, &shape, |at, field| match field {
                Field::CountersDelta => target.pointer(record, at).wrapping_sub(counters.start),
                _ => target.pointer(record, at).wrapping_sub(bitmaps.start),
            });
            let is_sound =
                slot.counter_count > 0 && slot.counters_offset < counters.end - counters.start;
            // The runtime writes no values for these records.
            is_sound.then_some(Slot { site_counts: [0; 3], ..slot })
        };
        records.chunks_exact(shape.size).map(read_slot).collect()
    };
    let slots = VERSIONS.iter().rev().filter(|version| version.bitmaps).find_map(read_as);
    slots.ok_or_else(|| failure(NO_PROBES))
}

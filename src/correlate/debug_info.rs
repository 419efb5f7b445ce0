//! The probes that `-profile-correlate=debug-info` puts in DWARF.

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;

use gimli::{AttributeValue, EndianSlice, Operation, RunTimeEndian, UnitRef};
use object::Object;

use super::executable::{self, COUNTERS};
use super::failure;
use crate::error::Result;
use crate::format::names::{LooseNames, NameChunk};
use crate::read::raw::Slot;

pub(super) const NO_PROBES: &str = "could not find any profile data metadata in correlated file";
const DW_TAG_LLVM_ANNOTATION: gimli::DwTag = gimli::DwTag(0x6000);

type Reader<'a> = EndianSlice<'a, RunTimeEndian>;
type Entry<'a> = gimli::DebuggingInformationEntry<Reader<'a>>;

/// The instrumented functions that an executable's debug info describes.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct DebugInfo {
    /// In the order of the debug info, one for each range of counters.
    pub probes: Vec<DebugProbe>,
    /// The size of the counter section.
    pub counter_bytes: u64,
}

/// One instrumented function.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct DebugProbe {
    /// Its name in a profile.
    pub name: Vec<u8>,
    /// Its symbol.
    pub linkage_name: Option<Vec<u8>>,
    /// Its function hash.
    pub hash: u64,
    /// Where in the counter section its counters start.
    pub counter_offset: u64,
    /// How many counters it has.
    pub counter_count: u32,
    /// The source file that declares it, as the debug info spells it.
    pub file: Option<Vec<u8>>,
    /// The line that does.
    pub line: Option<u64>,
}

impl DebugInfo {
    /// Goes through all the DWARF of an ELF or Mach-O file. Fails if it has no probes.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        executable::with_object(path.as_ref(), Self::of)
    }

    pub(super) fn of(file: &object::File<'_>) -> Result<Self> {
        let counters = executable::addresses(file, COUNTERS)?;
        let sections = gimli::DwarfSections::load(|id| {
            file.section_by_name(id.name())
                .map_or(Ok(Cow::default()), |section| executable::content(&section))
        })?;
        let endian =
            if file.is_little_endian() { RunTimeEndian::Little } else { RunTimeEndian::Big };
        let dwarf = sections.borrow(|section| EndianSlice::new(section, endian));

        let mut probes = Vec::new();
        let mut units = dwarf.units();
        while let Some(header) = units.next().map_err(failure)? {
            let unit = dwarf.unit(header).map_err(failure)?;
            read_unit(unit.unit_ref(&dwarf), &counters, &mut probes).map_err(failure)?;
        }
        let mut offsets = hashbrown::HashSet::new();
        probes.retain(|probe| offsets.insert(probe.counter_offset));
        if probes.is_empty() {
            return Err(failure(NO_PROBES));
        }
        Ok(Self { probes, counter_bytes: counters.end - counters.start })
    }

    pub(super) fn into_slots(self) -> (Vec<Slot>, NameChunk) {
        let mut names = LooseNames::default();
        self.probes.iter().for_each(|probe| names.push(&probe.name));
        let names = names.hashed();
        let slots = self.probes.iter().zip(names.hashes()).map(|(probe, &md5)| Slot {
            md5,
            hash: probe.hash,
            counters_offset: probe.counter_offset,
            counter_count: probe.counter_count,
            ..Slot::default()
        });
        (slots.collect(), names)
    }
}

/// A probe is a variable named `__profc_…`, directly within a function.
fn read_unit(
    unit: UnitRef<'_, Reader<'_>>,
    counters: &Range<u64>,
    probes: &mut Vec<DebugProbe>,
) -> gimli::Result<()> {
    let mut entries = unit.entries_raw(None)?;
    // For each depth down to the current one, the function that is open there.
    let mut functions = Vec::new();
    while !entries.is_empty() {
        let (depth, offset) = (entries.next_depth().max(0) as usize, entries.next_offset());
        let Some(abbreviation) = entries.read_abbreviation()? else { continue };
        entries.skip_attributes(abbreviation.attributes())?;
        functions.resize(depth, None);
        if let (gimli::DW_TAG_variable, true, Some(&Some(function))) =
            (abbreviation.tag(), abbreviation.has_children(), functions.last())
        {
            probes.extend(read_probe(unit, offset, &unit.entry(function)?, counters)?);
        }
        functions.push((abbreviation.tag() == gimli::DW_TAG_subprogram).then_some(offset));
    }
    Ok(())
}

/// `None` if the variable is no probe, or the linker dropped its counters.
fn read_probe<'a>(
    unit: UnitRef<'_, Reader<'a>>,
    offset: gimli::UnitOffset,
    function: &Entry<'a>,
    counters: &Range<u64>,
) -> gimli::Result<Option<DebugProbe>> {
    let string =
        |value: Option<AttributeValue<Reader<'a>>>| Some(unit.attr_string(value?).ok()?.slice());
    let mut tree = unit.entries_tree(Some(offset))?;
    let variable = tree.root()?;
    let is_probe = string(variable.entry().attr_value(gimli::DW_AT_name))
        .is_some_and(|name| name.starts_with(b"__profc_"));
    let address = address_of(unit, variable.entry())?
        .filter(|address| is_probe && counters.contains(address));
    let Some(address) = address else { return Ok(None) };

    let (mut name, mut hash, mut count) = (None, None, None);
    let mut children = variable.children();
    while let Some(child) = children.next()? {
        let (entry, value) = (child.entry(), child.entry().attr_value(gimli::DW_AT_const_value));
        match string(entry.attr_value(gimli::DW_AT_name))
            .filter(|_| entry.tag() == DW_TAG_LLVM_ANNOTATION)
        {
            Some(b"Function Name") => name = string(value).filter(|name| !name.is_empty()),
            Some(b"CFG Hash") => hash = value.and_then(|value| value.udata_value()),
            Some(b"Num Counters") => {
                count = value.and_then(|value| value.udata_value()?.try_into().ok())
            }
            _ => {}
        }
    }
    let (Some(name), Some(hash), Some(counter_count)) = (name, hash, count) else {
        return Ok(None);
    };

    let declared = |attribute| inherited(unit, function, attribute);
    let file = declared(gimli::DW_AT_decl_file).and_then(|value| {
        let AttributeValue::FileIndex(index) = value else { return None };
        let header = unit.line_program.as_ref()?.header();
        let file = header.file(index)?;
        let name = string(Some(file.path_name()))?;
        let directory = string(file.directory(header))
            .filter(|_| file.directory_index() != 0 && !name.starts_with(b"/"));
        Some(directory.map_or_else(|| name.to_vec(), |directory| [directory, b"/", name].concat()))
    });
    Ok(Some(DebugProbe {
        name: name.to_vec(),
        linkage_name: string(
            declared(gimli::DW_AT_linkage_name).or_else(|| declared(gimli::DW_AT_name)),
        )
        .map(<[u8]>::to_vec),
        hash,
        counter_offset: address - counters.start,
        counter_count,
        file,
        line: declared(gimli::DW_AT_decl_line).and_then(|value| value.udata_value()),
    }))
}

fn address_of(unit: UnitRef<'_, Reader<'_>>, variable: &Entry<'_>) -> gimli::Result<Option<u64>> {
    let Some(AttributeValue::Exprloc(location)) = variable.attr_value(gimli::DW_AT_location) else {
        return Ok(None);
    };
    Ok(match location.operations(unit.encoding()).next()? {
        Some(Operation::Address { address }) => Some(address),
        Some(Operation::AddressIndex { index }) => Some(unit.address(index)?),
        _ => None,
    })
}

/// An attribute of a function, or of the declaration that it defines.
fn inherited<'a>(
    unit: UnitRef<'_, Reader<'a>>,
    function: &Entry<'a>,
    attribute: gimli::DwAt,
) -> Option<AttributeValue<Reader<'a>>> {
    let declaration = |entry: &Entry<'a>| {
        let link = entry
            .attr_value(gimli::DW_AT_specification)
            .or_else(|| entry.attr_value(gimli::DW_AT_abstract_origin));
        let AttributeValue::UnitRef(offset) = link? else { return None };
        unit.entry(offset).ok()
    };
    std::iter::successors(Some(function.clone()), declaration)
        .take(3)
        .find_map(|entry| entry.attr_value(attribute))
}

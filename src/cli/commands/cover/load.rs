//! From the paths on a command line to one profile and the mappings that go with it.

use std::path::{Path, PathBuf};

use profdb::coverage::Mappings;
use profdb::coverage::project::{Inputs, Objects, Patch, Rules, UnifiedDiff};
use profdb::which::{Changes, Side};
use profdb::{
    FailureMode, Format, IndexedProfile, Lookup, MergeOptions, Merged, Merger, Printable, Record,
};

use crate::cli::{Result, console, failure, files};

/// The first release whose indexed profiles have room for binary ids.
const RELEASE_WITH_IDS: u32 = 16;
const VERSION_WITH_IDS: u32 = 9;

/// Sums the profiles in memory. One that is indexed already is only mapped.
///
/// Leaves out of `inputs` the merges that lie beside their own runs.
pub fn profile(inputs: &mut Inputs, failure_mode: FailureMode) -> Result<IndexedProfile<'static>> {
    files::will_read(&inputs.profiles)?;
    match &inputs.profiles[..] {
        [] => {
            return Err(failure!(
                "no profile among the paths; run the program with LLVM_PROFILE_FILE=runs/%p.profraw, and name runs/ too"
            ));
        }
        [only] if only.is_file() => {
            let source = files::source(only)?;
            if source.format().is_ok_and(|format| format == Format::Indexed) {
                return Ok(IndexedProfile::from_any(source)?);
            }
        }
        _ => {}
    }
    let mut options = MergeOptions::default();
    options.failure_mode = failure_mode;
    let mut merger = Merger::new(options);
    let (mut indexed, runs): (Vec<_>, Vec<_>) =
        inputs.profiles.iter().cloned().partition(|path| inputs.indexed_in_folders.contains(path));
    merger.add_all(&runs)?;
    if !indexed.is_empty() && !runs.is_empty() {
        let sum = in_memory(&merger.snapshot()?)?;
        let merges = Vec::from_iter(indexed.extract_if(.., |path| has_counts_of(&sum, path)));
        if let Some(merges) = first_of(&merges) {
            console::line(format_args!(
                "note: left out, as a merge of the other profiles: {merges}"
            ));
        }
        inputs.profiles.retain(|path| !merges.contains(path));
        inputs.profiles_among_programs.retain(|path| !merges.contains(path));
    }
    merger.add_all(&indexed)?;
    let merged = merger.finish()?;
    console::describe(merged.report());
    console::sum_up_skipped(merged.report());
    in_memory(&merged)
}

fn in_memory(merged: &Merged) -> Result<IndexedProfile<'static>> {
    let has_room = merged.indexed(None)?.version() >= VERSION_WITH_IDS;
    let indexed = merged.indexed((!has_room).then_some(RELEASE_WITH_IDS))?;
    Ok(IndexedProfile::from_bytes(indexed.to_bytes()?)?)
}

/// Whether the profile at `path` has the counts of `sum`, though perhaps not what never ran.
///
/// A damaged one does not, and the merge then reports it.
fn has_counts_of(sum: &IndexedProfile<'_>, path: &Path) -> bool {
    let total = |profile: &IndexedProfile<'_>| profile.summary().map(|summary| summary.total);
    let is_in_sum = |record: Record<'_>| match sum.by_md5_and_hash(record.md5(), record.hash()) {
        Ok(Lookup::Found(summed)) => {
            summed.counters() == record.counters()
                && summed.bitmap().iter().eq(record.bitmap().iter())
        }
        _ => false,
    };
    IndexedProfile::open(path).is_ok_and(|other| {
        total(&other) == total(sum) && other.records().all(|record| record.is_ok_and(is_in_sum))
    })
}

/// The objects of `inputs`, but for those in folders that have none of these build ids.
pub fn objects(inputs: &Inputs, binary_ids: &[impl AsRef<[u8]>]) -> Result<Objects> {
    let objects = inputs.objects(binary_ids)?;
    files::will_read(objects.current.iter().chain(&objects.stale))?;
    match (&objects.current[..], &objects.stale[..]) {
        ([], []) => {
            Err(failure!("no program among the paths; name the one that wrote the profiles too"))
        }
        ([], [first, ..]) => Err(failure!(
            "the profiles are of another build: they lack the build id of {}, and of any other program found; run the programs again",
            Printable::path(first)
        )),
        _ => Ok(objects),
    }
}

/// Points out the inputs that may make the totals other than the user expects.
pub fn explain(inputs: &Inputs, objects: &Objects) {
    let strays = &inputs.profiles_among_programs;
    if let Some(strays) = first_of(strays).filter(|_| strays.len() < inputs.profiles.len()) {
        console::line(format_args!("note: the profiles among the programs count too: {strays}"));
    }
    if let Some(stale) = first_of(&objects.stale) {
        console::line(format_args!(
            "note: left out, as no profile has their build id: {stale}; name a program to count it"
        ));
    }
    if let Some(named) = first_of(&objects.named_but_stale) {
        console::warning(format_args!(
            "no profile has the build id of {named}: never run, or built again since"
        ));
    }
}

fn first_of(paths: &[PathBuf]) -> Option<String> {
    let (first, others) = paths.split_first()?;
    Some(match others.len() {
        0 => Printable::path(first).to_string(),
        more => format!("{} and {more} more", Printable::path(first)),
    })
}

/// Fails if the objects were built before the change, whose lines would then get others' counts.
///
/// Times alone prove nothing, as a checkout renews them. So the mappings must also fit the old side.
pub fn check_built_after(
    diff: &UnifiedDiff,
    patch: &Patch<'_>,
    mappings: &Mappings,
    rules: &Rules,
) -> Result<()> {
    let time = |path: &Path| path.metadata().and_then(|state| state.modified()).ok();
    let built = mappings.objects().iter().filter_map(|object| time(&object.path)).max();
    let mut changed = patch.files.iter().map(|changed| &changed.file.path);
    match changed.find(|path| time(&rules.root().join(path)) > built) {
        Some(path) if Changes::new(mappings, rules, diff).is_ok_and(|it| it.side == Side::Old) => {
            Err(failure!(
                "{}: the programs were built before this change; build and run them again",
                Printable::path(path)
            ))
        }
        _ => Ok(()),
    }
}

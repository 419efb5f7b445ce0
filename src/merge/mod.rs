//! Merging: inputs are checked whole, summed by layout, and folded into one table of records.

mod add_contextual;
mod add_indexed;
mod add_raw;
mod add_records;
mod cache;
mod census;
mod input;
mod layout_sum;
mod merged;
mod options;
mod report;
mod reservoir;
mod rules;
mod schedule;
mod shape;
mod table;
mod tally;
mod verify;
mod version;

use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex};

pub use input::Input;
#[cfg(feature = "collect")]
pub(crate) use input::JOURNAL_DIRECTORY;
pub use merged::{IndexedOutput, Merged};
pub use options::{FailureMode, MergeOptions, Progress};
pub use report::{Conflict, ConflictKind, Report, Skipped};
pub use verify::verify;

use self::add_contextual::ContextSums;
use self::add_indexed::KnownShapes;
use self::add_raw::KnownLayouts;
use self::schedule::Outcome;
use self::table::Table;
use self::tally::{Contribution, Tally};
use crate::crew::{Crew, lock};
use crate::error::{Error, ErrorKind, Result};
use crate::format::Format;
use crate::read::raw::ProbeSource;
use crate::read::{Source, lprf, text};

/// The sizes from which files are mapped. A thread that takes file after file reads up to twice as
/// fast as it maps, because its buffer stays in its cache and no other core has to be interrupted.
const MAP_FROM_BYTES_ALONE: u64 = 8 << 20;
const MAP_FROM_BYTES_IN_TEAM: u64 = 64 << 10;
const LEAST_LENT_BYTES: usize = 1 << 20;
const SPARE_CACHE_BYTES: usize = 8 << 20;

/// Sums any number of profiles, of any formats and versions, into one.
///
/// The result is the same whatever the order of the inputs and the number of threads. Work runs on
/// rayon's current thread pool. Memory follows the number of distinct functions, not that of the
/// files or binaries: each input is given back as soon as it has been added.
///
/// An input is checked whole before any of it is added. A damaged one adds nothing, and is listed
/// in the [`Report`]; whether that fails the merge is up to the [`FailureMode`].
#[derive(Debug)]
pub struct Merger {
    options: MergeOptions,
    purpose: Purpose,
    executables: Option<Box<dyn ProbeSource>>,
    table: Arc<Table>,
    layouts: KnownLayouts,
    shapes: KnownShapes,
    contexts: ContextSums,
    tally: Mutex<Tally>,
    /// Set once the sums can no longer be trusted.
    failure: Option<Error>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Merge,
    /// Make every check, but add nothing.
    Verify,
}

/// An input whose bytes are at hand.
struct Opened<'a> {
    bytes: &'a [u8],
    name: &'a Arc<Path>,
    weight: u64,
    crew: Crew,
}

impl Opened<'_> {
    /// Whether `work` bytes of new records are too many for one thread, in time and in memory.
    fn should_wait_for_team(&self, work: usize) -> bool {
        self.crew == Crew::Alone && work >= schedule::TEAM_WORK_BYTES
    }
}

impl Default for Merger {
    fn default() -> Self {
        Self::new(MergeOptions::default())
    }
}

impl Merger {
    /// A merger with nothing in it.
    pub fn new(options: MergeOptions) -> Self {
        Self {
            table: Arc::new(Table::new()),
            layouts: KnownLayouts::default(),
            shapes: KnownShapes::default(),
            tally: Mutex::new(Tally::new(&options)),
            contexts: ContextSums::default(),
            purpose: Purpose::Merge,
            executables: None,
            failure: None,
            options,
        }
    }

    /// Takes the records of raw profiles that hold only counters from their executables.
    #[cfg(feature = "correlate")]
    pub fn with_correlator(self, correlator: crate::Correlator) -> Self {
        Self { executables: Some(Box::new(correlator)), ..self }
    }

    /// Adds a file, every file below a directory, or bytes. See [`add_all`](Self::add_all).
    pub fn add<'a>(&mut self, input: impl Into<Input<'a>>) -> Result<()> {
        self.add_all([input])
    }

    /// Adds many inputs in parallel, taking a few thousand from the iterator at a time.
    ///
    /// Damaged inputs are judged by [`finish`](Self::finish). An error here is one that no failure
    /// mode forgives: an input is missing, changed while it was read, or counts other things than
    /// the rest. Every later call then fails too.
    pub fn add_all<'a>(&mut self, inputs: impl IntoIterator<Item: Into<Input<'a>>>) -> Result<()> {
        self.table.rename(&self.options.renames);
        self.add_each(&mut inputs.into_iter().map(|input| Ok(input.into())))
    }

    /// Starts a new merger from a [`snapshot`](Self::snapshot) of one with the same options.
    ///
    /// This differs from adding it in that its names are not renamed a second time, and in that
    /// damage to it is always an error.
    pub fn resume<'a>(&mut self, snapshot: impl Into<Input<'a>>) -> Result<()> {
        self.add_each(&mut std::iter::once(Ok(snapshot.into())))?;
        self.report().skipped.pop().map_or(Ok(()), |skipped| Err(skipped.error))
    }

    /// A copy of the sums so far, which later inputs do not change. Takes as much memory again.
    ///
    /// Nothing is judged or left out, whatever the options say.
    pub fn snapshot(&mut self) -> Result<Merged> {
        self.check_sound()?;
        self.layouts.fold_all();
        let (table, contexts) =
            (self.table.copy().finish(false, &|_| true), self.contexts.copy().finish(false)?);
        Ok(lock(&self.tally).clone().finish(table, contexts))
    }

    fn add_each(&mut self, inputs: &mut dyn Iterator<Item = Result<Input<'_>>>) -> Result<()> {
        self.check_sound()?;
        let mut warnings = Vec::new();
        let result = schedule::run(
            inputs,
            &|input, crew, buffer| self.add_one(input, crew, buffer),
            &mut warnings,
        )
        .map(drop);
        lock(&self.tally).report.warnings.extend(warnings);
        self.failure = result.clone().err();
        result
    }

    /// Takes the counts of `other` away from the sums so far. None goes below zero.
    ///
    /// Records are matched by name, hash and number of counters. MC/DC test vectors that `other`
    /// has are cleared. Takes about as long as adding `other` would.
    pub fn subtract(&mut self, other: &Merged) -> Result<()> {
        self.check_sound()?;
        lock(&self.tally).census.check_against(&other.census)?;
        if other.contextual().is_some() {
            return Err(Format::Contextual.refuse("only flat profiles can be subtracted"));
        }
        self.layouts.fold_all();
        self.table.subtract(&other.records);
        Ok(())
    }

    /// A copy of what has happened so far. Conflicts are known only to [`Merged::report`].
    pub fn report(&self) -> Report {
        lock(&self.tally).report.clone().sorted()
    }

    /// Ends the merge, unless the damaged inputs are more than the options allow.
    pub fn finish(self) -> Result<Merged> {
        self.finish_keeping(|_| true)
    }

    /// Like [`finish`](Self::finish), but keeps only the functions whose names `keep` accepts.
    pub fn finish_keeping(self, keep: impl Fn(&[u8]) -> bool + Sync) -> Result<Merged> {
        self.check_sound()?;
        self.report().judge(&self.options)?;
        self.layouts.fold_all();
        drop(self.layouts);
        let table = self.table.finish(self.options.sparse, &keep);
        let tally = self.tally.into_inner().unwrap_or_else(std::sync::PoisonError::into_inner);
        Ok(tally.finish(table, self.contexts.finish(self.options.sparse)?))
    }

    /// Lets a caller that moves files about keep the report true.
    #[cfg(feature = "collect")]
    pub(crate) fn amend_report(&mut self, amend: impl FnOnce(&mut Report)) {
        amend(&mut lock(&self.tally).report);
    }

    fn is_summing(&self) -> bool {
        self.purpose == Purpose::Merge
    }

    /// The memory that each cache of layouts, names or shapes may fill.
    fn cache_budget(&self) -> usize {
        SPARE_CACHE_BYTES + 2 * self.table.bytes()
    }

    /// Whether to keep an input with this many bytes of records and names, in place of copying the
    /// names. Only the team may, as it takes one input at a time.
    fn wants_lender(&self, input: &Opened<'_>, bytes: usize) -> bool {
        input.crew == Crew::Team
            && bytes >= LEAST_LENT_BYTES
            && bytes / 4 > self.table.bytes()
            && !self.table.has_lender()
    }

    fn check_sound(&self) -> Result<()> {
        self.failure.clone().map_or(Ok(()), Err)
    }

    fn add_one(&self, input: &Input<'_>, crew: Crew, buffer: &mut Vec<u8>) -> Result<Outcome> {
        let map_from = match crew {
            _ if self.options.read_inputs => u64::MAX,
            Crew::Alone => MAP_FROM_BYTES_ALONE,
            Crew::Team => MAP_FROM_BYTES_IN_TEAM,
        };
        let source = match input.open(map_from, buffer) {
            Ok(source) => source,
            Err(error) if is_forbidden(&error) => {
                let bytes = std::fs::metadata(&input.name).map_or(0, |metadata| metadata.len());
                lock(&self.tally).report.skipped.push(Skipped { bytes, error });
                return Ok(Outcome::Done);
            }
            Err(error) => return Err(error),
        };

        let opened = Opened { bytes: &source, name: &input.name, weight: input.weight.get(), crew };
        if self.options.borrow_names {
            self.borrow_names_from(&source, &opened);
        }
        let Some(added) = self.add_source(&source, &opened).transpose() else {
            return Ok(Outcome::NeedsTeam);
        };
        // A change explains any damage, and part of the changed file may be in the sums.
        source.check_unchanged()?;

        let bytes = source.len() as u64;
        match added {
            Ok(mut contribution) => {
                // Files of different kinds can each be sound.
                contribution.origins.retain(|_| self.is_summing());
                lock(&self.tally).add(contribution, &input.name, bytes)?;
            }
            Err(error) if matches!(error.kind(), ErrorKind::NothingMerged { .. }) => {
                return Err(error);
            }
            Err(error) if matches!(error.kind(), ErrorKind::Empty) && self.is_summing() => {
                lock(&self.tally).report.empty_inputs += 1;
            }
            Err(error) => lock(&self.tally)
                .report
                .skipped
                .push(Skipped { bytes, error: error.in_file(&input.name) }),
        }
        if let Some(observe) = &self.options.on_progress {
            observe(&Progress { name: &input.name, bytes, metadata: source.metadata() });
        }
        Ok(Outcome::Done)
    }

    /// `None` if nothing was done, because the input is work for the whole team.
    fn add_source(&self, source: &Source<'_>, input: &Opened<'_>) -> Result<Option<Contribution>> {
        match source.format()? {
            Format::Raw => self.add_raw(input),
            _ if input.should_wait_for_team(source.len()) => Ok(None),
            Format::Indexed => self.add_indexed(input).map(Some),
            Format::Text => Ok(Some(self.add_decoded(input, text::decode(source, input.crew)?))),
            Format::Lprf => Ok(Some(self.add_decoded(input, lprf::decode(source)?))),
            Format::Contextual | Format::ContextualYaml => self.add_contextual(input).map(Some),
            other @ (Format::Sample | Format::RawMemProf) => Err(other.refuse("use llvm-profdata")),
        }
    }
}

/// A file that may not be read is one bad input. Other system errors say nothing about the file.
fn is_forbidden(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Io(error) if error.kind() == io::ErrorKind::PermissionDenied)
}

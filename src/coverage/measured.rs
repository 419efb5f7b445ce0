//! The coverage of a program, file by file.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use hashbrown::HashMap;
use rayon::prelude::*;

use super::choose::{Builds, Chosen, choose};
use super::read::mapping::Decoder;
use super::segments::SegmentBuilder;
use super::shared::SharedFunctions;
use super::{
    Expansion, FileId, Fraction, Function, FunctionInfo, Mappings, Mismatch, Names, SecondBuild,
    Summary, View,
};
use crate::base::{Grouped, Result};
use crate::instr::IndexedProfile;

/// The bodies and uses of macros in one task of a writer: about a millisecond of work.
const TEXTS_AT_ONCE: usize = 1024;

/// What ran of the functions in some [`Mappings`], according to a profile.
///
/// Making it looks each function up, evaluates it and keeps its summary, in parallel. Regions are
/// not kept: [`function`](Self::function) and [`view`](Self::view) decode them when asked.
///
/// Stubs of functions that are emitted elsewhere are left out. So are repeats of a function, and
/// most of those that have [changed](Self::mismatches) since the profile was made.
#[derive(Debug)]
pub struct Coverage<'a> {
    mappings: &'a Mappings,
    profile: Option<&'a IndexedProfile<'a>>,
    chosen: Chosen<'a>,
    files: Vec<FileId>,
    /// For each file, the function and file id of each stretch of text in it.
    texts: Grouped<[u32; 2]>,
    shared: SharedFunctions,
}

impl<'a> Coverage<'a> {
    /// The coverage of every function. Without a profile, nothing ran.
    pub fn new(mappings: &'a Mappings, profile: Option<&'a IndexedProfile<'a>>) -> Result<Self> {
        Self::of_files(mappings, profile, |_| true)
    }

    /// The coverage of some files. A function that touches none of them is not even decoded.
    pub fn of_files(
        mappings: &'a Mappings,
        profile: Option<&'a IndexedProfile<'a>>,
        is_wanted: impl Fn(FileId) -> bool,
    ) -> Result<Self> {
        Self::with(mappings, profile, is_wanted, Builds::First)
    }

    /// The same, but with every build of a function that the profile has, and not only the first.
    pub fn of_all_builds(
        mappings: &'a Mappings,
        profile: Option<&'a IndexedProfile<'a>>,
        is_wanted: impl Fn(FileId) -> bool,
    ) -> Result<Self> {
        Self::with(mappings, profile, is_wanted, Builds::AllInProfile)
    }

    fn with(
        mappings: &'a Mappings,
        profile: Option<&'a IndexedProfile<'a>>,
        is_wanted: impl Fn(FileId) -> bool,
        builds: Builds,
    ) -> Result<Self> {
        let wanted = Vec::from_iter(mappings.files().map(is_wanted));
        let is_wanted = |file: &FileId| wanted[file.index()];
        let candidates = mappings.records().iter().filter(|record| {
            let files = mappings.files_of(record);
            // Decoding refuses a record without files.
            files.is_empty() || files.iter().any(is_wanted)
        });
        let chosen = choose(mappings, profile, &Vec::from_iter(candidates), builds)?;

        let texts = chosen.functions.iter().zip(0..).flat_map(|(function, index)| {
            let files = mappings.files_of(function.record).iter().zip(0..);
            files.map(move |(file, id)| (file.index(), [index, id]))
        });
        let texts = Grouped::new(texts, wanted.len());
        let files =
            mappings.files().filter(|file| is_wanted(file) && !texts.get(file.index()).is_empty());
        let has_macros = texts.items.len() > chosen.functions.len();
        let shared =
            SharedFunctions::new(mappings, if has_macros { &chosen.functions } else { &[] });
        Ok(Self { mappings, profile, files: files.collect(), chosen, texts, shared })
    }

    /// The mappings that it was made of.
    pub fn mappings(&self) -> &'a Mappings {
        self.mappings
    }

    /// The wanted files that some function touches, sorted by path.
    pub fn files(&self) -> &[FileId] {
        &self.files
    }

    /// The functions, in the order of the objects. Other calls name one by its place here.
    pub fn functions(&self) -> &[FunctionInfo<'a>] {
        &self.chosen.functions
    }

    /// The functions whose hash differs from the profile's. Stubs, which always do, are not listed.
    pub fn mismatches(&self) -> &[Mismatch<'a>] {
        &self.chosen.mismatches
    }

    /// The functions that ran, but are left out because an earlier object has another build of them.
    pub fn second_builds(&self) -> &[SecondBuild<'a>] {
        &self.chosen.second_builds
    }

    /// The name of each function. See [`Mappings::names`].
    pub fn names(&self) -> Result<Names> {
        self.names_of(0..self.functions().len())
    }

    /// The names of some functions, each at its usual place. The others are empty.
    pub fn names_of(&self, functions: impl IntoIterator<Item = usize>) -> Result<Names> {
        let records = Vec::from_iter(self.functions().iter().map(|function| function.record));
        let wanted = functions.into_iter().map(|index| index as u32).collect();
        Names::find_some(self.mappings, &records, wanted)
    }

    /// A function's regions with their counts, in linear time.
    pub fn function(&self, index: usize) -> Result<Cow<'_, Function>> {
        let mut decoder = Decoder::default();
        Ok(match self.shared_function(index, &mut decoder)? {
            Some(shared) => Cow::Borrowed(shared),
            None => Cow::Owned(decoder.function),
        })
    }

    /// The same, in buffers that serve one function after another.
    pub(super) fn function_with<'s>(
        &'s self,
        index: usize,
        decoder: &'s mut Decoder,
    ) -> Result<&'s Function> {
        Ok(self.shared_function(index, decoder)?.unwrap_or(&decoder.function))
    }

    /// Decodes, in parallel, the functions with macros. A large file's view would do it alone.
    pub(super) fn decode_shared(&self) -> Result<()> {
        self.shared.first_users().try_for_each_init(Decoder::default, |decoder, index| {
            self.shared_function(index, decoder).map(drop)
        })
    }

    /// A function that has macros. Any other is left in `decoder`.
    pub(super) fn shared_function(
        &self,
        index: usize,
        decoder: &mut Decoder,
    ) -> Result<Option<&Function>> {
        let cell = self.shared.cell(index);
        if let Some(function) = cell.and_then(OnceLock::get) {
            return Ok(Some(function));
        }
        let FunctionInfo { record, counters, .. } = self.functions()[index];
        self.mappings.decode_with(record, decoder)?;
        match (counters, self.profile) {
            (Some(_), Some(profile)) if !decoder.function.decisions().is_empty() => {
                let mut versions =
                    profile.by_md5(record.md5)?.into_iter().flat_map(|all| all.records());
                decoder.function.evaluate(versions.find(|it| it.hash() == record.hash).as_ref())?;
            }
            (Some(counters), _) => decoder.function.set_counts(counters),
            (None, _) => {}
        }
        Ok(cell.map(|cell| cell.get_or_init(|| decoder.take_copy())))
    }

    /// Cuts `files` into runs that are each worth a task, and about equal work.
    pub(super) fn batches<'f>(&self, files: &'f [FileId]) -> impl Iterator<Item = &'f [FileId]> {
        let mut texts = 0;
        files.split_inclusive(move |file| {
            texts += 1 + self.texts.get(file.index()).len();
            let is_full = texts >= TEXTS_AT_ONCE;
            texts = if is_full { 0 } else { texts };
            is_full
        })
    }

    /// The functions whose first file id is in this file, as reports list them.
    pub fn functions_in(&self, file: FileId) -> impl Iterator<Item = usize> + Clone {
        let texts = self.texts.get(file.index()).iter();
        texts.filter(|[_, id]| *id == 0).map(|&[function, _]| function as usize)
    }

    /// The functions that have text in this file: their body, or a macro that they use.
    pub fn functions_touching(&self, file: FileId) -> impl Iterator<Item = usize> + Clone {
        self.texts_by_function(file).map(|texts| texts[0][0] as usize)
    }

    fn texts_by_function(&self, file: FileId) -> impl Iterator<Item = &[[u32; 2]]> + Clone {
        self.texts.get(file.index()).chunk_by(|a, b| a[0] == b[0])
    }

    /// The functions whose body is in this file, with where it starts, in that order.
    fn bodies(&self, file: FileId) -> Vec<(u64, usize)> {
        let functions =
            self.functions_touching(file).map(|index| (&self.functions()[index], index));
        let own = functions.filter(|(function, _)| function.file == file);
        let mut bodies = Vec::from_iter(own.map(|(function, index)| (function.start.key(), index)));
        bodies.sort_unstable();
        bodies
    }

    /// The functions of a file as its source has them, in order, each with its instantiations.
    pub fn groups(&self, file: FileId) -> Vec<Vec<usize>> {
        let members = |group: &[(u64, usize)]| group.iter().map(|&(_, index)| index).collect();
        self.bodies(file).chunk_by(|a, b| a.0 == b.0).map(members).collect()
    }

    /// What ran of the functions in a file, as `llvm-cov` counts it: of the instantiations of one
    /// function, the best. Decodes nothing.
    pub fn summary(&self, file: FileId) -> Summary {
        self.summary_of(file, |_| true)
    }

    /// The [`summary`](Self::summary) of each of `files`, in parallel.
    pub fn summaries(&self, files: &[FileId]) -> Vec<Summary> {
        files.par_iter().map(|&file| self.summary(file)).collect()
    }

    /// The same, of only the functions that pass. One counts as called if any instantiation was.
    pub fn summary_of(&self, file: FileId, passes: impl Fn(usize) -> bool) -> Summary {
        let of_group = |group: &[(u64, usize)]| {
            let is_called = group.iter().any(|&(_, index)| self.functions()[index].count != 0);
            let members = group.iter().filter(|&&(_, index)| passes(index));
            let summaries = members.map(|&(_, index)| self.functions()[index].summary());
            let best = summaries.reduce(|best, next| Summary {
                instantiations: best.instantiations + next.instantiations,
                ..best.zip_with(next, Fraction::best)
            })?;
            Some(Summary { functions: Fraction::one(is_called), ..best })
        };
        self.bodies(file).chunk_by(|a, b| a.0 == b.0).filter_map(of_group).sum()
    }

    /// A file's lines, with the counts of all functions and all uses of its macros added up.
    ///
    /// Decodes the functions that touch the file, on the calling thread.
    pub fn view(&self, file: FileId) -> Result<View> {
        let (view, regions) = self.gather(file, true)?;
        Ok(View { segments: regions.into_segments(), ..view })
    }

    /// A file's view without its segments, and the regions from which those are built.
    pub(super) fn gather(
        &self,
        file: FileId,
        with_decisions: bool,
    ) -> Result<(View, SegmentBuilder)> {
        let (mut decoder, mut regions) = (Decoder::default(), SegmentBuilder::default());
        let (mut branches, mut decisions, mut expansions) = (Vec::new(), Vec::new(), Vec::new());
        // A function that never ran adds no count to the first with its mapping, only its lists.
        let mut never_run = HashMap::<u64, [Range<usize>; 3]>::new();
        for texts in self.texts_by_function(file) {
            let index = texts[0][0] as usize;
            let FunctionInfo { counters, fingerprint, .. } = self.functions()[index];
            let starts = [branches.len(), decisions.len(), expansions.len()];
            if counters.is_none()
                && let Some(same) = never_run.get(&fingerprint)
            {
                branches.extend_from_within(same[0].clone());
                decisions.extend_from_within(same[1].clone());
                expansions.extend_from_within(same[2].clone());
                expansions[starts[2]..]
                    .iter_mut()
                    .for_each(|each: &mut Expansion| each.function = index);
                continue;
            }

            let function = self.function_with(index, &mut decoder)?;
            for &[_, id] in texts {
                regions.add(function.regions_of(id));
                branches.extend_from_slice(function.branches_of(id));
            }
            let is_here = |id: u32| function.files()[id as usize] == file;
            let own = function.decisions().iter().filter(|each| with_decisions && is_here(each.id));
            decisions.extend(own.cloned());
            if is_here(function.main_id()) {
                let own = function.expansions_of(function.main_id());
                expansions.extend(own.map(|&region| Expansion { function: index, region }));
            }
            if counters.is_none() {
                let ends = [branches.len(), decisions.len(), expansions.len()];
                never_run.insert(fingerprint, [0, 1, 2].map(|list| starts[list]..ends[list]));
            }
        }
        Ok((View { file, segments: Vec::new(), branches, decisions, expansions }, regions))
    }
}

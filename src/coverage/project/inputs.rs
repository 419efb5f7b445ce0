//! Sorting the paths that a user names into profiles and objects, by their content.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use object::{FileKind, Object, ObjectKind};
use rayon::prelude::*;

use crate::base::{Error, ErrorKind, Format, InFile, Result, Source, text};
use crate::executable;
use crate::executable::sections::with_object;
use crate::instr::Profile;

/// Enough to tell a format, and to get past the comments at the top of a text profile.
const HEAD_BYTES: u64 = 4096;

/// The profiles and objects among some files and folders.
#[derive(Debug, Clone, Default)]
pub struct Inputs {
    /// The profiles, each once.
    pub profiles: Vec<PathBuf>,
    /// Those of the profiles that were found in a folder with programs, where builds leave old ones.
    pub profiles_among_programs: Vec<PathBuf>,
    /// Those of the profiles that are indexed and were found in a folder. They may be merges of the
    /// others.
    pub indexed_in_folders: HashSet<PathBuf>,
    /// The objects that were named themselves.
    named_objects: Vec<PathBuf>,
    /// The objects that were found in folders.
    found_objects: Vec<PathBuf>,
}

/// The objects of some [`Inputs`], sorted by whether a profile is theirs.
#[derive(Debug, Clone, Default)]
pub struct Objects {
    /// Those to report on.
    pub current: Vec<PathBuf>,
    /// Those found in a folder that have a coverage mapping, and a build id that the profile lacks.
    pub stale: Vec<PathBuf>,
    /// Those that would be stale, had they not been named. They are among the current ones.
    pub named_but_stale: Vec<PathBuf>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Content {
    Profile(Format),
    /// An executable or a shared library.
    Linked,
    /// An object file or an archive.
    Unlinked,
    Other,
}

impl Inputs {
    /// Looks at the first bytes of each file, and of each file below each folder, in parallel.
    ///
    /// In a folder, files of other kinds are ignored. So are object files and archives if it has
    /// anything linked, because they are then parts of that, or left over from older builds.
    pub fn find(paths: impl IntoIterator<Item: AsRef<Path>>) -> Result<Self> {
        let mut inputs = Self::default();
        for path in paths {
            let path = path.as_ref();
            let metadata = path.metadata().in_file(path)?;
            if metadata.is_dir() {
                inputs.add_folder(path)?;
            } else if metadata.is_file() && executable::is_object(&Source::map(path)?) {
                inputs.named_objects.push(path.to_owned());
            } else if !metadata.is_file() || metadata.len() == 0 || may_be_profile(&head(path)?) {
                inputs.profiles.push(path.to_owned());
            } else {
                return Err(Error::from(ErrorKind::NeitherProfileNorObject).in_file(path));
            }
        }
        let mut seen = HashSet::new();
        inputs.profiles.retain(|path| path.canonicalize().map_or(true, |real| seen.insert(real)));
        Ok(inputs)
    }

    /// The objects that go with a profile that has these binary ids.
    ///
    /// An object is stale only if it was found in a folder, and both it and the profile have ids.
    pub fn objects(&self, binary_ids: &[impl AsRef<[u8]>]) -> Result<Objects> {
        let known = HashSet::<&[u8]>::from_iter(binary_ids.iter().map(AsRef::as_ref));
        let is_unknown = |path: &PathBuf| -> Result<bool> {
            Ok(!known.is_empty()
                && executable::build_id(path)?.is_some_and(|id| !known.contains(&*id)))
        };
        let verdicts = self.found_objects.par_iter().map(is_unknown).collect::<Vec<_>>();
        let mut objects = Objects { current: self.named_objects.clone(), ..Objects::default() };
        for (path, is_unknown) in self.found_objects.iter().zip(verdicts) {
            if !is_unknown? {
                objects.current.push(path.clone());
            } else if has_mapping(path)? {
                objects.stale.push(path.clone());
            }
        }
        for path in &self.named_objects {
            if is_unknown(path)? && has_mapping(path)? {
                objects.named_but_stale.push(path.clone());
            }
        }
        Ok(objects)
    }

    fn add_folder(&mut self, folder: &Path) -> Result<()> {
        let files =
            crate::ingest::Input::from(folder).files()?.map(|file| Ok(file?.name().to_owned()));
        let mut files = files.collect::<Result<Vec<_>>>()?;
        files.sort_unstable();
        let contents = Vec::from_par_iter(files.par_iter().map(|path| content_of(path)));
        let contents = contents.into_iter().collect::<Result<Vec<_>>>()?;
        let has_linked = contents.contains(&Content::Linked);
        for (path, content) in files.into_iter().zip(contents) {
            match content {
                Content::Profile(format) => {
                    if has_linked {
                        self.profiles_among_programs.push(path.clone());
                    }
                    if format == Format::Indexed {
                        self.indexed_in_folders.insert(path.clone());
                    }
                    self.profiles.push(path);
                }
                Content::Linked => self.found_objects.push(path),
                Content::Unlinked if !has_linked => self.found_objects.push(path),
                Content::Unlinked | Content::Other => {}
            }
        }
        Ok(())
    }
}

/// For an ELF file, which alone has a build id.
fn has_mapping(path: &Path) -> Result<bool> {
    with_object(path, |file| Ok(file.section_by_name("__llvm_covmap").is_some()))
}

fn content_of(path: &Path) -> Result<Content> {
    let head = head(path)?;
    Ok(match Format::detect(&head) {
        Ok(format @ (Format::Raw | Format::Indexed | Format::Lprf)) => Content::Profile(format),
        Ok(Format::Text) if may_be_profile(&head) && is_sound_profile(path) => {
            Content::Profile(Format::Text)
        }
        _ if executable::is_object(&head) => object_content(&Source::map(path)?),
        _ => Content::Other,
    })
}

fn object_content(bytes: &[u8]) -> Content {
    match (FileKind::parse(bytes), object::File::parse(bytes)) {
        (Ok(FileKind::Archive), _) => Content::Unlinked,
        (_, Ok(file)) if file.kind() == ObjectKind::Relocatable => Content::Unlinked,
        (_, Ok(_)) | (Ok(FileKind::MachOFat32 | FileKind::MachOFat64), _) => Content::Linked,
        _ if bytes.starts_with(b"\0asm") => Content::Linked,
        _ => Content::Other,
    }
}

/// A text profile has no magic number, but starts with a flag, or with a name and a hash.
fn may_be_profile(head: &[u8]) -> bool {
    match Format::detect(head) {
        Ok(Format::Text) => {
            let decoded = text::decode_all(head).unwrap_or_default();
            let mut lines = text::Lines::new(&decoded).skip_while(|line| line.starts_with(b":"));
            decoded.starts_with(b":") || lines.nth(1).and_then(text::parse_prefixed).is_some()
        }
        format => format.is_ok(),
    }
}

fn is_sound_profile(path: &Path) -> bool {
    Profile::open(path).is_ok_and(|profile| profile.records().all(|record| record.is_ok()))
}

fn head(path: &Path) -> Result<Vec<u8>> {
    let mut head = Vec::with_capacity(HEAD_BYTES as usize);
    File::open(path).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head)).in_file(path)?;
    Ok(head)
}

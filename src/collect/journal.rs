//! What a collector keeps on disk, in a directory of its own within the one that it watches.
//!
//! ```text
//! lock           held while a collector runs
//! journal        "PROFDBJ1", u64 n, n u64 numbers of claims, then an indexed profile
//! 17.a.profraw   claim number 17, which was a.profraw
//! ```
//!
//! The journal is replaced in one rename. It holds the sums of all files counted so far, and the
//! numbers of the last of them, which may not have been deleted yet. Every other claim is uncounted.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime};

use bstr::ByteSlice;
use tempfile::TempPath;
use zerocopy::IntoBytes;

use crate::crew::Crew;
use crate::error::{ErrorKind, InFile, Result};
use crate::format::Cursor;
use crate::format::text::parse_decimal;
use crate::merge::{Input, JOURNAL_DIRECTORY, Merged, Merger};
use crate::model::Word;
use crate::read::Source;
use crate::write::{Output, is_temporary};

const MAGIC: &[u8] = b"PROFDBJ1";
const JOURNAL: &str = "journal";
const LOCK: &str = "lock";

#[derive(Debug)]
pub(super) struct Journal {
    watched: PathBuf,
    directory: PathBuf,
    _lock: File,
    next_claim: u64,
    size: u64,
}

/// A raw profile that has been moved out of its writers' way.
#[derive(Debug)]
pub(super) struct Claim {
    pub path: PathBuf,
    pub since: Instant,
    number: u64,
    original_name: OsString,
}

/// Enough of a file's state to notice a write.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Stamp {
    pub length: u64,
    modified: Option<SystemTime>,
}

impl Journal {
    pub fn open(watched: &Path) -> Result<Self> {
        let directory = watched.join(JOURNAL_DIRECTORY);
        fs::create_dir_all(&directory).in_file(&directory)?;
        let path = directory.join(LOCK);
        let lock = File::create(&path).in_file(&path)?;
        match lock.try_lock() {
            // A collector that was just finishing removes the file before it lets go.
            Ok(()) if path.exists() => Ok(Self {
                watched: watched.to_owned(),
                directory,
                _lock: lock,
                next_claim: 0,
                size: 0,
            }),
            Ok(()) | Err(TryLockError::WouldBlock) => {
                Err(ErrorKind::AlreadyCollecting).in_file(watched)
            }
            Err(TryLockError::Error(error)) => Err(error).in_file(path),
        }
    }

    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// The size of the journal file.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// Puts the sums into an empty merger, deletes what they cover, and returns the other claims.
    pub fn recover(&mut self, merger: &mut Merger) -> Result<Vec<Claim>> {
        let path = self.directory.join(JOURNAL);
        let mut counted = HashSet::new();
        if path.try_exists().in_file(&path)? {
            let file = Source::read(&path)?;
            let (numbers, sums) = split(&file).in_file(&path)?;
            merger.resume(Input::bytes(&path, sums))?;
            counted.extend(numbers.iter().map(|number| number.get()));
            self.size = file.len() as u64;
        }

        let mut claims = Vec::new();
        for entry in fs::read_dir(&self.directory).in_file(&self.directory)? {
            let entry = entry.in_file(&self.directory)?;
            match Claim::parse(entry.path()) {
                Some(claim) if !counted.contains(&claim.number) => claims.push(claim),
                None if !is_temporary(&entry.file_name()) => {}
                _ => fs::remove_file(entry.path()).in_file(entry.path())?,
            }
        }
        let numbers = counted.into_iter().chain(claims.iter().map(|claim| claim.number));
        self.next_claim =
            numbers.fold(self.next_claim, |next, number| next.max(number.saturating_add(1)));
        Ok(claims)
    }

    /// Claims every regular `*.profraw` file in the watched directory.
    pub fn claim_new_files(&mut self) -> Result<Vec<Claim>> {
        let mut claims = Vec::new();
        for entry in fs::read_dir(&self.watched).in_file(&self.watched)? {
            let entry = entry.in_file(&self.watched)?;
            let original_name = entry.file_name();
            if !original_name.as_encoded_bytes().ends_with(b".profraw")
                || !entry.file_type().is_ok_and(|kind| kind.is_file())
            {
                continue;
            }
            let mut name = OsString::from(format!("{}.", self.next_claim));
            name.push(&original_name);
            let path = self.directory.join(name);
            match fs::rename(entry.path(), &path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound && !entry.path().exists() => {
                    continue;
                }
                moved => moved.in_file(entry.path())?,
            }
            claims.push(Claim {
                path,
                since: Instant::now(),
                number: self.next_claim,
                original_name,
            });
            self.next_claim += 1;
        }
        Ok(claims)
    }

    /// Puts `sums` safely on disk, and then deletes the claims that are new in them.
    pub fn commit(&mut self, sums: &Merged, counted: &[Claim]) -> Result<()> {
        let path = self.directory.join(JOURNAL);
        let numbers =
            [counted.len() as u64].into_iter().chain(counted.iter().map(|claim| claim.number));
        let mut output = Output::create(&path)?;
        output
            .write_all(&[MAGIC, Vec::from_iter(numbers.map(Word::new)).as_bytes()].concat())
            .in_file(&path)?;
        sums.indexed(None)?.write_to(&mut output).in_file(&path)?;
        output.commit_durably()?;
        self.size = fs::metadata(&path).in_file(&path)?.len();
        // Freeing a large file's pages takes longer than reading them did.
        Crew::Team
            .try_map(counted, |claim| fs::remove_file(&claim.path).in_file(&claim.path))
            .map(drop)
    }

    /// Moves a claim back under its old name, or if that has been taken since, under its new one.
    pub fn give_back(&self, claim: &Claim) -> Result<PathBuf> {
        let move_to = |name| {
            let (mut file, target) =
                (TempPath::try_from_path(&claim.path)?, self.watched.join(name));
            file.disable_cleanup(true);
            file.persist_noclobber(&target).map(|()| target).map_err(io::Error::from)
        };
        move_to(claim.original_name.as_os_str())
            .or_else(|_| move_to(claim.path.file_name().unwrap_or_default()))
            .in_file(&claim.path)
    }

    /// Ends the job. No claims are left.
    pub fn close(self) -> Result<()> {
        let journal = Some(self.directory.join(JOURNAL)).filter(|journal| journal.exists());
        for path in journal.into_iter().chain([self.directory.join(LOCK)]) {
            fs::remove_file(&path).in_file(&path)?;
        }
        fs::remove_dir(&self.directory).in_file(&self.directory)
    }
}

/// The numbers of the claims, and the indexed profile.
fn split(journal: &[u8]) -> Result<(&[Word], &[u8])> {
    let mut cursor = Cursor::new(journal);
    let magic = cursor.take(MAGIC.len() as u64, "the header")?;
    if magic != MAGIC {
        return Err(cursor.reject(
            MAGIC.len(),
            "journal",
            magic.escape_ascii(),
            MAGIC.escape_ascii(),
        ));
    }
    let count = cursor.word("the header")?;
    Ok((cursor.slice(count, "the list of files")?, cursor.rest()))
}

impl Claim {
    fn parse(path: PathBuf) -> Option<Self> {
        let (number, name) = path.file_name()?.as_encoded_bytes().split_once_str(".")?;
        let (number, original_name) = (parse_decimal(number)?, name.to_os_str_lossy().into_owned());
        Some(Self { path, since: Instant::now(), number, original_name })
    }

    pub fn stamp(&self) -> Result<Stamp> {
        let metadata = fs::metadata(&self.path).in_file(&self.path)?;
        Ok(Stamp { length: metadata.len(), modified: metadata.modified().ok() })
    }
}

//! Opening what a command reads and writes, where `-` stands for a standard stream.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use profdb::{Error, ErrorKind, Input, Output, Printable, Source};

use super::syntax::BadLine;
use super::{Failure, Result, failure, signals};

static STDIN_USED: AtomicBool = AtomicBool::new(false);

pub fn is_standard(path: &Path) -> bool {
    path.as_os_str() == "-"
}

pub fn is_stdin_used() -> bool {
    STDIN_USED.load(Ordering::Relaxed)
}

pub fn reader(path: &Path) -> Result<Box<dyn Read>> {
    if !is_standard(path) {
        return Ok(Box::new(File::open(path).map_err(|error| in_file(error, path))?));
    }
    match STDIN_USED.swap(true, Ordering::Relaxed) {
        true => Err(failure!("-: standard input can be read only once")),
        false => Ok(Box::new(io::stdin())),
    }
}

fn read_to_end(mut reader: impl Read, path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).map_err(|error| in_file(error, path))?;
    Ok(bytes)
}

/// A text file as people save it.
pub fn read_text(path: &Path) -> Result<Vec<u8>> {
    read_to_end(profdb::decode_text(reader(path)?), path)
}

pub fn source(path: &Path) -> Result<Source<'static>> {
    Ok(match is_standard(path) {
        true => Source::from_bytes(read_to_end(reader(path)?, path)?).named(path),
        false => Source::map(path)?,
    })
}

pub fn input(path: &Path) -> Result<Input<'static>> {
    Ok(if is_standard(path) {
        Input::bytes(path, read_to_end(reader(path)?, path)?)
    } else {
        path.into()
    })
}

pub fn in_file(error: io::Error, path: &Path) -> Failure {
    Error::from(error).in_file(path).into()
}

pub fn on_line(BadLine { number, fault }: BadLine, path: &Path) -> Failure {
    failure!("{}:{number}: {fault}", Printable::path(path))
}

/// Whether two files are one, as far as this system tells.
pub fn is_same_file(a: &fs::Metadata, b: &fs::Metadata) -> bool {
    #[cfg(unix)]
    let identity = |file: &fs::Metadata| {
        (std::os::unix::fs::MetadataExt::dev(file), std::os::unix::fs::MetadataExt::ino(file))
    };
    #[cfg(not(unix))]
    let identity = |file: &fs::Metadata| (file.len(), file.modified().ok());
    identity(a) == identity(b)
}

/// Whether the old content of an output is kept anywhere else.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stakes {
    Ordinary,
    /// The new content must be on the disk before the old goes.
    OnlyCopy,
}

/// Prints a report on `sources`, and fails if one of them changed meanwhile.
pub fn report_on<T>(
    sources: &[&Source<'_>],
    path: &Path,
    print: impl FnOnce(&mut dyn Write) -> Result<T>,
) -> Result<T> {
    let output = fs::metadata(path).ok().filter(|output| output.is_file() && !is_standard(path));
    let mut inputs = sources.iter().filter_map(|source| fs::metadata(source.name()?).ok());
    if output.is_some_and(|output| inputs.any(|input| is_same_file(&input, &output))) {
        return Err(failure!(
            "{}: Input file name cannot be the same as the output file name!",
            Printable::path(path)
        ));
    }
    write(path, Stakes::Ordinary, |out| {
        let printed = print(out);
        sources.iter().try_for_each(|source| source.check_unchanged())?;
        printed
    })
}

/// Gives `fill` a buffered writer. A file appears only if it succeeds, and no signal interrupts.
pub fn write<T>(
    path: &Path,
    stakes: Stakes,
    fill: impl FnOnce(&mut dyn Write) -> Result<T>,
) -> Result<T> {
    if is_standard(path) {
        return fill_buffered(&mut io::stdout().lock(), path, fill);
    }
    // Signals wait while there is a temporary file to remove, but not while a pipe blocks.
    let _deferral =
        fs::metadata(path).map_or(true, |old| old.is_file()).then(signals::Deferral::start);
    let mut output = Interruptible(Output::create(path)?);
    let filled = fill_buffered(&mut output, path, fill)?;
    signals::check_inputs()?;
    match stakes {
        Stakes::Ordinary => output.0.commit()?,
        Stakes::OnlyCopy => output.0.commit_durably()?,
    }
    Ok(filled)
}

fn fill_buffered<T>(
    out: &mut dyn Write,
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> Result<T>,
) -> Result<T> {
    let mut buffered = BufWriter::with_capacity(32 << 10, out);
    let filled = fill(&mut buffered).and_then(|filled| Ok(buffered.flush().map(|()| filled)?));
    filled.map_err(|failure| match failure {
        Failure::Library(error) if matches!(error.kind(), ErrorKind::Io(_)) => {
            error.in_file(path).into()
        }
        other => other,
    })
}

struct Interruptible(Output);

impl Write for Interruptible {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if signals::is_pending() {
            Err(io::Error::other("interrupted"))
        } else {
            self.0.write(bytes)
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

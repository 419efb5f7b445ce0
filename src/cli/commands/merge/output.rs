//! Writing a merged profile in the format that the options ask for.

use std::path::Path;

use profdb::{MergeOptions, Merged, Output, Printable, Warning};

use crate::cli::args::FormatArgs;
use crate::cli::files::{self, Stakes};
use crate::cli::{Result, console, failure, names};

/// The release that reads what LLVM 22's `--write-prev-version` writes.
const PREVIOUS_RELEASE: u32 = 18;

/// The options of a merge that bear on what it writes.
pub fn options(format: &FormatArgs) -> MergeOptions {
    let mut options = MergeOptions::default();
    options.sparse = format.sparse;
    options.keep_vtable_names = format.keep_vtable_symbols;
    options.drop_memprof = format.drop_memprof;
    options
}

pub struct Writer<'a> {
    format: &'a FormatArgs,
    path: &'a Path,
    release: Option<u32>,
}

impl<'a> Writer<'a> {
    /// Fails now, not after the work, if the output has nowhere to go.
    pub fn new(format: &'a FormatArgs, path: &'a Path) -> Result<Self> {
        if names::is_terminal(path) && !format.text {
            return Err(failure!(
                "a binary profile is not written to a terminal; give -o FILE, or --text"
            ));
        }
        if path.is_dir()
            || path.parent().is_some_and(|parent| !Path::new(".").join(parent).is_dir())
        {
            Output::create(path)?;
        }
        let release = format
            .llvm_version
            .map_or_else(release_from_surroundings, |release| Ok(Some(release)))?;
        let release =
            release.into_iter().chain(format.write_prev_version.then_some(PREVIOUS_RELEASE)).min();
        Ok(Self { format, path, release })
    }

    /// Where `merged` goes, and in what form.
    pub fn describe(&self, merged: &Merged) -> Result<String> {
        let form = match merged.contextual() {
            _ if self.format.text => "text".into(),
            _ if self.format.lprf => "LPRF".into(),
            Some(_) => "a contextual profile".into(),
            None => {
                format!("an indexed profile of version {}", merged.indexed(self.release)?.version())
            }
        };
        Ok(format!("{} as {form}", Printable::path(self.path)))
    }

    /// Prints and returns what the format had no room for.
    pub fn write(&self, merged: &Merged, stakes: Stakes) -> Result<Vec<Warning>> {
        let warnings = files::write(self.path, stakes, |out| {
            Ok(match merged.contextual() {
                _ if self.format.text => {
                    names::guarded(self.path, out, |out| Ok(merged.write_text(out)?))
                        .map(|()| Vec::new())?
                }
                Some(contextual) if !self.format.lprf => {
                    contextual.write_to(out).map(|()| Vec::new())?
                }
                _ if self.format.lprf => {
                    let (lprf, warnings) = merged.to_lprf(self.format.lossy)?;
                    lprf.write_to(out).map(|()| warnings)?
                }
                _ => {
                    let indexed = merged.indexed(self.release)?;
                    indexed.write_to(out).map(|()| indexed.warnings().to_vec())?
                }
            })
        })?;
        console::warn_of(&warnings);
        Ok(warnings)
    }
}

/// From the environment, or else from being called `llvm-profdata-N`.
fn release_from_surroundings() -> Result<Option<u32>> {
    const VARIABLE: &str = "PROFDB_LLVM_VERSION";
    if let Some(value) = std::env::var_os(VARIABLE).filter(|value| !value.is_empty()) {
        let release = value.to_str().and_then(|text| text.trim().parse().ok());
        let found = Printable(value.as_encoded_bytes());
        return release
            .map(Some)
            .ok_or_else(|| failure!("{VARIABLE}: found '{found}', expected a release such as 19"));
    }
    let program = std::env::args_os().next().unwrap_or_default();
    let name = Path::new(&program).file_stem().and_then(|name| name.to_str());
    Ok(name.and_then(|name| name.strip_prefix("llvm-profdata-")?.parse().ok()))
}

//! From the correlation options to a way of finding executables.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use bstr::ByteSlice;
use profdb::{Correlation, Correlator};

use crate::cli::args::MergeSettings;
use crate::cli::{Result, console, failure};

const DEFAULT_DIRECTORY: &str = "/usr/lib/debug";

pub fn correlator(settings: &MergeSettings) -> Result<Option<Correlator>> {
    let MergeSettings { debug_info, binary_file, correlate, debuginfod, .. } = settings;
    let searches = *debuginfod || !settings.debug_file_directory.is_empty();
    let from_file = |correlation, path| Ok(Some(Correlator::from_file(correlation, path)?));
    match (debug_info, binary_file, searches, *correlate) {
        (None, None, false, None) => Ok(None),
        (Some(path), None, false, None) => from_file(Correlation::DebugInfo, path),
        (None, Some(path), false, None) => from_file(Correlation::Binary, path),
        (None, None, true, Some(correlation)) => Ok(Some(by_build_id(correlation, settings))),
        (None, None, true, None) => {
            let option = if *debuginfod { "debuginfod" } else { "debug-file-directory" };
            Err(failure!("Expected --correlate when --{option} is provided"))
        }
        (_, _, false, Some(_)) => Err(failure!(
            "Expected --debuginfod or --debug-file-directory when --correlate is provided"
        )),
        _ => Err(failure!(
            "Expected only one of -debug-info, -binary-file, -debuginfod or -debug-file-directory"
        )),
    }
}

fn by_build_id(correlation: Correlation, settings: &MergeSettings) -> Correlator {
    let mut directories = settings.debug_file_directory.clone();
    if directories.is_empty() {
        directories.push(DEFAULT_DIRECTORY.into());
    }
    let asks_servers = settings.debuginfod;
    Correlator::by_build_id(correlation, move |id| match in_directories(&directories, id) {
        None if asks_servers => from_debuginfod(id),
        found => found,
    })
}

fn in_directories(directories: &[PathBuf], id: &str) -> Option<PathBuf> {
    let (first, rest) = id.split_at_checked(2)?;
    let name = format!(".build-id/{first}/{rest}.debug");
    directories.iter().map(|directory| directory.join(&name)).find(|path| path.exists())
}

/// elfutils' client does the networking, by `DEBUGINFOD_URLS`, and prints the path in its cache.
fn from_debuginfod(id: &str) -> Option<PathBuf> {
    // An executable without DWARF, which binary correlation allows, is served only as that.
    for what in ["debuginfo", "executable"] {
        match Command::new("debuginfod-find").args([what, id]).stdin(Stdio::null()).output() {
            Ok(output) if output.status.success() => {
                return Some(output.stdout.trim_ascii_end().to_path_lossy().into_owned());
            }
            Ok(_) => {}
            Err(error) => console::warning(format_args!("debuginfod-find, from elfutils: {error}")),
        }
    }
    None
}

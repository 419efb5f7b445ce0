//! From the correlation options to a way of finding executables.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use bstr::ByteSlice;
use profdb::{Correlation, Correlator};

use crate::cli::args::MergeSettings;
use crate::cli::{Result, console, failure};

const DEFAULT_DIRECTORY: &str = "/usr/lib/debug";

pub fn correlator(settings: &MergeSettings) -> Result<Option<Correlator>> {
    let looks_up = settings.debuginfod || !settings.debug_file_directory.is_empty();
    Ok(Some(match (&settings.debug_info, &settings.binary_file, looks_up, settings.correlate) {
        (None, None, false, None) => return Ok(None),
        (Some(path), None, false, None) => Correlator::from_file(Correlation::DebugInfo, path)?,
        (None, Some(path), false, None) => Correlator::from_file(Correlation::Binary, path)?,
        (None, None, true, Some(correlation)) => {
            let (mut directories, asks_servers) =
                (settings.debug_file_directory.clone(), settings.debuginfod);
            directories.extend(directories.is_empty().then(|| DEFAULT_DIRECTORY.into()));
            Correlator::by_build_id(correlation, move |id| {
                in_directories(&directories, id)
                    .or_else(|| asks_servers.then(|| from_debuginfod(id))?)
            })
        }
        (None, None, true, None) => {
            let option = if settings.debuginfod { "debuginfod" } else { "debug-file-directory" };
            return Err(failure!("Expected --correlate when --{option} is provided"));
        }
        (_, _, false, Some(_)) => {
            return Err(failure!(
                "Expected --debuginfod or --debug-file-directory when --correlate is provided"
            ));
        }
        _ => {
            return Err(failure!(
                "Expected only one of -debug-info, -binary-file, -debuginfod or -debug-file-directory"
            ));
        }
    }))
}

fn in_directories(directories: &[PathBuf], id: &str) -> Option<PathBuf> {
    let (first, rest) = id.split_at_checked(2)?;
    let mut paths = directories
        .iter()
        .map(|directory| directory.join(format!(".build-id/{first}/{rest}.debug")));
    paths.find(|path| path.exists())
}

/// elfutils' client does the networking, by `DEBUGINFOD_URLS`, and prints the path in its cache.
fn from_debuginfod(id: &str) -> Option<PathBuf> {
    // An executable without DWARF, which binary correlation allows, is served only as that.
    ["debuginfo", "executable"].iter().find_map(|what| {
        let output = Command::new("debuginfod-find").args([what, id]).stdin(Stdio::null()).output();
        let output = output
            .inspect_err(|error| {
                console::warning(format_args!("debuginfod-find, from elfutils: {error}"))
            })
            .ok()?;
        output.status.success().then(|| output.stdout.trim_ascii_end().to_path_lossy().into_owned())
    })
}

//! `profdb overlap`.

use std::process::ExitCode;

use profdb::{IndexedProfile, OverlapOptions, Profile};

use crate::cli::args::OverlapArgs;
use crate::cli::{Result, files};

pub fn run(args: &OverlapArgs) -> Result<ExitCode> {
    let base = IndexedProfile::from_any(files::source(&args.base)?)?;
    let test = Profile::new(files::source(&args.test)?)?;
    let mut options = OverlapOptions::default();
    options.context_sensitive = args.cs;
    options.function = args.function.clone().unwrap_or_default().into_encoded_bytes();
    options.value_cutoff = args.value_cutoff;

    let path = &args.destination.path;
    files::report_on(&[base.source(), test.source()], path, |out| {
        files::escape_for_terminal(path, out, |out| {
            Ok(profdb::write_overlap(&base, &test, &options, out)?)
        })
    })?;
    Ok(ExitCode::SUCCESS)
}

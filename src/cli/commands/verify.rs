//! `profdb verify`.

use std::process::ExitCode;

use crate::cli::args::VerifyArgs;
use crate::cli::files::{self, Stakes};
use crate::cli::{Result, answer, console};

pub fn run(args: &VerifyArgs) -> Result<ExitCode> {
    let inputs = args.files.iter().map(|path| files::input(path)).collect::<Result<Vec<_>>>()?;
    let report = profdb::verify(inputs)?;
    console::warn_of(&report.warnings);
    // Which files are bad is the answer, so all are named.
    report.skipped.iter().for_each(|bad| console::error(&bad.error));
    files::write("-".as_ref(), Stakes::Ordinary, |out| {
        Ok(writeln!(out, "{} good, {} bad", report.merged_inputs, report.skipped.len())?)
    })?;
    Ok(answer(report.skipped.is_empty()))
}

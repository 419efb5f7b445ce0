//! `profdb merge` and `profdb subtract`.

mod correlation;
mod inputs;
mod job;
mod output;
mod report_file;

use std::fs;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use profdb::{MergeOptions, Merger, Progress};

pub use job::Job;

use self::inputs::Inputs;
use crate::cli::args::{MergeArgs, SubtractArgs};
use crate::cli::files::{self, Stakes};
use crate::cli::{Result, console, fallback, progress};

pub fn run(args: &MergeArgs) -> Result<ExitCode> {
    let inputs = Inputs::new(args)?;
    if args.dump_input_file_list {
        files::write("-".as_ref(), Stakes::Ordinary, |out| inputs.dump(out))?;
        return Ok(ExitCode::SUCCESS);
    }
    let path = &args.destination.path;
    let job = Job::new(&args.settings, path)?;

    let (watch, bar) = (Arc::new(OldOutput::at(path)), progress::hidden_bar());
    let mut options = job.options();
    options.borrow_names = true;
    options.on_progress = Some(Box::new({
        let (watch, bar) = (watch.clone(), bar.clone());
        move |input| {
            watch.note(input);
            bar.iter().for_each(|bar| bar.inc(1));
        }
    }));
    let mut merger = job.merger(options);
    let added = progress::show_during(
        bar.as_ref(),
        || inputs.count_files(),
        || merger.add_all(inputs.iter()),
    );

    let report = merger.report();
    let finish = || {
        added?;
        inputs::check_some_were_found(&report)?;
        if let Some(skipped) =
            report.skipped.iter().find(|skipped| fallback::takes_over(&skipped.error))
        {
            return Err(skipped.error.clone().into());
        }
        job.write(merger.finish_keeping(|name| job.keeps(name))?, watch.stakes())
    };
    job.conclude(finish(), &report)?;
    Ok(ExitCode::SUCCESS)
}

pub fn subtract(args: &SubtractArgs) -> Result<ExitCode> {
    let path = &args.destination.path;
    let (writer, watch) = (output::Writer::new(&args.format, path)?, Arc::new(OldOutput::at(path)));
    let load = |path| -> Result<_> {
        let (mut options, watch): (MergeOptions, _) =
            (output::options(&args.format), watch.clone());
        options.on_progress = Some(Box::new(move |input| watch.note(input)));
        let mut merger = Merger::new(options);
        merger.add(files::input(path)?)?;
        Ok(merger)
    };
    let (mut merger, subtrahend) = (load(&args.a)?, load(&args.b)?.finish()?);
    merger.subtract(&subtrahend)?;
    let difference = merger.finish()?;
    [subtrahend.report(), difference.report()].into_iter().for_each(console::describe);
    writer.write(&difference, watch.stakes())?;
    Ok(ExitCode::SUCCESS)
}

/// Notices whether the file that the output will replace is among the inputs.
struct OldOutput {
    metadata: Option<fs::Metadata>,
    is_input: AtomicBool,
}

impl OldOutput {
    fn at(path: &Path) -> Self {
        Self { metadata: fs::metadata(path).ok(), is_input: AtomicBool::new(false) }
    }

    fn note(&self, input: &Progress<'_>) {
        if self
            .metadata
            .as_ref()
            .zip(input.metadata)
            .is_some_and(|(output, input)| files::is_same_file(output, input))
        {
            self.is_input.store(true, Ordering::Relaxed);
        }
    }

    fn stakes(&self) -> Stakes {
        if self.is_input.load(Ordering::Relaxed) { Stakes::OnlyCopy } else { Stakes::Ordinary }
    }
}

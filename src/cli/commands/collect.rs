//! `profdb collect`.

use std::fs;
use std::path::Path;
use std::process::{Child, Command, ExitCode, ExitStatus};
use std::time::{Duration, Instant};

use profdb::{Collector, Printable, Report};

use super::merge::Job;
use crate::cli::args::CollectArgs;
use crate::cli::files::{self, Stakes};
use crate::cli::signals::{self, Deferral};
use crate::cli::{Result, console, explain, failure};

/// With `%m`, a process whose id was used before adds to the earlier file, and does not empty it.
const FILE_PATTERN: &str = "%p-%m.profraw";
const POLL_INTERVAL: Duration = Duration::from_millis(10);

pub fn run(args: &CollectArgs) -> Result<ExitCode> {
    if args.output.extension().is_some_and(|extension| extension == "profraw") {
        return Err(failure!(
            "{}: the output must not be called *.profraw, or it may be collected too",
            Printable::path(&args.output)
        ));
    }
    let job = Job::new(&args.settings, &args.output)?;
    // A shell starts background jobs with SIGINT ignored, but a watcher has no other way to end.
    let _deferral =
        if args.command.is_empty() { Deferral::start_regardless() } else { Deferral::start() };

    let directory = match &args.dir {
        Some(directory) => directory.clone(),
        None => tempfile::Builder::new().prefix("profdb-collect-").tempdir()?.keep(),
    };
    let mut collector = Collector::open(&directory, || job.merger(job.options()))?;
    let (status, watched) = match start(args, &directory) {
        Ok(child) => watch(&mut collector, child)?,
        Err(failure) => {
            collector.abandon();
            _ = args.dir.is_none().then(|| fs::remove_dir(&directory));
            return Err(failure);
        }
    };

    let command_status = status.filter(|status| !status.success()).map(signals::exit_code);
    match finish(&job, collector, watched, &directory) {
        Ok(()) => {
            if args.dir.is_none() && fs::remove_dir(&directory).is_err() {
                console::warning(format_args!(
                    "{}: some files were not counted, and stay there",
                    Printable::path(&directory)
                ));
            }
            Ok(command_status.unwrap_or(ExitCode::SUCCESS))
        }
        Err(failure) => {
            explain(&failure);
            console::line(format_args!(
                "note: no counts are lost. Remove the cause, or allow damaged files with --failure-mode=all, and run: \
                 profdb collect -o OUTPUT --dir {} -- true",
                Printable::path(&directory)
            ));
            Ok(command_status.unwrap_or(ExitCode::FAILURE))
        }
    }
}

fn start(args: &CollectArgs, directory: &Path) -> Result<Option<Child>> {
    let Some((program, words)) = args.command.split_first() else { return Ok(None) };
    let mut command = Command::new(program);
    if args.dir.is_none() {
        command.env("LLVM_PROFILE_FILE", std::path::absolute(directory)?.join(FILE_PATTERN));
    }
    command.args(words).spawn().map(Some).map_err(|error| files::in_file(error, program.as_ref()))
}

/// Collects until the command ends, or with none, until a signal comes.
///
/// A failure to collect does not disturb the command: its files then simply stay.
fn watch(
    collector: &mut Collector<'_>,
    mut child: Option<Child>,
) -> Result<(Option<ExitStatus>, profdb::Result<()>)> {
    let mut collected = Ok(());
    loop {
        match (&mut child, signals::take()) {
            (None, Some(_)) => return Ok((None, collected)),
            (Some(child), Some(signal)) if !signal.is_from_terminal => {
                signals::send(child, signal.number)
            }
            _ => {}
        }
        if let Some(status) = child.as_mut().map(Child::try_wait).transpose()?.flatten() {
            return Ok((Some(status), collected));
        }

        let start = Instant::now();
        match collected.is_ok().then(|| collector.poll()) {
            Some(Ok(true)) => {}
            Some(Err(error)) => collected = Err(error),
            // Listing a crowded folder must not take a core from the command.
            _ => std::thread::sleep((4 * start.elapsed()).clamp(POLL_INTERVAL, 5 * POLL_INTERVAL)),
        }
    }
}

fn finish(
    job: &Job<'_>,
    collector: Collector<'_>,
    watched: profdb::Result<()>,
    directory: &Path,
) -> Result<()> {
    let (so_far, mut report) = (collector.report(), Report::default());
    if let Err(error) = watched {
        collector.abandon();
        return job.conclude(Err(error.into()), &so_far);
    }
    let write = |merged| {
        // A signal that came as the command ended was meant for the command.
        signals::take();
        job.write(merged, Stakes::OnlyCopy).map(|written| report = written)
    };
    let found = collector.finish(|name| job.keeps(name), write);
    signals::take();
    if matches!(found, Ok(false)) {
        console::warning(format_args!(
            "{}: found no profiles, so the output is left as it was",
            Printable::path(directory)
        ));
    }
    job.conclude(found.map(|_| report), &so_far)
}

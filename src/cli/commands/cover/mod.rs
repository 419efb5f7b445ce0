//! `profdb cover`: the coverage of a source tree, in every form that is asked for.

mod advice;
pub mod load;
mod scope;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::SystemTime;

use profdb::coverage::project::write;
use profdb::coverage::project::{Inputs, Patch, Project, UnifiedDiff};
use profdb::coverage::{Fraction, Mappings, html};
use profdb::{Printable, Source};

pub use self::advice::no_source_under_root;
pub use self::scope::{rules, warn_of_unused_patterns};
use crate::cli::args::CoverArgs;
use crate::cli::files::Identity;
use crate::cli::{Result, answer, console, failure, files, threads};

pub fn run(args: &CoverArgs) -> Result<ExitCode> {
    threads::start(args.num_threads, None)?;
    files::will_write(args.output_files())?;
    args.output_files().try_for_each(files::check_writable)?;
    let rules = rules(&args.scope)?;
    let diff = args.diff.as_deref().map(read_diff).transpose()?;

    let mut inputs = Inputs::find(&args.paths)?;
    let profile = load::profile(&mut inputs, args.failure_mode)?;
    let objects = load::objects(&inputs, &Vec::from_iter(profile.binary_ids()?))?;
    load::explain(&inputs, &objects);
    let mappings = Mappings::open(&objects.current)?;
    let project = Project::new(&mappings, Some(&profile), &rules)?;
    files::will_read(project.files().iter().map(|file| project.root().join(&file.path)))?;
    crate::cli::cov::warnings::explain(project.coverage())?;
    check_sources(&project, || no_source_under_root(&mappings, &rules))?;
    warn_of_unused_patterns(&args.scope, &project)?;
    let patch = diff.as_ref().map(|diff| Patch::new(&project, diff)).transpose()?;
    if let (Some(diff), Some(patch)) = (&diff, &patch) {
        load::check_built_after(diff, patch, &mappings, &rules)?;
    }

    // Writing reads counters too, so each output checks this again before it appears.
    profile.source().check_unchanged()?;
    write_outputs(args, profile.source(), &project, patch.as_ref())?;
    let passes = args.fail_under.is_none_or(|least| reaches(least, &project, patch.as_ref()));
    Ok(answer(passes))
}

pub fn read_diff(path: &Path) -> Result<UnifiedDiff> {
    Ok(UnifiedDiff::parse(&files::read_text(path)?).map_err(|error| error.in_file(path))?)
}

/// Names the sources that cannot be used, and fails if no other is left.
pub fn check_sources(
    project: &Project<'_>,
    none_found: impl FnOnce() -> crate::cli::Failure,
) -> Result<()> {
    for source in project.unusable() {
        console::warning(format_args!("{source}; it is in no total"));
    }
    let root = Printable::path(project.root());
    match (project.files(), project.unusable(), project.excluded_files()) {
        ([_, ..], _, _) => Ok(()),
        (_, [_, ..], _) => Err(failure!(
            "no source under {root} is as it was built; check --root and --path-equivalence"
        )),
        (_, _, [_, ..]) => Err(failure!("--exclude leaves no source under {root}")),
        _ => Err(none_found()),
    }
}

fn write_outputs(
    args: &CoverArgs,
    profile: &Source<'_>,
    project: &Project<'_>,
    patch: Option<&Patch<'_>>,
) -> Result<()> {
    type Writer<'a> = &'a dyn Fn(&mut (dyn Write + Send)) -> profdb::Result<()>;
    let outputs: [(&Option<PathBuf>, Writer<'_>); 4] = [
        (&args.lcov, &|out| write::lcov(project, out)),
        (&args.cobertura, &|out| write::cobertura(project, SystemTime::now(), out)),
        (&args.json, &|out| write::json(project, patch, out)),
        (&args.markdown, &|out| write::markdown(project, patch, out)),
    ];
    for (path, write) in outputs {
        if let Some(path) = path {
            files::report_on(&[profile], path, |out| {
                files::escape_for_terminal(path, out, |out| Ok(write(out)?))
            })?;
        }
    }
    if let Some(folder) = &args.html {
        let mut options = html::Options::default();
        if let Some(name) = project.root().file_name() {
            options.title = name.to_string_lossy().into_owned();
        }
        html::write_project(project, patch, &options, folder)?;
    }

    let mut table = Vec::new();
    write::table(project, patch, &mut table)?;
    if args.output_files().any(is_standard_output) {
        console::line(String::from_utf8_lossy(table.trim_ascii_end()));
        return Ok(());
    }
    files::report_on(&[profile], files::standard(), |out| Ok(out.write_all(&table)?))
}

fn is_standard_output(path: &Path) -> bool {
    let identity = Identity::of_output(path);
    path == files::standard()
        || identity.is_some() && identity == Identity::of_output(files::standard())
}

/// Whether enough lines ran. Those of unusable sources count as missed, so that losing a source
/// never helps to pass.
fn reaches(least: f64, project: &Project<'_>, patch: Option<&Patch<'_>>) -> bool {
    let (what, known, unknown) = match patch {
        Some(patch) => ("changed lines", patch.lines(), patch.unusable_lines),
        None => (
            "lines",
            project.summary().lines,
            project.unusable().iter().map(|source| source.lines).sum(),
        ),
    };
    let lines = Fraction { total: known.total + unknown, ..known };
    // Dividing last gives the very number that was typed, if the two are equal.
    let passes = lines.total == 0 || (lines.covered * 100) as f64 / lines.total as f64 >= least;
    if !passes {
        let note = match unknown {
            0 => String::new(),
            _ => format!(
                ". That counts {unknown} lines of unusable sources as missed; restore or --exclude those"
            ),
        };
        let Fraction { covered, total } = lines;
        // Rounding up could give the threshold itself.
        let percent = (covered * 1000 / total) as f64 / 10.0;
        console::line(format_args!(
            "{covered} of {total} {what} ran: {percent:.1}%, which is under {least}%{note}"
        ));
    }
    passes
}

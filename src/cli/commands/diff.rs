//! `profdb diff`.

use std::io::Write;
use std::process::ExitCode;

use profdb::{Change, Diff, IndexedProfile, Printable};
use serde::Serialize;

use crate::cli::args::DiffArgs;
use crate::cli::{Result, answer, files, json, names};

/// Some of the changes, under a JSON key and a heading.
struct Section<'a> {
    key: &'static str,
    heading: String,
    changes: Vec<&'a Change<'a>>,
}

pub fn run(args: &DiffArgs) -> Result<ExitCode> {
    let a = IndexedProfile::from_any(files::source(&args.a)?)?;
    let b = IndexedProfile::from_any(files::source(&args.b)?)?;
    files::report_on(&[a.source(), b.source()], files::standard(), |out| {
        let diff = Diff::new(&a, &b)?;
        let print = if args.json { print_json } else { print_text };
        print(&diff, &sections(&diff, args), args, out)?;
        Ok(answer(diff.changes.is_empty()))
    })
}

fn sections<'a>(diff: &'a Diff<'a>, args: &DiffArgs) -> [Section<'a>; 6] {
    let section = |key, heading: &str, belongs: fn(&Change<'_>) -> bool| Section {
        key,
        heading: heading.to_owned(),
        changes: diff.changes.iter().filter(|change| belongs(change)).collect(),
    };
    let only_in = |path| format!("Only in {}", Printable::path(path));
    let movement = |change: &Change<'_>| {
        let [before, after] = diff.shares(change);
        (after - before).abs()
    };

    let mut changed = section("changed", "Changed, the largest change in share first", |_| true);
    changed.changes.sort_by(|a, b| movement(b).total_cmp(&movement(a)));
    [
        section("only_in_a", &only_in(&args.a), |change| change.counts[1].is_none()),
        section("only_in_b", &only_in(&args.b), |change| change.counts[0].is_none()),
        section("changed_hash", "Changed hash", |change| change.hash_changed),
        section("newly_covered", "Newly covered, wholly or in part", |change| {
            change.ran() == [false, true] || change.newly_covered_counters > 0
        }),
        section("no_longer_covered", "No longer covered, wholly or in part", |change| {
            change.ran() == [true, false] || change.no_longer_covered_counters > 0
        }),
        changed,
    ]
}

fn print_text(
    diff: &Diff<'_>,
    sections: &[Section<'_>],
    args: &DiffArgs,
    out: &mut dyn Write,
) -> Result<()> {
    if diff.changes.is_empty() {
        return Ok(writeln!(out, "The profiles have the same records.")?);
    }
    writeln!(out, "Total count: {} -> {}", diff.totals[0], diff.totals[1])?;
    for Section { heading, changes, .. } in sections {
        if changes.is_empty() {
            continue;
        }
        let listed = if args.top == 0 { changes.len() } else { args.top.min(changes.len()) };
        writeln!(out, "\n{heading} ({}):", changes.len())?;
        for change in &changes[..listed] {
            let [before, after] =
                change.counts.map(|count| count.map_or("-".into(), |count| count.to_string()));
            let [from, to] = diff.shares(change).map(|share| share * 100.0);
            let name = names::readable(change.name, args.demangle);
            writeln!(out, "  {from:6.2}% -> {to:6.2}%  {before:>11} -> {after:<11}  {name}")?;
        }
        if listed < changes.len() {
            writeln!(out, "  and {} more; --top=0 lists them all", changes.len() - listed)?;
        }
    }
    Ok(())
}

#[derive(Serialize)]
struct ChangeObject<'a> {
    #[serde(flatten)]
    name: json::Name<'a>,
    count_a: Option<u128>,
    count_b: Option<u128>,
    share_a: f64,
    share_b: f64,
    newly_covered_counters: u64,
    no_longer_covered_counters: u64,
}

impl<'a> ChangeObject<'a> {
    fn new(change: &Change<'a>, diff: &Diff<'_>, should_demangle: bool) -> Self {
        let [count_a, count_b] = change.counts;
        let [share_a, share_b] = diff.shares(change);
        Self {
            name: json::Name::new(change.name, should_demangle),
            count_a,
            count_b,
            share_a,
            share_b,
            newly_covered_counters: change.newly_covered_counters,
            no_longer_covered_counters: change.no_longer_covered_counters,
        }
    }
}

fn print_json(
    diff: &Diff<'_>,
    sections: &[Section<'_>],
    args: &DiffArgs,
    out: &mut dyn Write,
) -> Result<()> {
    let differ = !diff.changes.is_empty();
    let [total_a, total_b] = diff.totals;
    write!(out, r#"{{"differ":{differ},"total_a":{total_a},"total_b":{total_b}"#)?;
    for Section { key, changes, .. } in sections {
        let objects = changes.iter().map(|change| ChangeObject::new(change, diff, args.demangle));
        json::write_array_member(out, key, objects.map(Ok))?;
    }
    Ok(writeln!(out, "}}")?)
}

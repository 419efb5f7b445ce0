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
    let (a, b) = (
        IndexedProfile::from_any(files::source(&args.a)?)?,
        IndexedProfile::from_any(files::source(&args.b)?)?,
    );
    files::report_on(&[a.source(), b.source()], "-".as_ref(), |out| {
        let diff = Diff::new(&a, &b)?;
        let print = if args.json { print_json } else { print_text };
        print(&diff, &sections(&diff, args), args, out)?;
        Ok(answer(diff.changes.is_empty()))
    })
}

fn sections<'a>(diff: &'a Diff<'a>, args: &DiffArgs) -> [Section<'a>; 6] {
    let section = |key, heading: String, belongs: fn(&Change<'_>) -> bool| Section {
        key,
        heading,
        changes: diff.changes.iter().filter(|change| belongs(change)).collect(),
    };
    let mut changed =
        section("changed", "Changed, the largest change in share first".into(), |_| true);
    let movement = |change: &Change<'_>| {
        let [before, after] = diff.shares(change);
        (after - before).abs()
    };
    changed.changes.sort_by(|a, b| movement(b).total_cmp(&movement(a)));
    [
        section("only_in_a", format!("Only in {}", Printable::path(&args.a)), |change| {
            change.counts[1].is_none()
        }),
        section("only_in_b", format!("Only in {}", Printable::path(&args.b)), |change| {
            change.counts[0].is_none()
        }),
        section("changed_hash", "Changed hash".into(), |change| change.hash_changed),
        section("newly_covered", "Newly covered, wholly or in part".into(), |change| {
            change.ran() == [false, true] || change.newly_covered_counters > 0
        }),
        section("no_longer_covered", "No longer covered, wholly or in part".into(), |change| {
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
    for Section { heading, changes, .. } in
        sections.iter().filter(|section| !section.changes.is_empty())
    {
        let listed = if args.top == 0 { changes.len() } else { args.top.min(changes.len()) };
        writeln!(out, "\n{heading} ({}):", changes.len())?;
        for change in &changes[..listed] {
            let [before, after] =
                change.counts.map(|count| count.map_or("-".into(), |count| count.to_string()));
            let ([from, to], name) = (
                diff.shares(change).map(|share| share * 100.0),
                names::readable(change.name, args.demangle),
            );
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

fn print_json(
    diff: &Diff<'_>,
    sections: &[Section<'_>],
    args: &DiffArgs,
    out: &mut dyn Write,
) -> Result<()> {
    write!(
        out,
        r#"{{"differ":{},"total_a":{},"total_b":{}"#,
        !diff.changes.is_empty(),
        diff.totals[0],
        diff.totals[1]
    )?;
    for section in sections {
        let objects = section.changes.iter().map(|&change| {
            let (
                &Change {
                    name,
                    counts: [count_a, count_b],
                    newly_covered_counters,
                    no_longer_covered_counters,
                    ..
                },
                [share_a, share_b],
            ) = (change, diff.shares(change));
            let name = json::Name::new(name, args.demangle);
            Ok(ChangeObject {
                name,
                count_a,
                count_b,
                share_a,
                share_b,
                newly_covered_counters,
                no_longer_covered_counters,
            })
        });
        json::write_array_member(out, section.key, objects)?;
    }
    Ok(writeln!(out, "}}")?)
}

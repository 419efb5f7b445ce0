//! `show --show-format=json`: one object, whose `functions` are those that the options select.

use std::io::Write;

use profdb::{Format, Hex, Kind, Listing, Profile, ShowOptions, Summary, Trace};
use serde_json::{Value, json};

use crate::cli::Result;
use crate::cli::args::ShowArgs;
use crate::cli::json::{self, Hash, Name, RecordObject};

const FLAGS: [(Kind, &str); 7] = [
    (Kind::CONTEXT_SENSITIVE, "context-sensitive"),
    (Kind::ENTRY_FIRST, "entry-first"),
    (Kind::LOOP_ENTRIES, "loop-entries"),
    (Kind::BYTE_COVERAGE, "byte-coverage"),
    (Kind::ENTRY_ONLY, "entry-only"),
    (Kind::MEMPROF, "memprof"),
    (Kind::TEMPORAL, "temporal"),
];

pub fn write(
    profile: &Profile<'_>,
    options: &ShowOptions,
    args: &ShowArgs,
    out: &mut dyn Write,
) -> Result<()> {
    let listing = Listing::new(profile, options)?;
    let about = profile_object(profile)?;
    let summary = summary_object(listing.summary());
    write!(out, r#"{{"profile":{about},"summary":{summary}"#)?;

    let ranked = |&(count, name): &(u64, &[u8])| Ok(ranked_object(name, count, args.demangle));
    if args.topn > 0 {
        json::write_array_member(out, "top", listing.top().iter().map(ranked))?;
    }
    if let Some(hot) = listing.hot() {
        json::write_array_member(out, "hot", hot.iter().map(ranked))?;
    }
    if args.temporal_profile_traces {
        let traces = profile.traces()?.kept;
        json::write_array_member(out, "traces", traces.iter().map(trace_object).map(Ok))?;
    }
    let functions =
        listing.records().map(|record| RecordObject::new(&record?, profile, args.demangle));
    json::write_array_member(out, "functions", functions)?;
    Ok(writeln!(out, "}}")?)
}

fn profile_object(profile: &Profile<'_>) -> Result<Value> {
    let kind = profile.kind();
    let flags = FLAGS.iter().filter(|(flag, _)| kind.contains(*flag)).map(|(_, name)| *name);
    Ok(json!({
        "format": match profile.format() {
            Format::Raw => "raw",
            Format::Indexed => "indexed",
            Format::Lprf => "lprf",
            _ => "text",
        },
        "version": profile.version(),
        "level": if kind.contains(Kind::IR) { "ir" } else { "front-end" },
        "flags": Value::from_iter(flags),
        "binary_ids": Value::from_iter(profile.binary_ids()?.map(|id| Hex(id).to_string())),
    }))
}

fn summary_object(summary: &Summary) -> Value {
    let cutoffs = summary.cutoffs.iter().map(|cutoff| {
        json!({
            "millionths": cutoff.share,
            "min_count": cutoff.min_count,
            "counters": cutoff.counters,
        })
    });
    json!({
        "functions": summary.functions,
        "counters": summary.counters,
        "max_function_count": summary.max_function_count,
        "max_internal_count": summary.max_internal_count,
        "total_count": summary.total,
        "cutoffs": Value::from_iter(cutoffs),
    })
}

fn ranked_object(name: &[u8], max_count: u64, should_demangle: bool) -> Value {
    let mut object = json!(Name::new(name, should_demangle));
    object["max_count"] = max_count.into();
    object
}

fn trace_object(trace: &Trace) -> Value {
    let functions: Vec<_> = trace.functions.iter().copied().map(Hash).collect();
    json!({ "weight": trace.weight, "functions": functions })
}

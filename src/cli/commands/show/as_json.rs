//! `show --show-format=json`: one object, whose `functions` are those that the options select.

use std::io::Write;

use profdb::{Format, Hex, Kind, Listing, Profile, Trace};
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
    listing: &Listing<'_>,
    args: &ShowArgs,
    out: &mut dyn Write,
) -> Result<()> {
    let (kind, summary) = (profile.kind(), listing.summary());
    let cutoffs = summary.cutoffs.iter().map(|cutoff| {
        json!({
            "millionths": cutoff.share,
            "min_count": cutoff.min_count,
            "counters": cutoff.counters,
        })
    });
    let flags = FLAGS.iter().filter(|(flag, _)| kind.contains(*flag)).map(|(_, name)| *name);
    let about = json!({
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
    });
    let summary = json!({
        "functions": summary.functions,
        "counters": summary.counters,
        "max_function_count": summary.max_function_count,
        "max_internal_count": summary.max_internal_count,
        "total_count": summary.total,
        "cutoffs": Value::from_iter(cutoffs),
    });
    write!(out, r#"{{"profile":{about},"summary":{summary}"#)?;

    let ranked = |&(count, name): &(u64, &[u8])| {
        let mut object = json!(Name::new(name, args.demangle));
        object["max_count"] = count.into();
        Ok(object)
    };
    for (key, list) in [("top", (args.topn > 0).then(|| listing.top())), ("hot", listing.hot())] {
        list.map_or(Ok(()), |list| json::write_array_member(out, key, list.iter().map(ranked)))?;
    }
    if args.temporal_profile_traces {
        let trace = |Trace { weight, functions }| {
            let functions = Vec::from_iter(functions.into_iter().map(Hash));
            Ok(json!({ "weight": weight, "functions": functions }))
        };
        json::write_array_member(out, "traces", profile.traces()?.kept.into_iter().map(trace))?;
    }
    json::write_array_member(
        out,
        "functions",
        listing.records().map(|record| RecordObject::new(&record?, profile, args.demangle)),
    )?;
    Ok(writeln!(out, "}}")?)
}

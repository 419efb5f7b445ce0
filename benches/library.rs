//! Times the library's calls, lookups above all.
//!
//!     cargo bench --bench library -- [PROFILE.profdata]... [--baseline PROGRAM]
//!
//! With no profile, it makes a large one and a small one. `PROGRAM PROFILE` is run beside it, and
//! prints a JSON object with `open_ns`, `first_by_md5_ns`, `by_md5_ns` and `by_name_ns`: the times
//! of another reader, such as LLVM's.

#[path = "../tests/support/mod.rs"]
mod support;

use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use profdb::{IndexedProfile, Lookup, Merger, ValueKind, ValueRecorder};
use rayon::prelude::*;
use support::raw::Raw;
use support::shell::Shell;
use support::{Random, synthetic};

const LOOKUPS: usize = 1_000_000;

fn main() {
    let (mut profiles, mut baseline) = (Vec::new(), None);
    let mut words = std::env::args().skip(1).filter(|word| word != "--bench");
    while let Some(word) = words.next() {
        if word == "--baseline" {
            baseline = words.next()
        } else {
            profiles.push(PathBuf::from(word))
        }
    }
    let scratch = Shell::new();
    if profiles.is_empty() {
        profiles.extend([1_000_000, 2000].map(|functions| make(&scratch, functions)));
    }
    profiles.iter().for_each(|profile| time_profile(profile, baseline.as_deref()));

    let mut recorder = ValueRecorder::new([4, 4, 0]);
    let record =
        |step| recorder.record(ValueKind::ALL[step % 2], step % 4, (step % 37) as u64).unwrap();
    row("record a value", nanoseconds(|| (0..LOOKUPS).for_each(record)) / LOOKUPS as f64, None);
}

fn make(scratch: &Shell, functions: usize) -> PathBuf {
    let mut records = synthetic::program(functions, &mut Random(1));
    synthetic::run(&mut records, &mut Random(2));
    let path = scratch.path(format!("{functions}.profdata"));
    support::merge(&[Raw::new(&records).bytes()]).save(&path).unwrap();
    path
}

fn time_profile(path: &Path, baseline: Option<&str>) {
    let theirs = baseline.map(|program| Command::new(program).arg(path).output().unwrap().stdout);
    let theirs: Option<serde_json::Value> =
        theirs.map(|json| serde_json::from_slice(&json).unwrap());
    let their = |keys: &[&str]| {
        theirs.as_ref().map(|times| keys.iter().map(|&key| times[key].as_f64().unwrap()).sum())
    };

    let profile = IndexedProfile::open(path).unwrap();
    let all = Vec::from_iter(
        profile
            .records()
            .map(Result::unwrap)
            .map(|record| (record.name().to_vec(), record.hash(), record.md5())),
    );
    let mut random = Random(3);
    let keys = Vec::from_iter((0..LOOKUPS).map(|_| &all[random.below(all.len())]));
    let (hits, misses) = (
        Vec::from_iter(keys.iter().map(|key| key.2)),
        Vec::from_iter((0..LOOKUPS).map(|_| random.next())),
    );
    println!(
        "\n{}: {} names\n{:34}{:>14}{:>14}{:>9}",
        path.display(),
        profile.name_count(),
        "",
        "profdb ns",
        "baseline ns",
        "ratio"
    );

    let first_count =
        |function: Option<profdb::Function<'_>>| function?.records().next()?.counters().get(0);
    let (mut fresh_keys, mut open) = (hits.iter(), Vec::new());
    let first = median(101, || {
        black_box(first_count(
            open.push_mut(IndexedProfile::open(path).unwrap())
                .by_md5(*fresh_keys.next().unwrap())
                .unwrap(),
        ))
    });
    row("open and first answer by MD5", first, their(&["open_ns", "first_by_md5_ns"]));

    let each = |work: &dyn Fn() -> usize| median(3, work) / LOOKUPS as f64;
    for (label, keys, theirs) in [("hit", &hits, their(&["by_md5_ns"])), ("miss", &misses, None)] {
        row(
            &format!("by MD5, {label}"),
            each(&|| {
                keys.iter()
                    .filter_map(|&md5| black_box(first_count(profile.by_md5(md5).unwrap())))
                    .count()
            }),
            theirs,
        );
        row(
            &format!("by MD5 in batches, {label}"),
            each(&|| {
                profile
                    .by_md5_batch(keys)
                    .filter_map(|found| black_box(first_count(found.unwrap())))
                    .count()
            }),
            theirs,
        );
    }
    let by_name = |skipped: usize| {
        let is_found = |(name, hash, _): &&&(Vec<u8>, u64, u64)| matches!(profile.by_name_and_hash(&name[skipped..], *hash).unwrap(), Lookup::Found(record) if black_box(record.counters().get(0)).is_some());
        each(&|| keys.iter().filter(is_found).count())
    };
    row("by name and hash, hit", by_name(0), their(&["by_name_ns"]));
    row("by name and hash, miss", by_name(1), None);
    let names = Vec::from_iter(keys.iter().map(|key| &key.0));
    let in_batches = || {
        profile
            .by_name_batch(&names)
            .filter_map(|found| black_box(first_count(found.unwrap())))
            .count()
    };
    row("by name in batches, hit", each(&in_batches), their(&["by_name_ns"]));
    // Above, as in the baseline, fetching the name itself takes two cache misses.
    let at_hand = Vec::from_iter(keys.iter().map(|&key| key.clone()));
    let found = || {
        at_hand
            .iter()
            .filter(|(name, hash, _)| {
                matches!(profile.by_name_and_hash(name, *hash).unwrap(), Lookup::Found(_))
            })
            .count()
    };
    row("by name, the names read in order", each(&found), their(&["by_name_ns"]));
    row(
        "only hashing the names",
        each(&|| keys.iter().filter(|key| black_box(profdb::name_hash(&key.0)) != 0).count()),
        their(&["by_name_ns"]),
    );

    let for_each_record = |time: f64| time / all.len() as f64;
    row("iterate, a record", for_each_record(median(3, || profile.records().count())), None);
    row(
        "iterate in parallel, a record",
        for_each_record(median(3, || profile.par_records().count())),
        None,
    );
    row(
        "build a symbol table, a name",
        for_each_record(median(3, || profile.symbols().unwrap())),
        None,
    );
    let symbols = profile.symbols().unwrap();
    row(
        "symbol table, hit",
        each(&|| hits.iter().filter_map(|&md5| black_box(symbols.name(md5))).count()),
        None,
    );
    let merge_twice = || {
        let mut merger = Merger::default();
        merger.add_all([path, path]).unwrap();
        merger.finish().unwrap().indexed(None).unwrap().write_to(std::io::sink()).unwrap();
    };
    row("merge with itself, a record", for_each_record(median(3, merge_twice)), None);
}

fn nanoseconds<T>(work: impl FnOnce() -> T) -> f64 {
    let start = Instant::now();
    black_box(work());
    start.elapsed().as_nanos() as f64
}

fn median<T>(runs: usize, mut work: impl FnMut() -> T) -> f64 {
    let mut times = Vec::from_iter((0..runs).map(|_| nanoseconds(&mut work)));
    times.sort_by(f64::total_cmp);
    times[runs / 2]
}

fn row(label: &str, ours: f64, theirs: Option<f64>) {
    let beside =
        theirs.map_or(String::new(), |theirs| format!("{theirs:14.0}{:8.1}x", theirs / ours));
    println!("{label:34}{ours:14.0}{beside}");
}

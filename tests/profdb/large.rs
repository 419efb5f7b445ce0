//! Inputs that are cut into parts for the threads, and records past the sizes that are kept compactly.

use profdb::{ConflictKind, MergeOptions, ValueKind, name_hash};

use crate::support::model::{self, Plain};
use crate::support::raw::Raw;
use crate::support::shell::Shell;
use crate::support::{
    Random, assert_same, bytes_of, merge, merge_weighted, merge_with, records_in, records_of,
    synthetic,
};

/// A record starts with its MD5, its hash and that pointer, of eight bytes each.
const HIGH_BYTE_OF_COUNTER_POINTER: usize = 21;

/// Its records, its names and its counters each fill several parts.
fn large_run() -> Raw {
    let mut records = synthetic::program(50_000, &mut Random(1));
    synthetic::run(&mut records, &mut Random(2));
    Raw { compressed: false, ..Raw::new(&records) }
}

fn with_last(mut raw: Raw, change: impl FnOnce(&mut Plain)) -> Raw {
    change(raw.records.last_mut().unwrap());
    raw
}

fn refusal(files: &[Vec<u8>]) -> String {
    let error = merge_with(MergeOptions::default(), files).unwrap_err();
    let profdb::ErrorKind::NothingMerged { causes } = error.kind() else { panic!("{error}") };
    causes[0].to_string()
}

#[test]
fn builds_that_differ_only_in_their_last_record_are_told_apart() {
    let builds = [large_run(), with_last(large_run(), |record| record.hash += 1)];
    let expected = model::merge(builds.iter().flat_map(Raw::expected).map(|record| (record, 1)));
    assert_same(&records_of(&merge(&builds.each_ref().map(Raw::bytes))), &expected);
}

#[test]
fn damage_in_the_last_part_of_each_section_is_found() {
    let raw = large_run();
    let (sound, last) = (raw.bytes(), raw.records.last().unwrap());
    let place_of = |bytes: &[u8]| memchr::memmem::rfind(&sound, bytes).unwrap();
    let flipped = |at: usize| {
        let mut damaged = sound.clone();
        damaged[at] ^= 0x40;
        damaged
    };
    let record = place_of(&name_hash(&last.name).to_le_bytes());
    let wild = with_last(raw.clone(), |record| record.counters[0] = 1 << 60).bytes();

    for (damaged, words) in [
        (
            flipped(record + HIGH_BYTE_OF_COUNTER_POINTER),
            ["counter pointer".to_owned(), record.to_string()],
        ),
        (flipped(place_of(&last.name)), ["name hash".to_owned(), record.to_string()]),
        (wild, ["function49999".to_owned(), (1_u64 << 60).to_string()]),
    ] {
        for files in [vec![damaged.clone()], vec![sound.clone(), damaged]] {
            let message = refusal(&files);
            assert!(words.iter().all(|word| message.contains(word)), "{message}");
        }
    }
}

#[test]
fn a_lone_run_is_summed_in_every_form() {
    for (big_endian, copies, weight) in [(false, 1, 3), (true, 1, 1), (false, 3, 1)] {
        let raw = Raw { big_endian, ..large_run() };
        let file = raw.bytes().repeat(copies);
        let merged = merge_weighted(MergeOptions::default(), &[(&file, weight)]).unwrap();
        let times = weight * copies as u64;
        let expected = model::merge(raw.expected().into_iter().map(|record| (record, times)));
        assert_same(&records_of(&merged), &expected);
    }
}

#[test]
fn all_zero_records_of_any_size_stay_so_when_their_neighbours_run() {
    for size in [1, 512, 513, 1 << 20] {
        let name = "g".repeat(size);
        let run = |count| {
            let with_counts = Plain::new("f", 1, &vec![count; size]);
            Raw {
                compressed: false,
                ..Raw::new(&[with_counts, Plain::new(&name, 1, &vec![0; size])])
            }
        };
        let [all_zero, with_counts] = [0, 2].map(|count| run(count).bytes());
        let indexed = [&all_zero, &with_counts].map(|raw| bytes_of(&merge(&[raw])));
        assert_same(&records_of(&merge(&[all_zero, with_counts])), &run(2).records);
        assert_same(&records_of(&merge(&indexed)), &run(2).records);
    }
}

#[test]
fn a_value_that_overflows_in_a_sum_of_runs_is_reported() {
    let record = Plain::new("f", 1, &[1]).with_sites(ValueKind::MemOpSize, &[&[(8, 1 << 63)]]);
    let run = Raw::ir(&[record]).bytes();
    assert!(merge(&[&run]).report().conflicts.is_empty());
    assert_eq!(merge(&[&run, &run]).report().conflicts[0].kind, ConflictKind::Overflow);
}

/// A thread that has an input to itself must not wait for the pool, which would hand it another.
#[test]
fn verify_ends_when_every_summary_has_many_counts_to_sort() {
    let mut random = Random(3);
    let counts = Vec::from_iter((0..10_000).map(|_| 1_000_000 + random.below(1000) as u64));
    let shell = Shell::new();
    shell.write("a", bytes_of(&merge(&[Raw::new(&[Plain::new("f", 1, &counts)]).bytes()])));
    let verify = format!("RAYON_NUM_THREADS=8 timeout 60 profdb verify {}", "a ".repeat(1000));
    assert_eq!(shell.ok(&verify), "1000 good, 0 bad\n");
}

/// With a sort for each new value, this would take minutes.
#[test]
fn a_site_can_gain_one_value_from_each_of_very_many_records() {
    // A name, a hash, one counter, and one site of sizes with one pair.
    let record = |size| format!("f\n1\n1\n1\n1\n1\n1\n1\n{size}:{size}\n");
    let shell = Shell::new();
    shell.write("a", String::from_iter((1..=300_000).rev().map(record)));
    shell.ok("ulimit -t 30; profdb merge a -o out");
    let hottest = Vec::from_iter((1..=300_000).rev().take(255).map(|size| (size, size)));
    assert_eq!(records_in(&shell.read("out"))[0].sites[1], [hottest]);
}

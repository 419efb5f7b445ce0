//! Each limit, tried under a cap on memory and time.

use profdb::limits::LINE_BYTES;
use profdb::{ValueKind, name_hash};
use rayon::prelude::*;

use crate::support::model::{Plain, text};
use crate::support::raw::{Raw, names_chunk};
use crate::support::shell::{Shell, assert_has};
use crate::support::synthetic::context_chain;

/// 400 MB of address space, which also bounds what is merely reserved, and 20 seconds.
const CAPPED: &str = "ulimit -v 400000; MALLOC_ARENA_MAX=1 RAYON_NUM_THREADS=2 timeout 20 profdb";

#[track_caller]
fn assert_refused(file: &[u8], command: &str, what: &str) {
    let error =
        Shell::new().write("input", file).fails(&format!("{CAPPED} {command} input -o out"));
    assert_has(&error, &["over a limit", what]);
}

fn one_function() -> Raw {
    Raw::new(&[Plain::new("f", 1, &[1])])
}

#[test]
fn names_that_inflate_too_far() {
    let bomb = names_chunk(&vec![b'a'; 32 << 20], true).repeat(40);
    assert_refused(
        &one_function().bytes_with_names(&bomb),
        "merge",
        "bytes of names once inflated",
    );
}

#[test]
fn too_many_names_in_a_chunk() {
    let names = names_chunk(&[&b"f\x01".repeat(8 << 20)[..], b"f"].concat(), true);
    assert_refused(&one_function().bytes_with_names(&names), "merge", "names in one chunk");
}

#[test]
fn a_line_that_is_too_long() {
    assert_refused(
        &[&vec![b'f'; 17 << 20][..], b"\n1\n1\n1\n"].concat(),
        "merge",
        "bytes in a line",
    );
}

#[test]
fn a_line_of_a_key_list_that_is_too_long() {
    let shell = Shell::new();
    shell.write("profile", "f\n1\n1\n1\n");
    let lookup = format!("{CAPPED} lookup profile --md5-file keys");
    let key = name_hash("f").to_string();
    let longest_comment = "#".repeat(LINE_BYTES as usize);

    shell.write("keys", format!("\n{longest_comment}{key}\n"));
    let outcome = shell.expect(1, &lookup);
    assert_has(&outcome.stderr, &["keys:2: over a limit: bytes in a line"]);
    assert_eq!(outcome.stdout, "");

    for line_end in ["\n", "\r\n", "\r"] {
        shell.write("keys", format!("{longest_comment}{line_end}{key}"));
        assert!(shell.ok(&lookup).starts_with("f\n"));
    }
}

#[test]
fn counts_that_promise_more_than_the_file_has() {
    for file in [
        "f\n1\n18446744073709551615\n1\n",
        "f\n1\n1\n1\n$4294967295\n1\n",
        "f\n1\n1\n1\n1\n0\n4294967295\n4294967295\n",
    ] {
        assert_has(
            &Shell::new().write("input", file).fails(&format!("{CAPPED} merge input -o out")),
            &["truncated profile data"],
        );
    }
}

#[test]
fn records_that_overlap_so_as_to_multiply() {
    let mut file = Raw::new(&Vec::from_iter((0..20_000).map(|hash| Plain::new("f", hash, &[1]))))
        .version(7)
        .bytes();
    let first_pointer = file[88 + 16..][..8].to_vec();
    for record in file[88..].chunks_mut(48).take(20_000) {
        record[16..24].copy_from_slice(&first_pointer);
        record[40..44].copy_from_slice(&20_000_u32.to_le_bytes());
    }
    assert_refused(&file, "merge", "counters in overlapping records");

    let names = Vec::from_iter((0..20_000).map(|number| format!("{number:08}")));
    let index = Vec::from_iter(
        names.iter().flat_map(|name| [&8_u32.to_le_bytes(), name.as_bytes(), &[0; 4]].concat()),
    );
    let words = [0, 1, 20_000].into_iter().chain(0..20_000).flat_map(u64::to_le_bytes);
    let lprf = [
        &b"LPRF\x01\0\0\0"[..],
        &(24 + index.len() as u64).to_le_bytes(),
        &[0; 8],
        &index,
        &Vec::from_iter(words),
    ]
    .concat();
    assert_refused(&lprf, "merge", "counters in overlapping records");
}

#[test]
fn value_sites_without_data() {
    let mut file =
        Raw::ir(&Vec::from_iter((0..2000).map(|hash| Plain::new("f", hash, &[1])))).bytes();
    file[128..].chunks_mut(64).take(2000).for_each(|record| record[52..58].fill(0xff));
    assert_refused(&file, "merge", "value sites");

    // Each of these modules would pass on its own.
    let modules = (0..2000).flat_map(|hash| {
        let mut module = Raw::ir(&[Plain::new("f", hash, &[1])]).bytes();
        module[128 + 52..][..6].fill(0xff);
        module
    });
    assert_refused(&Vec::from_iter(modules), "merge", "value sites");
}

#[test]
fn response_files_that_nest_or_multiply() {
    let shell = Shell::new();
    shell.write("loop", "@loop").write("level0", "x");
    for level in 1..30 {
        shell.write(format!("level{level}"), format!("@level{0} @level{0}", level - 1));
    }
    for file in ["loop", "level29"] {
        assert_has(
            &shell.fails(&format!("{CAPPED} merge @{file}")),
            &["over a limit: response files"],
        );
    }
}

/// The limit on the names in a bucket is tested beside the writer, where hashes can be made up.
#[test]
fn a_bucket_holds_any_number_of_records() {
    let shell = Shell::new();
    shell.write(
        "input",
        text("", &Vec::from_iter((0..70_000).map(|hash| Plain::new("f", hash, &[1])))),
    );
    assert_eq!(
        shell.ok(&format!(
            "{CAPPED} merge input -o out; profdb verify out; profdb lookup out f --json | wc -l"
        )),
        "1 good, 0 bad\n70000\n"
    );
}

#[test]
fn hundreds_of_names_in_one_bucket() {
    let names: Vec<_> = (0..400_000)
        .into_par_iter()
        .map(|number| format!("f{number}"))
        .filter(|name| name_hash(name).is_multiple_of(1024))
        .collect();
    assert!(names.len() > 300);
    let shell = Shell::new();
    shell.write(
        "input",
        text("", &Vec::from_iter(names.iter().map(|name| Plain::new(name, 1, &[1])))),
    );
    let found = shell.ok(&format!(
        "{CAPPED} merge input -o out; profdb lookup out --json {} | wc -l",
        names.join(" ")
    ));
    assert_eq!(found.trim(), names.len().to_string());
}

#[test]
fn a_site_with_very_many_values() {
    let site = Vec::from_iter((0..300_000).rev().map(|size| (size, 1)));
    let lines = Vec::from_iter(site.iter().map(|(size, count)| format!("{size}:{count}")));
    let shell = Shell::new();
    shell
        .write("input", format!("f\n1\n1\n1\n1\n1\n1\n{}\n{}", site.len(), lines.join("\n")))
        .ok(&format!("{CAPPED} merge input input -o out"));
    assert_eq!(
        crate::support::records_in(&shell.read("out"))[0].sites[ValueKind::MemOpSize as usize][0]
            .len(),
        255
    );
}

#[test]
fn contexts_too_deep_to_print_with_their_paths() {
    let chain = context_chain(100_000);
    assert_refused(&chain, "show --show-format=yaml", "depths");
    assert_refused(&chain, "show --show-format=folded", "depths");
}

#[test]
fn a_callsite_index_that_is_too_large() {
    let root = "Contexts:\n- Guid: 1\n  TotalRootEntryCount: 1\n  Counters: [1]\n  Callsites:\n";
    let yaml = root.to_owned() + &"  - []\n".repeat(1 << 20 | 1);
    assert_refused(yaml.as_bytes(), "merge", "callsite index");
}

#[test]
fn directory_links_that_loop_are_entered_once() {
    let shell = Shell::with("cases/v10-fe-clang19");
    shell.ok("mkdir -p in/{0..11}; cp a.profraw in/0; ln -s gone in/broken");
    shell.ok("for a in {0..11}; do for b in {0..11} .; do ln -s ../$b in/$a/to$b; done; done");
    assert_has(
        &shell.warns(&format!("{CAPPED} merge in -o out; profdb merge a.profraw | cmp - out")),
        &["in/broken: the link leads nowhere"],
    );
}

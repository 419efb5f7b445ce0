//! `profdb subtract` and `profdb diff`.

use profdb::ValueKind::MemOpSize;
use serde_json::Value;

use crate::support::model::{Plain, text};
use crate::support::records_in;
use crate::support::shell::{Shell, assert_has};

#[test]
fn subtracting_b_from_the_merge_gives_a() {
    for case in ["v10-fe-clang22", "v10-ir-clang22", "values-vtables-clang22", "rust-pgo"] {
        let shell = Shell::with(&format!("cases/{case}"));
        shell.ok("profdb merge a.profraw b.profraw -o both");
        shell.ok("profdb subtract both b.profraw -o rest; profdb diff a.profraw rest");
    }
}

#[test]
fn counts_never_go_below_zero() {
    let record = |counters: &[u64], bitmap, sizes: &[_]| {
        Plain::new("f", 1, counters).with_bitmap(&[bitmap]).with_sites(MemOpSize, &[sizes])
    };
    let shell = Shell::new();
    shell.write(
        "a",
        text(
            ":fe",
            &[
                record(&[5, 1], 0b011, &[(8, 5), (4, 1)]),
                Plain::new("gone", 1, &[1]),
                Plain::new("rebuilt", 1, &[3]),
            ],
        ),
    );
    shell.write(
        "b",
        text(
            ":fe",
            &[
                record(&[2, 9], 0b110, &[(8, 2), (4, 9), (2, 1)]),
                Plain::new("gone", 1, &[1]),
                Plain::new("rebuilt", 2, &[3]),
            ],
        ),
    );
    shell.ok("profdb subtract a b --sparse -o out");
    assert_eq!(
        records_in(&shell.read("out")),
        [record(&[3, 0], 0b001, &[(8, 3)]), Plain::new("rebuilt", 1, &[3])]
    );
    assert_has(
        &shell.fails("profdb subtract a $DATA/samples/a.profraw -o out"),
        &["IR counters", "front-end counters"],
    );
}

#[test]
fn diff_sorts_the_changes_under_headings() {
    let shell = Shell::new();
    let same = Plain::new("same", 1, &[10]);
    shell.write(
        "a",
        text(
            "",
            &[
                same.clone(),
                Plain::new("old", 1, &[0]),
                Plain::new("edited", 1, &[10]),
                Plain::new("woke", 1, &[0, 0]),
                Plain::new("slept", 1, &[80]),
            ],
        ),
    );
    shell.write(
        "b",
        text(
            "",
            &[
                same,
                Plain::new("new", 1, &[0]),
                Plain::new("edited", 2, &[10]),
                Plain::new("woke", 1, &[20, 0]),
                Plain::new("slept", 1, &[0]),
            ],
        ),
    );
    let diff: Value =
        serde_json::from_str(&shell.expect(2, "profdb diff a b --json").stdout).unwrap();
    let names = |key: &str| {
        Vec::from_iter(
            diff[key].as_array().unwrap().iter().map(|change| change["name"].as_str().unwrap()),
        )
        .join(" ")
    };
    let keys =
        ["only_in_a", "only_in_b", "changed_hash", "newly_covered", "no_longer_covered", "changed"];
    assert_eq!(
        keys.map(names),
        ["old", "new", "edited", "woke", "slept", "slept woke edited new old"]
    );
    assert_eq!((&diff["total_a"], &diff["changed"][1]["share_b"]), (&100.into(), &0.5.into()));

    assert_has(
        &shell.expect(2, "profdb diff a b --top 2").stdout,
        &["Total count: 100 -> 40\n", "Only in b (1):\n", " 80.00% ->   0.00%", "and 3 more"],
    );
    assert_eq!(
        shell.ok("profdb merge a | profdb diff a -"),
        "The profiles have the same records.\n"
    );
}

//! The indexed format of 2014.

use profdb::{Hex, LprfWriter};

use crate::support::model::Plain;
use crate::support::records_in;
use crate::support::shell::{Shell, assert_has};

fn written(records: &[Plain]) -> Vec<u8> {
    let (mut writer, mut file) = (LprfWriter::default(), Vec::new());
    records.iter().for_each(|record| {
        writer.add(&record.name, record.hash, record.counters.iter().copied()).unwrap()
    });
    writer.write_to(&mut file).unwrap();
    file
}

#[test]
fn the_known_examples_come_out_byte_for_byte() {
    let record = "10000000 00000000 02000000 00000000 05000000 00000000 02000000 00000000";
    let foo = "4c505246 01000000 23000000 00000000 05000000 00000000 \
               03000000 666f6f 00000000 0000000000";
    let abcdefgh = "4c505246 01000000 28000000 00000000 05000000 00000000 \
                    08000000 6162636465666768 00000000 0000000000000000";
    for (name, start) in [("foo", foo), ("abcdefgh", abcdefgh)] {
        assert_eq!(
            Hex(&written(&[Plain::new(name, 0x10, &[5, 2])])).to_string(),
            [start, record].concat().replace(' ', "")
        );
    }
    assert_eq!((written(&[]).len(), records_in(&written(&[]))), (32, vec![]));
}

#[test]
fn round_trips_hold_for_all_eight_paddings() {
    for length in 1..=8 {
        let records =
            [Plain::new(&"a".repeat(length), 1, &[1, 2, 3]), Plain::new("z", u64::MAX, &[9])];
        assert_eq!(records_in(&written(&records)), records);
    }
}

#[test]
fn the_writer_refuses_what_would_corrupt_the_file() {
    let mut writer = LprfWriter::default();
    writer.add("f", 1, [1]).unwrap();
    assert!(
        writer.add("f", 2, [1]).is_err()
            && writer.add("g", 1, []).is_err()
            && writer.add("", 1, [1]).is_err()
    );
}

#[test]
fn every_command_reads_it() {
    let shell = Shell::with("cases/v10-fe-clang19");
    shell.ok("profdb merge --lprf *.profraw -o old; profdb merge *.profraw -o new");
    shell.ok("profdb diff old new; profdb verify old; profdb lookup old main");
    assert_eq!(
        shell.ok("profdb show old; profdb merge --text old"),
        shell.ok("profdb show new; profdb merge --text new")
    );
}

#[test]
fn what_does_not_fit_is_refused_unless_lossy() {
    for (case, reason) in [
        ("values-fe-clang22", "value data"),
        ("mcdc-clang22", "MC/DC"),
        ("same-name-different-hash-clang22", "several records"),
        ("v10-ir-clang22", "flags"),
    ] {
        let shell = Shell::with(&format!("cases/{case}"));
        assert_has(
            &shell.fails("profdb merge --lprf *.profraw -o out"),
            &["LPRF cannot hold", reason, "--lossy"],
        );
        assert_has(
            &shell.warns("profdb merge --lprf --lossy *.profraw -o out; profdb lookup out main"),
            &[reason],
        );
    }
}

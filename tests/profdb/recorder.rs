//! Collecting value profiles as the runtime does.

use profdb::ValueKind::{self, IndirectCall, MemOpSize};
use profdb::{Hex, ValueRecorder};
use proptest::collection::vec;
use proptest::prelude::*;

fn first_site(recorder: &ValueRecorder, kind: ValueKind) -> Vec<(u64, u64)> {
    recorder.sites(kind).next().unwrap().iter().map(|pair| (pair.value(), pair.count())).collect()
}

#[test]
fn a_block_from_a_real_run() {
    let mut recorder = ValueRecorder::new([2, 1, 0]);
    for target in [0x4013e0, 0x4013d0, 0x4013d0, 0x4013d0] {
        recorder.record(IndirectCall, 0, target).unwrap();
    }
    for size in [8, 8, 100, 8] {
        recorder.record(MemOpSize, 0, size).unwrap();
    }
    let expected = "68000000 02000000 \
                    00000000 02000000 0200000000000000 \
                    e0134000 00000000 01000000 00000000 \
                    d0134000 00000000 03000000 00000000 \
                    01000000 01000000 0200000000000000 \
                    08000000 00000000 03000000 00000000 \
                    41000000 00000000 01000000 00000000";
    assert_eq!(Hex(&recorder.to_bytes()).to_string(), expected.replace(' ', ""));
    assert!(recorder.record(IndirectCall, 2, 1).is_err());
    assert!(recorder.serialize_into(&mut [0; 103]).is_err());
}

#[test]
fn sizes_fall_into_buckets() {
    for (size, bucket) in [
        (0, 0),
        (7, 7),
        (8, 8),
        (9, 9),
        (15, 9),
        (16, 16),
        (17, 17),
        (511, 257),
        (512, 512),
        (1024, 513),
    ] {
        let mut recorder = ValueRecorder::new([0, 1, 0]);
        recorder.record(MemOpSize, 0, size).unwrap();
        assert_eq!(first_site(&recorder, MemOpSize), [(bucket, 1)]);
    }
}

#[test]
fn a_full_site_wears_down_its_first_coldest_value() {
    let mut recorder = ValueRecorder::new([1, 0, 0]).with_limit(3);
    for (value, count) in [(1, 5), (2, 2), (3, 2), (4, 1)] {
        recorder.record_many(IndirectCall, 0, value, count).unwrap();
    }
    assert_eq!(first_site(&recorder, IndirectCall), [(1, 5), (2, 1), (3, 2)]);
    recorder.record(IndirectCall, 0, 4).unwrap();
    assert_eq!(first_site(&recorder, IndirectCall), [(1, 5), (4, 1), (3, 2)]);
}

proptest! {
    #![proptest_config(crate::properties::config())]

    #[test]
    fn the_size_is_what_is_written_and_decoding_gives_it_back(
        sites in [0..12_u16, 0..12, 0..12],
        limit in any::<u8>(),
        events in vec((0..3_usize, 0..12_usize, 0..600_u64), 0..2000),
    ) {
        let mut recorder = ValueRecorder::new(sites).with_limit(limit);
        for (kind, site, value) in events {
            let recorded = recorder.record(ValueKind::ALL[kind], site, value);
            prop_assert_eq!(recorded.is_ok(), site < sites[kind].into());
        }
        let mut buffer = vec![0xaa; recorder.serialized_size() + 1];
        prop_assert_eq!(recorder.serialize_into(&mut buffer).unwrap(), recorder.serialized_size());
        prop_assert_eq!(buffer, [recorder.to_bytes(), vec![0xaa]].concat());
        let decoded = ValueRecorder::from_bytes(&recorder.to_bytes()).unwrap();
        prop_assert_eq!(decoded.with_limit(limit), recorder);
    }
}

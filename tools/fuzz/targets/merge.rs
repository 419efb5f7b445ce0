//! The fast merge against the plain model, on files that the fuzzer's bytes describe.
#![no_main]

use libfuzzer_sys::arbitrary::{Result, Unstructured};
use profdb::{Input, Kind, Merger, name_hash};
use profdb_fuzz::model::{self, Plain};
use profdb_fuzz::raw::Raw;

const NAMES: [&str; 3] = ["f", "g", "h"];

fn count(bytes: &mut Unstructured<'_>) -> Result<u64> {
    Ok(*bytes.choose(&[0, 0, 1, 2, 7, 1 << 56])?)
}

fn binary(bytes: &mut Unstructured<'_>) -> Result<Raw> {
    let mut raw = Raw::new(&[]).kind(Kind::IR).version(*bytes.choose(&[4, 5, 6, 7, 8, 10, 11])?);
    (raw.big_endian, raw.compressed, raw.last_is_weak) = bytes.arbitrary()?;
    (raw.pointer_size, raw.filler) = (*bytes.choose(&[4, 8])?, bytes.int_in_range(0..=7)?);
    for name in NAMES {
        let [hash, counters, bitmap, calls, sizes, vtables] =
            bytes.arbitrary::<[u8; 6]>()?.map(|byte| usize::from(byte % 3));
        let sites = [calls, sizes, vtables].map(|count| vec![Vec::new(); count]);
        raw.records.push(Plain {
            sites,
            ..Plain::new(name, hash as u64, &vec![0; 1 + counters]).with_bitmap(&vec![0; bitmap])
        });
    }
    Ok(raw)
}

fn run(raw: &mut Raw, bytes: &mut Unstructured<'_>) -> Result<()> {
    raw.load_address += 0x1000 * u64::from(bytes.arbitrary::<u8>()?);
    let values = [0, name_hash(NAMES[0]), name_hash(NAMES[1])];
    for record in &mut raw.records {
        record
            .counters
            .iter_mut()
            .try_for_each(|counter| count(bytes).map(|count| *counter = count))?;
        bytes.fill_buffer(&mut record.bitmap)?;
        for site in record.sites.iter_mut().flatten() {
            *site = (0..bytes.int_in_range(0..=3)?)
                .map(|_| Ok((*bytes.choose(&values)?, count(bytes)?)))
                .collect::<Result<_>>()?;
        }
    }
    Ok(())
}

fn check(bytes: &mut Unstructured<'_>) -> Result<()> {
    let (mut merger, mut expected, mut raw) = (Merger::default(), Vec::new(), binary(bytes)?);
    while !bytes.is_empty() {
        if bytes.ratio(1, 4)? {
            raw = binary(bytes)?;
        }
        run(&mut raw, bytes)?;
        let (mut file, mut records) = (raw.bytes(), raw.expected());
        if bytes.arbitrary()? {
            file = profdb_fuzz::indexed(&file).unwrap();
            records = model::merge(records.into_iter().map(|record| (record, 1)));
        }
        let weight = *bytes.choose(&[1, 1, 3, 255, u64::MAX])?;
        merger.add(Input::bytes("run", file).weighted(weight.try_into().unwrap())).unwrap();
        expected.extend(records.into_iter().map(|record| (record, weight)));
    }
    let found = merger.finish().unwrap().records().map(|record| Plain::of(&record)).collect();
    assert_eq!(model::sorted(found), model::merge(expected));
    Ok(())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    _ = check(&mut Unstructured::new(bytes));
});

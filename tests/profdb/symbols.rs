//! The sorted hash-to-name table.

use profdb::{Profile, SymbolTable, SymbolTableBuilder, ValueKind, name_hash};

use crate::support::model::Plain;
use crate::support::raw::{Raw, names_chunk};

#[test]
fn each_name_is_found_once_and_a_miss_is_none() {
    for count in [0, 1, 2, 5000] {
        let names = Vec::from_iter((0..count).map(|number| format!("name{number}")));
        let table = SymbolTable::from_iter(names.iter().chain(&names));
        assert_eq!(table.len(), count);
        assert!(table.iter().map(|(md5, _)| md5).is_sorted());
        for name in &names {
            assert!(table.names(name_hash(name)).eq([name.as_bytes()]));
            assert_eq!(
                [table.name(name_hash(name) - 1), table.name(name_hash(name) + 1)],
                [None; 2]
            );
        }
        assert_eq!(
            [table.name(0), table.name(u64::MAX), SymbolTable::default().name(1)],
            [None; 3]
        );
    }
}

#[test]
fn a_names_section_answers_by_hash_and_by_address() {
    let section =
        [names_chunk(b"main\x01parse", false), vec![0; 3], names_chunk(b"packed\x01main", true)]
            .concat();
    let table = SymbolTable::from_section(&section, 0x1000).unwrap();
    assert_eq!((table.len(), table.name(name_hash("packed"))), (3, Some(&b"packed"[..])));
    assert_eq!(table.name_at(0x1007, 5), Some(&b"parse"[..]));
    assert_eq!(
        [
            table.name_at(0xfff, 1),
            table.name_at(0x1007, section.len()),
            table.name_at(u64::MAX, usize::MAX)
        ],
        [None; 3]
    );
    assert!(SymbolTable::from_section(&section[..section.len() - 1], 0).is_err());
}

#[test]
fn functions_are_found_at_their_address_and_vtables_within_theirs() {
    let mut builder = SymbolTableBuilder::default();
    builder
        .add_function(0x20, 2)
        .add_function(0x10, 1)
        .add_function(0x10, 3)
        .add_vtable(0x100..0x110, 4);
    let table = builder.build();
    assert_eq!(
        [0x10, 0x11, 0x20, 0].map(|address| table.function_at(address)),
        [Some(1), None, Some(2), None]
    );
    assert_eq!(
        [0xff, 0x100, 0x10f, 0x110].map(|address| table.vtable_at(address)),
        [None, Some(4), Some(4), None]
    );
}

#[test]
fn a_raw_profile_gives_its_names_and_addresses() {
    let raw = Raw::ir(&[
        Plain::new("f", 1, &[1]),
        Plain::new("g", 1, &[1]).with_sites(ValueKind::VTable, &[&[]]),
    ]);
    let table = Profile::from_bytes(raw.bytes()).unwrap().symbols().unwrap();
    assert_eq!(
        table.function_at(raw.load_address + 16).and_then(|md5| table.name(md5)),
        Some(&b"g"[..])
    );
    assert_eq!(table.vtable_at(raw.load_address + (2 << 28) + 15), Some(name_hash("f")));
}

//! Every text file that profdb reads, as editors and shells save it.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use crate::support::read_data;
use crate::support::shell::Shell;

fn variants(clean: &str) -> Vec<Vec<u8>> {
    let crlf = clean.replace('\n', "\r\n");
    let utf16 = |bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{crlf}").encode_utf16().flat_map(bytes).collect()
    };
    vec![
        format!("\u{feff}{clean}").into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        format!("\r\n{}", crlf.replace("\r\n", "\r\n  \r\n")).into(),
        clean.replace('\n', "  \n").into(),
        clean.replace('\n', "\r").into(),
        clean.trim_end().into(),
        crlf.into(),
    ]
}

#[test]
fn each_gives_the_result_of_the_clean_file() {
    let shell = Shell::with("cases/v10-ir-clang22");
    let sample = |path| String::from_utf8(read_data(path)).unwrap();
    shell.ok("cp b.profraw größe.profraw");
    for (clean, command) in [
        (sample("cases/temporal-clang22/expected.proftext"), "merge --text file"),
        (sample("cases/mcdc-clang22/expected.proftext"), "show --all-functions --text file"),
        (sample("contextual/edge.in.yaml"), "merge --text file"),
        ("a.profraw\n3,größe.profraw\n".into(), "merge --text -f file"),
        ("a.profraw\n3,größe.profraw\n".into(), "merge --text -f - < file"),
        ("--text\n'größe.profraw'\n".into(), "merge @file"),
        ("größe size\nmain start\n".into(), "merge --text a.profraw -r file"),
        ("0xdb956436e78dd5fa\n15822663052811949562\n".into(), "lookup a.profraw --md5-file file"),
    ] {
        let command = format!("profdb {command}");
        let expected = shell.write("file", &clean).ok(&command);
        assert!(expected.lines().count() > 5);
        for variant in variants(&clean) {
            assert_eq!(
                shell.write("file", &variant).ok(&command),
                expected,
                "{command} on {:?}",
                String::from_utf8_lossy(&variant)
            );
        }
    }
}

#[test]
fn paths_may_hold_spaces_commas_and_any_bytes() {
    let shell = Shell::with("cases/v10-ir-clang22");
    let name = b"a run, caf\xe9.profraw";
    shell.write(OsStr::from_bytes(name), shell.read("a.profraw"));
    shell
        .write("plain", name)
        .write("weighted", [b"1,", &name[..]].concat())
        .write("words", [b"\"", &name[..], b"\""].concat());
    for inputs in
        ["a\\ run*", "\"--weighted-input=1,$(cat plain)\"", "-f plain", "-f weighted", "@words"]
    {
        shell.ok(&format!(
            "profdb merge {inputs} \"-o=out $(cat plain)\"; profdb merge a.profraw | cmp - out*"
        ));
    }
}

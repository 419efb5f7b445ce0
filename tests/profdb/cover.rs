//! `profdb cover`, on the programs of `tests/data/cover`. `tools/reports` tests its pages in a
//! browser, and its files with the programs that read them.

use profdb::coverage::Mappings;
use profdb::coverage::project::{Project, Rules};
use profdb::which::Suite;
use profdb::{IndexedProfile, Source};
use serde_json::{Value, json};

use crate::support::shell::{Shell, assert_has};

const COVER: &str = "profdb cover runs bin/app";
/// Changes the lines 13 to 15 of main.cpp, of which only the first ran.
const DIFF: &str = "\
diff --git a/src/main.cpp b/src/main.cpp
--- a/src/main.cpp
+++ b/src/main.cpp
@@ -13,2 +13,4 @@
-  if (count > 100) {
+  if (count > 100 && member) {
+    n = 100;
+    n -= tag[0];
   }
";

fn shell() -> Shell {
    Shell::with("cover")
}

fn report(shell: &Shell, command: &str) -> Value {
    serde_json::from_str(&shell.ok(&format!("{command} --json -"))).unwrap()
}

fn file<'a>(report: &'a Value, path: &str) -> &'a Value {
    report["files"].as_array().unwrap().iter().find(|file| file["path"] == path).unwrap()
}

fn fraction(covered: u64, total: u64) -> Value {
    json!({"covered": covered, "total": total})
}

#[test]
fn the_table_has_the_missed_lines() {
    let expected = "\
File                 Lines  Missed   Cover  Branch  Missed lines
--------------------------------------------------------------------------------
src/generic.h           15       0  100.0%   75.0%
src/main.cpp            17       6   64.7%   37.5%  6-8, 14-16
src/util/parity.cpp      6       2   66.7%   50.0%  8-9
--------------------------------------------------------------------------------
TOTAL                   38       8   78.9%   50.0%
";
    let table = shell().ok(COVER);
    assert!(table.starts_with(expected), "{table}");
    assert_has(&table, &["Functions 83.3% (5/6)", "Excluded: 4 lines, 5 regions, 6 branches"]);
}

#[test]
fn long_and_odd_names_fit_the_table_and_stay_text() {
    let shell = shell();
    let folder = format!("{}/a|`<b>&\x1b", "目录".repeat(30));
    shell.ok(&format!("mkdir -p '{folder}' && mv src '{folder}'"));
    shell.write("map", format!("'--path-equivalence=src,{folder}/src'"));
    let table = shell.ok(&format!("{COVER} @map --markdown m --cobertura c --html h"));
    let width = |line: &str| line.chars().map(|c| if c.is_ascii() { 1 } else { 2 }).sum::<usize>();
    assert!(table.lines().all(|line| width(line) <= 80), "{table}");
    assert_has(&table, &["a|`<b>&\\x1b/src/main.cpp\n"]);
    assert_has(&shell.ok("cat m"), &["a\\|`<b>&\\x1b/src/main.cpp `` |"]);
    assert_has(&shell.ok("cat c"), &["a|`&lt;b&gt;&amp;␛/src/main.cpp\""]);
    assert_has(&shell.ok("cat h/index.html"), &["a%7C%60%3Cb%3E%26%1B/src/main.cpp.html\""]);
}

#[test]
fn instantiations_add_up_by_place() {
    let report = report(&shell(), COVER);
    let generic = file(&report, "src/generic.h");
    // Each instantiation of `rounded` takes one arm.
    assert!(generic["branches"].as_array().unwrap().contains(&json!([6, 7, 6, 16, 1, 1])));
    // Only `leave<false>` gets past its `if constexpr`.
    assert!(generic["lines"].as_array().unwrap().contains(&json!([17, 1])));
    assert_eq!(generic["totals"]["lines"], fraction(15, 15));
    // What is left is the unused arm of the macro on line 3.
    let regions = generic["regions"].as_array().unwrap();
    assert_eq!(Vec::from_iter(regions.iter().filter(|it| it[4] == 0)), [&json!([3, 29, 3, 30, 0])]);
}

#[test]
fn two_builds_of_a_function_add_up() {
    let report = report(&shell(), "profdb cover . --path-equivalence /build/shop,.");
    let parity = file(&report, "src/util/parity.cpp");
    // One build gets an odd number, and the other an even one and a loop.
    assert_eq!(parity["missed_lines"], json!([]));
    assert_eq!(parity["functions"][0]["count"], 2);
    assert!(parity["lines"].as_array().unwrap().contains(&json!([4, 1])));
}

#[test]
fn every_output_has_the_same_totals() {
    let shell = shell();
    let all = "--lcov l --cobertura c --markdown m --html h --exclude-line trap";
    let totals = &report(&shell, &format!("{COVER} {all}"))["totals"];
    assert_eq!((&totals["lines"], &totals["branches"]), (&fraction(29, 37), &fraction(6, 12)));
    let count = |pattern: &str| shell.ok(&format!("grep -cE '{pattern}' l")).trim().to_owned();
    assert_eq!([count("^DA:"), count("^DA:.*,[1-9]")], ["37", "29"]);
    assert_eq!([count("^BRDA:"), count("^BRDA:.*,[1-9][0-9]*$")], ["12", "6"]);
    assert_eq!(shell.ok("awk -F: '/^LF/ { sum += $2 } END { print sum }' l"), "37\n");
    assert_has(
        &shell.ok("cat c"),
        &["lines-covered=\"29\" lines-valid=\"37\" branches-covered=\"6\""],
    );
    assert_has(&shell.ok("cat m"), &["| Lines | 29 | 37 | 78.4% |", "Excluded: 5 lines"]);
    assert_has(&shell.ok("cat h/index.html"), &["<strong>78.4%</strong> <small>29/37</small>"]);
    let rows =
        "cat $(find h -name '*.h.html' -o -name '*.cpp.html') | grep -cE 'id=\"L[0-9]+\" class=\"";
    assert_eq!(shell.ok(&format!("{rows}(hit|part)\"'")), "29\n");
    assert_eq!(shell.ok(&format!("{rows}miss\"'")), "8\n");
}

#[test]
fn a_folder_is_sorted_by_content_and_a_stale_program_ignored() {
    let shell = shell();
    let expected = shell.ok(COVER);
    shell
        .ok("mkdir all && cp runs/* all/x.txt && cp bin/app all/y.profraw && cp other/app all/old");
    shell
        .write("all/numbers", "a\n1\nb\n")
        .write("all/empty", "")
        .write("all/junk", b"\x7fELF\x02\x01");
    assert_eq!(shell.ok("profdb cover all all/x.txt --path-equivalence /build/shop,."), expected);
    shell.ok("mkdir text && profdb merge --text runs -o text/t && profdb merge runs -o indexed");
    assert_eq!(shell.ok("profdb cover text bin"), expected);
    assert_eq!(shell.ok("profdb cover bin indexed"), expected);

    assert_has(&shell.fails("profdb cover runs src"), &["no program among the paths"]);
    assert_has(&shell.fails("profdb cover bin"), &["no profile among the paths"]);
    assert_has(&shell.fails("profdb cover other/app.profraw bin"), &["another build", "bin/app"]);
    assert_has(&shell.fails(&format!("{COVER} src/main.cpp")), &["src/main.cpp: this is neither"]);
}

#[test]
fn sources_elsewhere_are_found_and_can_be_mapped() {
    let shell = shell();
    let advice = "--path-equivalence /build/shop,.";
    assert_has(
        &shell.fails("profdb cover other"),
        &["no source is under", "/build/shop (3 files)", advice],
    );
    assert_has(&shell.ok(&format!("profdb cover other {advice}")), &["\nsrc/main.cpp "]);
    let below =
        shell.ok(&format!("ln -s src/util link && profdb cover other {advice} --root link"));
    assert!(below.contains("\nparity.cpp ") && !below.contains("main"), "{below}");
}

#[test]
fn exclusions_are_taken_out_and_counted() {
    let shell = shell();
    let report =
        report(&shell, &format!("{COVER} --exclude-function ::tests:: --exclude-function '^no$'"));
    assert_eq!(file(&report, "src/main.cpp")["missed_lines"], json!([[14, 16]]));
    assert_eq!(report["totals"]["functions"], fraction(5, 5));
    assert_eq!([&report["excluded"]["functions"], &report["excluded"]["lines"]], [1, 7]);

    for glob in ["util", "util/", "src/util", "./src/*/", "par*.cpp", "src/**/p*", "$PWD/src/util"]
    {
        let report = self::report(&shell, &format!("cd -P . && {COVER} --exclude \"{glob}\""));
        assert_eq!(report["excluded_files"], json!(["src/util/parity.cpp"]), "{glob}");
        assert_eq!(report["totals"]["lines"], fraction(26, 32));
    }
    assert_has(&shell.fails(&format!("{COVER} --exclude src")), &["--exclude leaves no source"]);
    assert_has(&shell.fails(&format!("{COVER} --exclude-line ''")), &["the pattern is empty"]);

    shell.ok("sed -i.old 's/_STOP/_END/' src/main.cpp");
    assert_has(
        &shell.fails(&format!("{COVER} --lcov l")),
        &["src/main.cpp: ", "no matching", "line 19"],
    );
    assert!(!shell.path("l").exists());
}

#[test]
fn a_threshold_sets_the_status_and_the_outputs_are_still_written() {
    let shell = shell();
    shell.ok(&format!("{COVER} --fail-under 78.9"));
    let outcome = shell.expect(2, &format!("{COVER} --fail-under 79 --lcov l --html h"));
    assert_has(&outcome.stderr, &["30 of 38 lines ran: 78.9%, which is under 79%"]);
    assert!(
        outcome.stdout.contains("TOTAL")
            && shell.path("l").exists()
            && shell.path("h/index.html").exists()
    );
}

#[test]
fn a_diff_narrows_the_table_and_the_threshold() {
    let shell = shell();
    let other = "--- /dev/null\n+++ b/src/new.cpp\n@@ -0,0 +1 @@\n+int f();\n";
    shell
        .write("d", [DIFF, other].concat().replace('\n', "\r\n"))
        .write("src/new.cpp", "int f();\n");
    let outcome = shell.expect(2, &format!("{COVER} --diff - --fail-under 34 --markdown m < d"));
    assert_has(
        &outcome.stdout,
        &["src/main.cpp        3       2  33.3%  14-15\n", "data: src/new.cpp"],
    );
    assert_has(&shell.ok("cat m"), &["Changed lines: 33.3% (1 of 3)"]);
    let report = report(&shell, &format!("{COVER} --diff d --fail-under 33"));
    assert_eq!(report["diff"]["files"][0]["missed"], json!([14, 15]));

    // Git's paths start above this root.
    let below = format!("{COVER} --diff d --path-equivalence src,src --root src");
    assert_has(&shell.ok(&below), &["\nmain.cpp        3       2"]);
    assert_has(
        &shell.ok(&format!("{COVER} --diff /dev/null --fail-under 100")),
        &["No changed line"],
    );
}

#[test]
fn a_diff_that_does_not_fit_is_an_error() {
    let shell = shell();
    for (diff, cause) in [
        (DIFF.replace("+13,4", "+14,4"), "src/main.cpp: the diff does not fit this source"),
        (DIFF.replace("main.cpp", "gone.cpp"), "src/gone.cpp: the diff does not fit"),
        (
            DIFF.to_owned() + &DIFF.replace("main.cpp", "gone.cpp"),
            "src/gone.cpp: the diff does not fit",
        ),
        ("src/main.cpp\n".to_owned(), "d: malformed diff"),
    ] {
        assert_has(&shell.write("d", diff).fails(&format!("{COVER} --diff d")), &[cause]);
    }
}

#[test]
fn a_diff_may_delete_a_source_without_naming_dev_null() {
    let deletion = "--- old/src/gone.cpp\t2026-01-01\n+++ new/src/gone.cpp\t1970-01-01\n@@ -1 +0,0 @@\n-int f();\n";
    let shell = shell();
    for (diff, expected) in
        [(deletion.to_owned(), "No changed line"), (DIFF.to_owned() + deletion, "14-15")]
    {
        assert_has(&shell.write("d", diff).ok(&format!("{COVER} --diff d")), &[expected]);
    }
}

#[test]
fn a_diff_of_the_workspace_is_not_taken_for_one_of_its_member() {
    let shell = shell();
    shell.write("d", "--- a/src/main.cpp\n+++ b/src/main.cpp\n@@ -1 +1 @@\n-old\n+new\n");
    shell.ok("mkdir member; mv bin runs src member");
    shell.write("src/main.cpp", "new\n");
    assert_has(&shell.ok(&format!("cd member; {COVER} --diff ../d")), &["No changed line"]);
    shell.expect(2, "cd member; profdb which runs --object bin/app --diff ../d");
}

#[test]
fn a_change_that_was_never_built_is_an_error() {
    let shell = shell();
    let change = "cp src/main.cpp old; (echo 'int f() { return 1; }'; cat old) > src/main.cpp
        touch -d 2000-01-01 bin/app; diff -u --label src/main.cpp --label src/main.cpp old src/main.cpp > d";
    shell.expect(1, change);
    assert_has(&shell.fails(&format!("{COVER} --diff d")), &["built before this change"]);
    shell.write("d", DIFF).ok(&format!("cp old src/main.cpp; {COVER} --diff d"));
}

#[test]
fn inputs_that_may_be_stale_are_named() {
    let shell = shell();
    assert_eq!(shell.warns("profdb cover runs bin"), "");
    assert_has(&shell.warns("profdb cover other/app.profraw bin/app"), &["build id of bin/app"]);
    assert_has(
        &shell.warns("cp other/app bin/old; profdb cover runs bin"),
        &["left out", "bin/old"],
    );
    assert_has(&shell.warns("cp runs/* bin/left; profdb cover runs bin"), &["count too: bin/left"]);
}

#[test]
fn a_merge_beside_its_runs_does_not_count_them_twice() {
    let shell = shell();
    let lcov = |paths: &str| shell.ok(&format!("profdb cover {paths} --lcov - 2> notes"));
    let once = lcov("runs bin");
    shell.ok("profdb merge runs -o all; profdb merge --sparse runs -o bin/sparse; cp all runs");
    assert_eq!(lcov("runs bin"), once);
    assert_eq!(
        shell.ok("grep note notes"),
        "note: left out, as a merge of the other profiles: runs/all and 1 more\n"
    );

    // One that is named is meant, and one with other counts has other runs.
    shell.ok(
        "rm runs/all bin/sparse; profdb merge all all -o twice; profdb merge all twice -o thrice",
    );
    assert_eq!(lcov("runs all bin"), lcov("twice bin"));
    shell.ok("mv twice runs");
    assert_eq!(lcov("runs bin"), lcov("thrice bin"));
}

#[test]
fn a_profile_with_the_same_total_is_not_taken_for_a_merge() {
    let shell = shell();
    let sum = shell.ok("profdb merge --text runs");
    let swapped = sum.replacen("\n1\n0\n", "\n0\n1\n", 1);
    assert_ne!(swapped, sum);
    shell.write("swapped", swapped);
    assert_eq!(shell.warns("profdb merge swapped -o runs/other; profdb cover runs bin/app"), "");
}

#[test]
fn a_pattern_that_starts_in_the_wrong_folder_is_named() {
    let warning = shell().warns(&format!("{COVER} --exclude 'util/**'"));
    assert_has(&warning, &["--exclude util/** matches no source"]);
    assert_eq!(shell().warns(&format!("{COVER} --exclude 'src/util/**' --exclude target")), "");
}

#[test]
fn a_java_class_in_a_folder_is_no_program() {
    let shell = shell();
    let expected = shell.ok("profdb cover runs bin");
    shell.write("bin/A.class", [&b"\xca\xfe\xba\xbe\0\0\0\x3d"[..], &[0; 2000]].concat());
    assert_eq!(shell.ok("profdb cover runs bin"), expected);
}

#[test]
fn an_absolute_exclusion_may_go_through_a_link() {
    let shell = shell();
    assert_eq!(
        shell.ok(&format!("ln -s . link; {COVER} --exclude $PWD/link/src/util")),
        shell.ok(&format!("{COVER} --exclude src/util"))
    );
}

#[test]
fn a_miss_of_the_threshold_is_not_rounded_up_to_it() {
    let excluded = format!("{COVER} --exclude generic.h --exclude main.cpp --fail-under 66.7");
    assert_has(&shell().expect(2, &excluded).stderr, &["66.6%, which is under 66.7%"]);
}

#[test]
fn the_tests_chosen_for_a_project_do_not_depend_on_its_profile() {
    let folder = crate::support::data("cover");
    let mappings = Mappings::open([folder.join("bin/app")]).unwrap();
    let runs = crate::support::entries(folder.join("runs"));
    let profile = IndexedProfile::from_any(Source::map(&runs[0]).unwrap()).unwrap();
    let rules = Rules::new(&folder).unwrap();
    let [without, with] = [None, Some(&profile)].map(|profile| {
        let project = Project::new(&mappings, profile, &rules).unwrap();
        Suite::new(&runs).minimal_for(&project).unwrap().tests
    });
    assert!(!with.is_empty() && with == without);
}

#[test]
fn a_lost_source_is_named_and_never_helps_to_pass() {
    for (damage, reason) in
        [("rm", "cannot be read"), ("echo >", "it has 1 lines, and had code on line 31")]
    {
        let shell = shell();
        shell.ok(&format!("{damage} src/main.cpp"));
        let outcome = shell.expect(2, &format!("{COVER} --fail-under 80 --lcov l"));
        assert_has(
            &outcome.stderr,
            &["warning: src/main.cpp: ", reason, "unusable sources as missed"],
        );
        assert_has(&outcome.stdout, &["Lines 90.5% (19/21)", "Not counted: src/main.cpp"]);
        assert!(!shell.ok("cat l").contains("main.cpp"));
    }
}

#[test]
fn no_output_replaces_an_input() {
    let shell = shell();
    shell.write("d", DIFF);
    for input in ["runs/app.profraw", "bin/app", "src/main.cpp", "d"] {
        let before = shell.read(input);
        shell.fails(&format!("{COVER} --diff d --json {input}"));
        assert_eq!(shell.read(input), before);
    }
}

#[test]
fn show_keeps_the_totals_folders_and_anchors_of_llvm() {
    let shell = shell();
    let show = "profdb-cov show other/app -instr-profile other/app.profraw -format=html -path-equivalence=/build/shop,.";
    shell.ok(&format!("{show} -o h -show-directory-coverage"));
    let page = shell.ok("cat h/coverage/build/shop/src/generic.h.html");
    assert_has(&page, &["<small>12/14</small>", "id=\"L17\"", "href=\"../../../../style.css\""]);
    assert_has(
        &shell.ok("cat h/index.html"),
        &["\"coverage/build/shop/src/util/parity.cpp.html\">util/parity.cpp<"],
    );
    assert!(shell.path("h/coverage/build/shop/src/index.html").exists());

    // The sum of `rounded` misses nothing, but the totals count one instantiation that does.
    let single = shell.ok(&format!("{show} -show-instantiations=false -name=rounded"));
    assert_has(
        &single,
        &[
            "<style>",
            "id=\"L5\" class=\"part\"",
            "The totals count the best one, which misses 1 line",
        ],
    );
    assert!(!single.contains("id=\"L17\"") && !single.contains("parity"));
}

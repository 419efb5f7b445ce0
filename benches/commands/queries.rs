//! The commands other than `merge`, on a small profile and a large one, and contextual profiles.

use profdb::{Kind, name_hash};

use crate::support::shell::Shell;
use crate::support::{Random, synthetic};
use crate::timing::{LLVM, alone, binary, measure, race, row, runs, runs_with};

pub fn run() {
    for functions in [2000, 500_000] {
        let raw = binary(functions);
        let key = name_hash(&raw.records[1234].name);
        let shell = runs(raw, 2);
        shell.ok("profdb merge in/0.profraw -o a; profdb merge in/1.profraw -o b");
        let theirs =
            measure(&shell, "", &format!("{LLVM} show --function=function1234N --counts a"));
        row(
            &format!("{functions} functions: lookup --md5"),
            measure(&shell, "", &format!("profdb lookup a --md5 {key}")),
            Some(theirs),
        );
        let theirs = measure(&shell, "", &format!("{LLVM} show --topn=20 a"));
        row("  lookup --top", measure(&shell, "", "profdb lookup a --top 20"), Some(theirs));
        race(&shell, "  show a raw", "show --all-functions --counts in/0.profraw");
        race(&shell, "  overlap of raws", "overlap in/0.profraw in/1.profraw");
        alone(&shell, "  verify", "verify a");
        alone(&shell, "  diff", "diff a b");
        alone(&shell, "  subtract", "subtract a b -o $OUT");
        alone(&shell, "  to LPRF", "merge --lprf a -o $OUT");
    }

    for functions in [1000, 20_000] {
        // Runs share a core, and differ in which stretches of the rest they reach.
        let shell =
            runs_with(binary(functions).kind(Kind::IR | Kind::TEMPORAL), 100, |raw, random| {
                let phases = Vec::from_iter((0..functions / 25).map(|phase| {
                    (phase % 5 == 0 || random.below(3) == 0).then(|| phase + random.below(40))
                }));
                raw.timestamps = (0..functions)
                    .map(|index| {
                        phases[index / 25].map_or(0, |start| (start * 25 + index % 25 + 1) as u64)
                    })
                    .collect();
            });
        shell.ok("profdb merge in -o traces");
        race(
            &shell,
            &format!("order, 100 traces over {functions} functions"),
            "order traces -o $OUT",
        );
    }
}

pub fn contextual() {
    for nodes in [1000, 1_000_000] {
        let shell = Shell::new();
        shell.write("flow.yaml", synthetic::context_tree(nodes, &mut Random(1)));
        shell.ok("profdb merge flow.yaml -o tree; profdb merge --text tree -o tree.yaml
             mkdir 10 100
             for n in 10 100; do for copy in $(seq $n); do ln tree $n/$copy; done; done");
        for (label, ours, theirs) in [
            (
                "to YAML",
                "show --show-format=yaml tree -o $OUT",
                "toYAML --input=tree --output=$OUT",
            ),
            (
                "to YAML, discarded",
                "show --show-format=yaml tree",
                "toYAML --input=tree --output=-",
            ),
            ("from YAML", "merge tree.yaml -o $OUT", "fromYAML --input=tree.yaml --output=$OUT"),
        ] {
            let theirs = measure(&shell, "", &format!("llvm-ctxprof-util-22 {theirs}"));
            row(
                &format!("{nodes} nodes: {label}"),
                measure(&shell, "", &format!("profdb {ours}")),
                Some(theirs),
            );
        }
        alone(&shell, "  flatten", "show --flatten tree");
        alone(&shell, "  merge 10", "merge 10 -o $OUT");
        alone(&shell, "  merge 100", "merge 100 -o $OUT");
    }
}

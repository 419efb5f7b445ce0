//! Contextual profiles from a real runtime, and for LLVM's readers.

use crate::support::shell::{Shell, assert_has};

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_reads_what_we_write() {
    let shell = Shell::with("contextual");
    for inputs in
        ["run[123].ctxprofdata", "edge.in.yaml", "wide.ctxprofdata", "v1-llvm19.ctxprofdata"]
    {
        shell.ok(&format!(
            "profdb merge {inputs} -o out
             llvm-ctxprof-util-22 toYAML --input=out --output=- | cmp - <(profdb merge --text out)
             opt-22 -disable-output -passes='print<ctx-prof-analysis>' -use-ctx-profile=out \
               -ctx-profile-printer-level=everything 2>&1 |
               sed '1,/^Flat Profile:/d' | cmp - <(profdb show --flatten=llvm out)"
        ));
    }
}

#[test]
#[ignore = "needs Clang 22 and LLVM's headers"]
fn two_runs_merge_into_the_profile_of_one_that_did_both() {
    let shell = Shell::with("contextual");
    // The program's `main`, made to take any number of workloads.
    let main = "int main(int argc, char **argv) {
        collect_begin();
        for (char **load = argv + 2; *load; load += 3) {
          for (int i = 0; i < atoi(load[0]); i++) sink += serve(i, atoi(load[1]));
          if (atoi(load[2])) sink += batch(atoi(load[2]));
          sink += outside(atoi(load[0]));
        }
        return collect_end(argv[1]);
      }";
    shell.write("main", main).ok("sed '/^int main/,$d' prog.c | cat - main > app.c
         clang-22 -O1 -c app.c -mllvm -profile-context-root=serve -mllvm -profile-context-root=batch
         clang++-22 dump.cpp app.o $(llvm-config-22 --cxxflags) \
           $(clang-22 -print-file-name=libclang_rt.ctx_profile-x86_64.a) \
           $(llvm-config-22 --ldflags --libs) -o app
         ./app one 10 2 0; ./app two 7 3 5; ./app both 10 2 0 7 3 5
         llvm-ctxprof-util-22 toYAML --input=both --output=expected
         profdb merge --text one two | cmp - expected");
    assert_has(
        &shell.ok("profdb lookup both --names app fib"),
        &["serve -[", "]-> op_fib -[0]-> fib\n"],
    );
}

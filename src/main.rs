//! The `profdb` command.

// `println!` panics on a closed pipe.
#![deny(clippy::print_stdout, clippy::print_stderr)]

mod cli;

// As `-static-libgcc` does. Loading that library for its unwinder takes a thirtieth of a small job.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code, reason = "it declares nothing")]
#[link(name = "gcc_eh", kind = "static", modifiers = "-bundle")]
unsafe extern "C" {}

fn main() -> std::process::ExitCode {
    cli::main()
}

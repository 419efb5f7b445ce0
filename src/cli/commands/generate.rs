//! `profdb generate`: the man page and shell completions.

use std::io::{self, Write};
use std::process::ExitCode;

use clap::CommandFactory;
use clap_complete::{Generator, Shell};
use clap_mangen::Man;

use crate::cli::args::{Cli, GenerateArgs};
use crate::cli::{Result, files};

pub fn run(args: &GenerateArgs) -> Result<ExitCode> {
    let mut definition = Cli::command();
    definition.build();
    files::print(|out| match args.what.parse::<Shell>() {
        Ok(shell) => Ok(shell.try_generate(&definition, out)?),
        Err(_) => Ok(write_man_page(&definition, out)?),
    })?;
    Ok(ExitCode::SUCCESS)
}

/// One page, with a section for each command.
fn write_man_page(definition: &clap::Command, out: &mut dyn Write) -> io::Result<()> {
    let page = Man::new(definition.clone()).source(concat!("profdb ", env!("CARGO_PKG_VERSION")));
    page.render_title(out)?;
    page.render_name_section(out)?;
    page.render_synopsis_section(out)?;
    page.render_extra_section(out)?;
    for command in definition.get_subcommands().filter(|command| command.get_name() != "help") {
        write_man_section(command, out)?;
    }
    Ok(())
}

/// The sections of a command's own page become subsections.
fn write_man_section(command: &clap::Command, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, ".SH \"PROFDB {}\"", command.get_name().to_uppercase())?;
    writeln!(out, "{}", command.get_about().unwrap_or_default())?;

    let page = Man::new(command.clone());
    let mut text = Vec::new();
    page.render_synopsis_section(&mut text)?;
    page.render_options_section(&mut text)?;
    writeln!(out, "{}", String::from_utf8_lossy(&text).replace("\n.SH ", "\n.SS "))
}

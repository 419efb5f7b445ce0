//! `profdb generate`: the man page and shell completions.

use std::io::{self, Write};
use std::process::ExitCode;

use clap::CommandFactory;
use clap_complete::{Generator, Shell};
use clap_mangen::Man;

use crate::cli::Result;
use crate::cli::args::{Cli, GenerateArgs};
use crate::cli::files::{self, Stakes};

pub fn run(args: &GenerateArgs) -> Result<ExitCode> {
    let mut definition = Cli::command();
    definition.build();
    files::write("-".as_ref(), Stakes::Ordinary, |out| match args.what.parse::<Shell>() {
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
        let heading = format!(
            ".SH \"PROFDB {}\"\n{}",
            command.get_name().to_uppercase(),
            command.get_about().unwrap_or_default()
        );
        let (page, mut text) = (Man::new(command.clone()), Vec::new());
        page.render_synopsis_section(&mut text)?;
        page.render_options_section(&mut text)?;
        writeln!(out, "{heading}\n{}", String::from_utf8_lossy(&text).replace("\n.SH ", "\n.SS "))?;
    }
    Ok(())
}

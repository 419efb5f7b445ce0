//! Rewriting LLVM's spellings of options into clap's.
//!
//! LLVM takes one dash or two before any option. Left alone, clap would read `-output=x` as
//! `-o utput=x`. What each word means is taken from clap's own definitions.

use std::ffi::OsString;

use bstr::ByteSlice;
use clap::{Arg, ArgAction, Command};
use profdb::Printable;

use super::args::CHOICE;
use super::{Failure, Result, failure, fallback};

/// The words with every option as `--long` or `--long=value`.
pub fn rewrite(definition: &mut Command, words: Vec<OsString>) -> Result<Vec<OsString>> {
    definition.build();
    let mut words = words.into_iter();
    let mut rewritten = Vec::from_iter(words.next());
    let mut command = &*definition;

    while let Some(word) = words.next() {
        let bytes = word.as_encoded_bytes();
        if bytes == b"--" {
            rewritten.push(word);
            rewritten.extend(&mut words);
        } else if let Some(option) =
            bytes.strip_prefix(b"--").or(bytes.strip_prefix(b"-")).filter(|rest| !rest.is_empty())
        {
            let (name, value) = option
                .split_once_str("=")
                .map_or((option, None), |(name, value)| (name, Some(value)));
            let arg = find(command, &name.to_str_lossy())?;
            push_option(&mut rewritten, command, arg, value, &mut words)?;
        } else {
            command = command.find_subcommand(&word).unwrap_or(command);
            rewritten.push(word);
        }
    }
    Ok(rewritten)
}

fn find<'c>(command: &'c Command, name: &str) -> Result<&'c Arg> {
    let is_called = |arg: &&Arg| {
        let mut longs = arg.get_long().into_iter().chain(arg.get_all_aliases().unwrap_or_default());
        longs.any(|long| long == name)
            || arg.get_short().is_some_and(|short| name.chars().eq([short]))
    };
    command.get_arguments().find(is_called).ok_or_else(|| {
        if fallback::is_foreign_option(name) {
            return Failure::Foreign(name.to_owned());
        }
        let name = Printable(name.as_bytes());
        let subcommand = command.get_bin_name().unwrap_or("profdb");
        failure!(
            "Unknown command line argument '-{name}'. A value follows '=' or a space. \
             Try: '{subcommand} --help'"
        )
    })
}

fn push_option(
    rewritten: &mut Vec<OsString>,
    command: &Command,
    arg: &Arg,
    value: Option<&[u8]>,
    rest: &mut impl Iterator<Item = OsString>,
) -> Result<()> {
    let mut word = OsString::from(format!("--{}", arg.get_long().unwrap_or_default()));
    let is_choice = || {
        command
            .get_groups()
            .any(|group| group.get_id() == CHOICE && group.get_args().any(|id| id == arg.get_id()))
    };
    let value = match value {
        Some(value) if matches!(arg.get_action(), ArgAction::SetTrue) && !is_choice() => {
            if !is_true(value).ok_or_else(|| {
                failure!("'{}' is invalid value for {arg}; try 0 or 1", Printable(value))
            })? {
                rewritten.retain(|earlier| *earlier != word);
                return Ok(());
            }
            None
        }
        Some(value) => Some(value.to_os_str_lossy().into_owned()),
        None if arg.get_action().takes_values() && !arg.is_require_equals_set() => rest.next(),
        None => None,
    };
    if let Some(value) = value {
        word.extend(["=".into(), value]);
    }
    rewritten.push(word);
    Ok(())
}

fn is_true(value: &[u8]) -> Option<bool> {
    match value {
        b"" | b"true" | b"True" | b"TRUE" | b"1" => Some(true),
        b"false" | b"False" | b"FALSE" | b"0" => Some(false),
        _ => None,
    }
}

//! The inputs that a command line names, directly and through a list.

use std::io::Write;
use std::num::NonZeroU64;
use std::path::Path;

use bstr::ByteSlice;
use profdb::{Input, Printable, Report, Warning};

use crate::cli::args::MergeArgs;
use crate::cli::{Result, failure, files};

const NO_INPUTS: &str = "no input files specified";

pub struct Inputs<'a> {
    args: &'a MergeArgs,
    weighted: Vec<(NonZeroU64, &'a [u8])>,
    /// The text of the list, which takes less memory than its entries would.
    list: Vec<u8>,
    stdin: Option<Input<'static>>,
}

impl<'a> Inputs<'a> {
    pub fn new(args: &'a MergeArgs) -> Result<Self> {
        let weighted = args.weighted_input.iter().map(|word| {
            let word = word.as_encoded_bytes();
            split_weight(word).ok_or_else(|| failure!("{}", bad_weight(word)))
        });
        let mut inputs = Self {
            args,
            weighted: weighted.collect::<Result<_>>()?,
            list: Vec::new(),
            stdin: None,
        };
        if let Some(path) = &args.input_files {
            inputs.list = files::read_text(path)?;
            if let Some((number, line)) =
                files::content_lines(&inputs.list).find(|(_, line)| parse_line(line).is_none())
            {
                return Err(failure!("{} ({}:{number})", bad_weight(line), Printable::path(path)));
            }
        }

        let (any, uses_stdin) = inputs
            .entries()
            .fold((false, false), |(_, stdin), (_, path)| (true, stdin || path == b"-"));
        match &args.input_files {
            _ if any => {}
            Some(list) => {
                return Err(failure!("{NO_INPUTS}: the list {} is empty", Printable::path(list)));
            }
            None => return Err(failure!("{NO_INPUTS}. See profdb merge --help")),
        }
        inputs.stdin = uses_stdin.then(|| files::input("-".as_ref())).transpose()?;
        Ok(inputs)
    }

    /// In LLVM's order: the plain ones, the weighted ones, and those of the list.
    pub fn iter(&self) -> impl Iterator<Item = Input<'static>> {
        self.entries().map(|(weight, path)| match &self.stdin {
            Some(stdin) if path == b"-" => stdin.clone().weighted(weight),
            _ => Input::from(path.to_path_lossy()).weighted(weight),
        })
    }

    pub fn count_files(&self) -> usize {
        self.iter().flat_map(Input::files).map(Iterator::count).sum()
    }

    pub fn dump(&self, out: &mut dyn Write) -> Result<()> {
        for input in self.iter() {
            for file in input.files()? {
                let file = file?;
                write!(out, "{},", file.weight())?;
                out.write_all(&[file.name().as_os_str().as_encoded_bytes(), b"\n"].concat())?;
            }
        }
        Ok(())
    }

    /// Fails if the inputs were all directories with nothing in them.
    pub fn check_some_were_found(&self, report: &Report) -> Result<()> {
        if report.merged_inputs + report.empty_inputs > 0 || !report.skipped.is_empty() {
            return Ok(());
        }
        let reasons = Vec::from_iter(report.warnings.iter().map(Warning::to_string));
        Err(failure!("{NO_INPUTS}: {}", reasons.join("; ")))
    }

    fn entries(&self) -> impl Iterator<Item = (NonZeroU64, &[u8])> {
        let plain = self
            .args
            .inputs
            .iter()
            .map(|path| (NonZeroU64::MIN, path.as_os_str().as_encoded_bytes()));
        let listed = files::content_lines(&self.list).filter_map(|(_, line)| parse_line(line));
        plain.chain(self.weighted.iter().copied()).chain(listed)
    }
}

fn split_weight(entry: &[u8]) -> Option<(NonZeroU64, &[u8])> {
    let (weight, path) = entry.split_once_str(",")?;
    let digits = weight.to_str().ok().filter(|digits| !digits.starts_with('+'))?;
    Some((digits.parse().ok()?, path))
}

/// A comma follows a weight, unless there is none and the whole line names a file.
fn parse_line(line: &[u8]) -> Option<(NonZeroU64, &[u8])> {
    let is_plain = || !line.contains(&b',') || Path::exists(&line.to_path_lossy());
    split_weight(line).or_else(|| is_plain().then_some((NonZeroU64::MIN, line)))
}

fn bad_weight(entry: &[u8]) -> String {
    format!(
        "input weight must be a positive integer: found '{}', expected WEIGHT,PATH",
        Printable(entry)
    )
}

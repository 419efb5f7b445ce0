//! `profdb lookup`.

mod contexts;
mod keys;
mod ranking;
mod records;

use std::io::Write;
use std::process::ExitCode;

use clap::ArgMatches;
use profdb::{ContextualProfile, IndexedProfile, Profile, Source};
use regex::bytes::Regex;

use self::contexts::Contexts;
use self::keys::Key;
use self::ranking::Ranking;
use self::records::Records;
use crate::cli::args::LookupArgs;
use crate::cli::{Result, answer, console, files, names};

/// What either kind of profile can be asked.
trait Database {
    /// Prints what the key names, and returns whether there is any such thing.
    fn print(&self, key: &Key, out: &mut dyn Write) -> Result<bool>;

    /// A name that the user may have meant by one that is missing.
    fn suggest(&self, missing: &[u8]) -> Option<&[u8]>;

    /// The functions whose names `filter` accepts, and the total of all.
    fn rank(&self, filter: &Filter<'_>, most: usize) -> Result<Ranking<'_>>;
}

/// `--prefix` and `--regex`, which must both match.
struct Filter<'a> {
    args: &'a LookupArgs,
    regex: Option<Regex>,
}

/// Looking for a suggestion reads the whole profile.
const MOST_SUGGESTIONS: usize = 5;

pub fn run(args: &LookupArgs, matches: &ArgMatches) -> Result<ExitCode> {
    let keys = keys::from_arguments(args, matches)?;
    let filter = Filter { args, regex: args.regex.as_deref().map(names::regex).transpose()? };
    let ask = |database: &dyn Database, source: &Source<'_>| {
        files::report_on(&[source], "-".as_ref(), |out| answer_all(database, &keys, &filter, out))
            .map(answer)
    };

    let source = files::source(&args.profile)?;
    if source.format()?.is_contextual() {
        let profile = ContextualProfile::from_source(&source)?;
        ask(&Contexts::new(&profile, args)?, &source)
    } else {
        let profile = Profile::from(IndexedProfile::from_any(source)?);
        ask(&Records::new(&profile, args), profile.source())
    }
}

/// Returns whether every question had an answer.
fn answer_all(
    database: &dyn Database,
    keys: &[Key],
    filter: &Filter<'_>,
    out: &mut dyn Write,
) -> Result<bool> {
    let (args, mut misses) = (filter.args, 0);
    let mut ask = |key: &Key, out: &mut dyn Write| {
        if !database.print(key, out)? {
            misses += 1;
            out.flush()?;
            match key
                .name()
                .filter(|_| misses <= MOST_SUGGESTIONS)
                .and_then(|name| database.suggest(name))
            {
                Some(local) => console::line(format_args!(
                    "not found: {key}; there is a local function '{}'",
                    names::readable(local, false)
                )),
                None => console::line(format_args!("not found: {key}")),
            }
        }
        Ok(())
    };
    keys.iter().try_for_each(|key| ask(key, out))?;
    if let Some(path) = &args.md5_file {
        keys::for_each_in_file(path, out, &mut ask)?;
    }
    if args.top.is_none() && !filter.is_given() {
        return Ok(misses == 0);
    }

    let mut ranking = database.rank(filter, args.top.unwrap_or(usize::MAX))?;
    if ranking.functions.is_empty() && filter.is_given() && args.top != Some(0) {
        console::line("not found: no function's name matches");
        return Ok(false);
    }
    if args.top.is_some() && !args.json {
        ranking.print(args.demangle, out)?;
    } else {
        if args.top.is_none() {
            ranking.functions.sort_unstable_by_key(|function| function.name);
        }
        ranking.functions.iter().try_for_each(|function| ask(&function.key(), out))?;
    }
    Ok(misses == 0)
}

impl Filter<'_> {
    fn is_given(&self) -> bool {
        self.args.prefix.is_some() || self.regex.is_some()
    }

    fn accepts(&self, name: &[u8]) -> bool {
        let name =
            if self.args.demangle && self.is_given() { names::demangle(name) } else { name.into() };
        self.args.prefix.as_ref().is_none_or(|prefix| name.starts_with(prefix.as_encoded_bytes()))
            && self.regex.as_ref().is_none_or(|regex| regex.is_match(&name))
    }
}

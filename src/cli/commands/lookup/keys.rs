//! What a lookup asks for: names and hashes, from the command line or a file.

use std::fmt;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;

use bstr::ByteSlice;
use clap::ArgMatches;
use profdb::{Printable, limits, name_hash};

use crate::cli::args::LookupArgs;
use crate::cli::{Result, failure, files};

#[derive(Debug, Clone)]
pub enum Key {
    Name(Vec<u8>),
    Md5(u64),
}

impl Key {
    pub fn name(&self) -> Option<&[u8]> {
        match self {
            Self::Name(name) => Some(name),
            Self::Md5(_) => None,
        }
    }

    pub fn md5(&self) -> u64 {
        match self {
            Self::Name(name) => name_hash(name),
            Self::Md5(md5) => *md5,
        }
    }

    /// Takes a whole line of `md5sum`'s output, too.
    fn parse_md5(text: &[u8]) -> Result<Self, String> {
        let parse = || {
            let mut words = text.to_str().ok()?.split_ascii_whitespace();
            let word = words.next().filter(|word| !word.contains('+'))?;
            match word.strip_prefix("0x").or(word.strip_prefix("0X")) {
                // The key is the digest's first eight bytes, read as a little-endian number.
                None if word.len() == 32 => {
                    u128::from_str_radix(word, 16).ok().map(|digest| digest.swap_bytes() as u64)
                }
                _ if words.next().is_some() => None,
                Some(digits) => u64::from_str_radix(digits, 16).ok(),
                None => word.parse().ok(),
            }
        };
        let found = Printable(&text[..text.len().min(80)]);
        let wanted = "a 64-bit number in decimal or with 0x, or 32 hex digits";
        parse().map(Self::Md5).ok_or_else(|| format!("MD5 key: found '{found}', expected {wanted}"))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => write!(f, "'{}'", Printable(name)),
            Self::Md5(md5) => write!(f, "MD5 {md5:#018x} ({md5})"),
        }
    }
}

/// The names and `--md5` keys, in the order in which they were typed.
pub fn from_arguments(args: &LookupArgs, matches: &ArgMatches) -> Result<Vec<Key>> {
    let places = |id| matches.indices_of(id).into_iter().flatten();
    let names = args.functions.iter().map(|name| Ok(Key::Name(name.as_encoded_bytes().to_vec())));
    let hashes = args
        .md5
        .iter()
        .map(|key| Key::parse_md5(key.as_encoded_bytes()).map_err(|fault| failure!("{fault}")));
    let mut keys = Vec::from_iter(places("name").zip(names).chain(places("md5").zip(hashes)));
    keys.sort_by_key(|&(place, _)| place);
    keys.into_iter().map(|(_, key)| key).collect()
}

/// Asks for each key as it arrives. The answers are sent on before any wait for more keys.
pub fn for_each_in_file(
    path: &Path,
    out: &mut dyn Write,
    mut ask: impl FnMut(&Key, &mut dyn Write) -> Result<()>,
) -> Result<()> {
    let (mut reader, mut line) =
        (BufReader::new(profdb::decode_text(files::reader(path)?)), Vec::new());
    for number in 1_u64.. {
        if !reader.buffer().contains(&b'\n') {
            out.flush()?;
        }
        line.clear();
        if reader
            .by_ref()
            .take(limits::LINE_BYTES)
            .read_until(b'\n', &mut line)
            .map_err(|error| files::in_file(error, path))?
            == 0
        {
            break;
        }
        for text in files::entries_of(&line) {
            ask(
                &Key::parse_md5(text)
                    .map_err(|fault| failure!("{}:{number}: {fault}", Printable::path(path)))?,
                out,
            )?;
        }
    }
    Ok(())
}

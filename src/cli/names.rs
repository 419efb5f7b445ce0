//! Function names: demangling them, matching them, and finding them for hashes.

use std::borrow::Cow;
use std::io::{self, IsTerminal, Write};
use std::path::Path;

use bstr::ByteSlice;
use profdb::{Printable, Profile, SymbolTable};
use regex::bytes::{Regex, RegexBuilder};

use super::{Result, failure, files};

pub type Respell = fn(&[u8]) -> Cow<'_, [u8]>;

/// A name as its source spells it. The file that starts a local function's name stays.
pub fn demangle(name: &[u8]) -> Cow<'_, [u8]> {
    let (file, symbol) =
        name.split_at(name.rfind_byteset(";:").map_or(0, |separator| separator + 1));
    let rust = || Some(format!("{:#}", rustc_demangle::try_demangle(symbol.to_str().ok()?).ok()?));
    // Without the prefix, a C function called `i` would pass for the type `int`.
    let cpp = || {
        cpp_demangle::Symbol::new(symbol.starts_with(b"_Z").then_some(symbol)?)
            .ok()?
            .demangle()
            .ok()
    };
    rust().or_else(cpp).map_or(name.into(), |readable| [file, readable.as_bytes()].concat().into())
}

/// Whether `name` is that of a local function with this symbol.
pub fn is_local(name: &[u8], symbol: &[u8]) -> bool {
    matches!(name.strip_suffix(symbol), Some([.., b';' | b':']))
}

/// How to spell names in a report for people. It is safe on a terminal.
pub fn readable(name: &[u8], should_demangle: bool) -> String {
    Printable(&if should_demangle { demangle(name) } else { name.into() }).to_string()
}

/// How to spell names in a report that has LLVM's bytes, unless it goes to a terminal.
pub fn respelling(output: &Path, should_demangle: bool) -> Option<Respell> {
    match (is_terminal(output), should_demangle) {
        (true, true) => Some(|name| readable(name, true).into_bytes().into()),
        (true, false) => Some(|name| readable(name, false).into_bytes().into()),
        (false, true) => Some(demangle),
        (false, false) => None,
    }
}

/// Runs `print`, which writes names as they are, and escapes them if the output is a terminal.
pub fn guarded(
    output: &Path,
    out: &mut dyn Write,
    print: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    if !is_terminal(output) {
        return print(out);
    }
    let mut text = Vec::new();
    print(&mut text)?;
    Ok(text.lines().try_for_each(|line| writeln!(out, "{}", Printable(line)))?)
}

pub fn is_terminal(output: &Path) -> bool {
    files::is_standard(output) && io::stdout().is_terminal()
}

/// Matches bytes, as names are. Like LLVM, takes a pattern that starts with `?` literally, for the
/// sake of Microsoft's mangled names.
pub fn regex(pattern: &str) -> Result<Regex> {
    let source = if pattern.starts_with('?') { regex::escape(pattern) } else { pattern.to_owned() };
    RegexBuilder::new(&source).unicode(false).build().map_err(|error| failure!("{error}"))
}

/// The names for the GUIDs of a contextual profile.
pub struct GuidNames {
    table: SymbolTable,
    should_demangle: bool,
}

impl GuidNames {
    /// Takes them from a profile or an executable.
    pub fn load(path: Option<&Path>, should_demangle: bool) -> Result<Self> {
        let table = match path
            .map(|path| Ok::<_, super::Failure>((path, files::source(path)?)))
            .transpose()?
        {
            None => SymbolTable::default(),
            Some((_, source)) if source.format().is_ok() => Profile::new(source)?.symbols()?,
            Some((path, _)) => profdb::executable_symbols(path)?,
        };
        Ok(Self { table, should_demangle })
    }

    pub fn name(&self, guid: u64) -> Option<&[u8]> {
        self.table.name(guid)
    }

    /// The name for people, or else the number.
    pub fn label(&self, guid: u64) -> String {
        self.name(guid)
            .map_or_else(|| guid.to_string(), |name| readable(name, self.should_demangle))
    }
}

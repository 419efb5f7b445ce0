//! Selecting functions by their names.

use regex::bytes::Regex;

use crate::cli::args::LookupArgs;
use crate::cli::{Result, names};

/// `--prefix` and `--regex`, which must both match.
pub struct Filter<'a> {
    prefix: Option<&'a [u8]>,
    regex: Option<Regex>,
    should_demangle: bool,
}

impl<'a> Filter<'a> {
    pub fn new(args: &'a LookupArgs) -> Result<Self> {
        Ok(Self {
            prefix: args.prefix.as_ref().map(|prefix| prefix.as_encoded_bytes()),
            regex: args.regex.as_deref().map(names::regex).transpose()?,
            should_demangle: args.demangle,
        })
    }

    pub fn is_given(&self) -> bool {
        self.prefix.is_some() || self.regex.is_some()
    }

    pub fn accepts(&self, name: &[u8]) -> bool {
        if !self.is_given() {
            return true;
        }
        if !self.should_demangle {
            return self.matches(name);
        }
        // rustc puts the name of a codegen unit before a private function, which no one would type.
        let demangled = names::demangle(name);
        let (file, _) = names::split_local(name);
        self.matches(&demangled)
            || (!file.is_empty() && *demangled != *name && self.matches(&demangled[file.len()..]))
    }

    fn matches(&self, name: &[u8]) -> bool {
        self.prefix.is_none_or(|prefix| name.starts_with(prefix))
            && self.regex.as_ref().is_none_or(|regex| regex.is_match(name))
    }
}

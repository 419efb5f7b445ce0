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
        let name = if self.should_demangle { names::demangle(name) } else { name.into() };
        self.prefix.is_none_or(|prefix| name.starts_with(prefix))
            && self.regex.as_ref().is_none_or(|regex| regex.is_match(&name))
    }
}

//! Lookups in a profile of function records.

use std::io::Write;

use profdb::{Hex, IndexedProfile, Kind, Profile, Record, ValueKind};
use rayon::prelude::*;

use super::ranking::{Ranked, Ranking};
use super::{Database, Filter, Key};
use crate::cli::args::LookupArgs;
use crate::cli::json::{self, RecordObject};
use crate::cli::{Result, names};

/// Up to this size, reading a whole profile takes no time that a person would notice.
const CHEAP_SCAN_BYTES: usize = 64 << 20;

pub struct Records<'a> {
    /// For the names of call targets.
    profile: &'a Profile<'a>,
    indexed: &'a IndexedProfile<'a>,
    args: &'a LookupArgs,
}

impl<'a> Records<'a> {
    pub fn new(profile: &'a Profile<'a>, args: &'a LookupArgs) -> Self {
        Self {
            profile,
            indexed: profile.as_indexed().expect("it was made from an indexed profile"),
            args,
        }
    }

    fn print_record(&self, record: &Record<'a>, out: &mut dyn Write) -> Result<()> {
        if self.args.json {
            return json::write_line(
                out,
                &RecordObject::new(record, self.profile, self.args.demangle)?,
            );
        }
        let (kind, counters) = (self.profile.kind(), record.counters());
        writeln!(out, "{}", names::readable(record.name(), self.args.demangle))?;
        writeln!(
            out,
            "  md5          {:#018x}\n  hash         {:#018x}",
            record.md5(),
            record.hash()
        )?;
        let first = counters.get(0).unwrap_or(0);
        match record.pseudo() {
            Some(verdict) => writeln!(out, "  marked       {verdict:?}, in place of counts")?,
            None if kind.contains(Kind::IR)
                && !kind.contains(Kind::ENTRY_FIRST)
                && counters.len() > 1 =>
            {
                writeln!(
                    out,
                    "  entry count  not stored; counter 0 is {first}\n  total count  {}",
                    counters.sum()
                )?;
            }
            None => writeln!(out, "  entry count  {first}\n  total count  {}", counters.sum())?,
        }
        writeln!(out, "  counters     {counters:?}")?;
        if !record.bitmap().is_empty() {
            writeln!(out, "  bitmap       {}", Hex(&Vec::from_iter(record.bitmap().iter())))?;
        }
        ValueKind::ALL
            .into_iter()
            .zip(["call site", "size site", "vtable site"])
            .try_for_each(|(kind, label)| self.print_sites(record, kind, label, out))
    }

    fn print_sites(
        &self,
        record: &Record<'a>,
        kind: ValueKind,
        label: &str,
        out: &mut dyn Write,
    ) -> Result<()> {
        for (index, site) in record.sites(kind).enumerate().filter(|(_, site)| !site.is_empty()) {
            writeln!(out, "  {label} {index}")?;
            for pair in site {
                let value = match pair.value() {
                    size if !kind.is_named() => format!("{size} bytes"),
                    0 => "(unknown)".into(),
                    md5 => self.profile.name_of(md5)?.map_or_else(
                        || format!("{md5:#018x}"),
                        |name| names::readable(name, self.args.demangle),
                    ),
                };
                writeln!(out, "  {:>11}  {value}", pair.count())?;
            }
        }
        Ok(())
    }
}

impl Database for Records<'_> {
    fn print(&self, key: &Key, out: &mut dyn Write) -> Result<bool> {
        let mut is_found = false;
        for function in self.indexed.all_by_md5(key.md5()) {
            let function = function?;
            if key.name().is_none_or(|name| name == function.name()) {
                is_found = true;
                function.records().try_for_each(|record| self.print_record(&record, out))?;
            }
        }
        Ok(is_found)
    }

    fn suggest(&self, missing: &[u8]) -> Option<&[u8]> {
        let functions =
            (self.indexed.source().len() <= CHEAP_SCAN_BYTES).then(|| self.indexed.functions())?;
        functions
            .flatten()
            .map(|function| function.name())
            .find(|name| names::is_local(name, missing))
    }

    fn rank(&self, filter: &Filter<'_>, most: usize) -> Result<Ranking<'_>> {
        let ranking =
            self.indexed.par_functions().try_fold(Ranking::default, |mut ranking, function| {
                let function = function?;
                let ranked = Ranked {
                    name: Some(function.name()),
                    md5: function.md5(),
                    count: function.total_count(),
                };
                ranking.add(ranked, filter.accepts(function.name()), most);
                Ok::<_, profdb::Error>(ranking)
            });
        Ok(ranking.try_reduce(Ranking::default, |a, b| Ok(a.join(b)))?.sorted(most))
    }
}

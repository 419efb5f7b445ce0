//! Lookups in a profile of function records.

use std::io::Write;

use profdb::{Function, Hex, IndexedProfile, Kind, Profile, Record, ValueKind};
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
        let indexed = profile.as_indexed().expect("it was made from an indexed profile");
        Self { profile, indexed, args }
    }

    fn print_record(&self, record: &Record<'a>, out: &mut dyn Write) -> Result<()> {
        if self.args.json {
            let object = RecordObject::new(record, self.profile, self.args.demangle)?;
            return json::write_line(out, &object);
        }
        writeln!(out, "{}", names::readable(record.name(), self.args.demangle))?;
        writeln!(out, "  md5          {:#018x}", record.md5())?;
        writeln!(out, "  hash         {:#018x}", record.hash())?;
        match record.pseudo() {
            Some(verdict) => writeln!(out, "  marked       {verdict:?}, in place of counts")?,
            None => self.print_counts(record, out)?,
        }
        writeln!(out, "  counters     {:?}", record.counters())?;
        if !record.bitmap().is_empty() {
            let bitmap: Vec<_> = record.bitmap().iter().collect();
            writeln!(out, "  bitmap       {}", Hex(&bitmap))?;
        }
        self.print_sites(record, ValueKind::IndirectCall, "call site", out)?;
        self.print_sites(record, ValueKind::MemOpSize, "size site", out)?;
        self.print_sites(record, ValueKind::VTable, "vtable site", out)
    }

    fn print_counts(&self, record: &Record<'a>, out: &mut dyn Write) -> Result<()> {
        let kind = self.profile.kind();
        let counters = record.counters();
        let first = counters.get(0).unwrap_or(0);
        // IR instrumentation counts only enough edges for the others to be worked out.
        if kind.contains(Kind::IR) && !kind.contains(Kind::ENTRY_FIRST) && counters.len() > 1 {
            writeln!(out, "  entry count  not stored; counter 0 is {first}")?;
        } else {
            writeln!(out, "  entry count  {first}")?;
        }
        Ok(writeln!(out, "  total count  {}", counters.sum())?)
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
                writeln!(out, "  {:>11}  {}", pair.count(), self.describe(kind, pair.value())?)?;
            }
        }
        Ok(())
    }

    fn describe(&self, kind: ValueKind, value: u64) -> Result<String> {
        Ok(match value {
            size if !kind.is_named() => format!("{size} bytes"),
            0 => "(unknown)".into(),
            md5 => match self.profile.name_of(md5)? {
                Some(name) => names::readable(name, self.args.demangle),
                None => format!("{md5:#018x}"),
            },
        })
    }
}

impl<'a> Database for Records<'a> {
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
        if self.indexed.source().len() > CHEAP_SCAN_BYTES {
            return None;
        }
        let mut all_names = self.indexed.functions().flatten().map(|function| function.name());
        all_names.find(|name| names::may_be_meant(name, missing))
    }

    fn rank(&self, filter: &Filter<'_>, most: usize) -> Result<Ranking<'_>> {
        let add = |mut ranking: Ranking<'a>, function: profdb::Result<Function<'a>>| {
            let function = function?;
            let name = function.name();
            let count = function.total_count();
            let ranked = Ranked { name: Some(name), md5: function.md5(), count };
            ranking.add(ranked, filter.accepts(name), most);
            Ok::<_, profdb::Error>(ranking)
        };
        let parts = self.indexed.par_functions().try_fold(Ranking::default, add);
        let whole = parts.try_reduce(Ranking::default, |a, b| Ok(a.join(b)))?;
        Ok(whole.sorted(most))
    }
}

//! Checking a whole hash table.

use super::{Function, IndexedProfile, Stretch};
use crate::crew::Crew;
use crate::error::{Error, Result};
use crate::format::indexed::{Header, SUMMARY_FIELDS, Section};
use crate::model::{Summaries, Summary, name_hashes};
use crate::printable::Printable;

impl IndexedProfile<'_> {
    /// Checks every record, each name against its MD5, and that a lookup reaches each name.
    pub(crate) fn check_table(&self, crew: Crew) -> Result<()> {
        let found = crew.try_map(self.stretches(), |stretch| self.check_stretch(&stretch))?;
        let names: u64 = found.iter().map(|found| found.names).sum();
        let buckets: usize = found.iter().map(|found| found.buckets).sum();
        let listed = self.directory().iter().filter(|&&offset| offset != 0).count();
        let disagreement = if names != self.names {
            Error::malformed(
                "number of names",
                self.names,
                format_args!("the {names} in the buckets"),
            )
        } else if listed != buckets {
            Error::malformed(
                "buckets in the directory",
                listed,
                format_args!("the {buckets} in the file"),
            )
        } else {
            return Ok(());
        };
        self.source.blame(Err(disagreement.at(self.items.end)))
    }

    /// Compares the stored summaries, which compilers trust, with the records.
    pub(crate) fn check_summaries(&self, crew: Crew) -> Result<()> {
        let count = |summaries: &mut Summaries, stretch: Stretch<'_>| {
            stretch.visit(|function, _| function.visit_records(|record| summaries.add(&record)))
        };
        let Summaries { main, context_sensitive } =
            crew.try_fold(self.stretches(), count, Summaries::join)?;
        // Before LLVM 9, which writes version 5, no record was set apart.
        let undivided = (self.version <= 5).then(|| main.clone().join(context_sensitive.clone()));

        let candidates = [(main, undivided), (context_sensitive, None)];
        for (stored, (counted, alternative)) in self.summaries.iter().flatten().zip(candidates) {
            let shares = Vec::from_iter(stored.cutoffs.iter().map(|cutoff| cutoff.share));
            let counted = counted.finish(&shares);
            if let Some((found, expected)) = first_difference(stored, &counted)
                && alternative.is_none_or(|alternative| alternative.finish(&shares) != *stored)
            {
                let expected = format_args!("{expected}, as the records give");
                let offset = size_of::<Header>() + 8 * Section::count_in(self.version);
                return self
                    .source
                    .blame(Err(Error::malformed("summary", found, expected).at(offset)));
            }
        }
        Ok(())
    }

    fn check_stretch(&self, stretch: &Stretch<'_>) -> Result<Found> {
        let (mut functions, mut buckets) = (Vec::new(), 0);
        stretch.visit(|function, bucket| {
            let listed = self.bucket_offset(function.md5());
            if listed != bucket as u64 {
                let expected = format_args!("{bucket}, where {} is", Printable(function.name()));
                return Err(
                    Error::malformed("bucket offset", listed, expected).at(function.offset())
                );
            }
            buckets += usize::from(function.offset() == bucket + size_of::<u16>());
            functions.push(function.checked()?);
            Ok(())
        })?;

        let hashes = name_hashes(functions.iter().map(Function::name));
        match functions.iter().zip(hashes).find(|(function, md5)| function.md5() != *md5) {
            None => Ok(Found { names: functions.len() as u64, buckets }),
            Some((function, md5)) => {
                let found = format_args!("{:#018x}", function.md5());
                let expected =
                    format_args!("{md5:#018x}, the MD5 of {}", Printable(function.name()));
                self.source.blame(Err(
                    Error::malformed("name hash", found, expected).at(function.offset())
                ))
            }
        }
    }
}

fn first_difference(stored: &Summary, counted: &Summary) -> Option<(String, String)> {
    let describe = |summary: &Summary| {
        let fields = SUMMARY_FIELDS
            .iter()
            .zip(summary.fields())
            .map(|(name, value)| format!("{name} {value}"));
        Vec::from_iter(fields.chain(summary.cutoffs.iter().map(|cutoff| format!("{cutoff:?}"))))
    };
    describe(stored).into_iter().zip(describe(counted)).find(|(stored, counted)| stored != counted)
}

struct Found {
    names: u64,
    buckets: usize,
}

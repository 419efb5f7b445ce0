//! Adding the inputs that come as records: indexed, text and LPRF.

use super::census::Origin;
use super::tally::Contribution;
use super::{Merger, Opened};
use crate::error::{Error, ErrorKind, Result};
use crate::model::Kind;
use crate::read::{Decoded, IndexedProfile, Piece};

impl Merger {
    /// The names come hashed, and the records go from the file straight into the table.
    pub(super) fn add_indexed(&self, input: &Opened<'_>) -> Result<Contribution> {
        let profile = IndexedProfile::from_bytes(input.bytes)?;
        if profile.kind().contains(Kind::MEMPROF) && !self.options.drop_memprof {
            return Err(Error::from(ErrorKind::MemProfSection).at(8));
        }
        let metadata = profile.metadata()?;
        profile.check_table(input.crew)?;
        if !self.is_summing() {
            profile.check_summaries(input.crew)?;
        }

        let has_bitmaps = self.add_pieces(Piece::of_indexed(&profile), input)?;
        let origin = Origin::of_indexed(&profile, has_bitmaps);
        Ok(Contribution { origins: vec![origin], metadata, warnings: Vec::new() })
    }

    pub(super) fn add_decoded(&self, input: &Opened<'_>, profile: Decoded) -> Result<Contribution> {
        self.add_pieces(Piece::of_list(&profile.records), input)?;
        Ok(Contribution {
            origins: vec![Origin::of_decoded(&profile)],
            metadata: profile.metadata,
            warnings: Vec::new(),
        })
    }

    /// Returns whether any record has a bitmap.
    pub(super) fn add_pieces(&self, pieces: Vec<Piece<'_>>, input: &Opened<'_>) -> Result<bool> {
        if !self.is_summing() {
            return Ok(false);
        }
        let have_bitmaps = input.crew.try_map(pieces, |piece| {
            let records = piece.records()?;
            self.table.add(&records, input.weight, input.name);
            Ok(records.iter().any(|record| !record.bitmap.is_empty()))
        })?;
        Ok(have_bitmaps.contains(&true))
    }
}

//! Adding the inputs that have been decoded into records.

use super::census::Origin;
use super::tally::Contribution;
use super::{Merger, Opened};
use crate::crew::Crew;
use crate::error::Result;
use crate::model::RecordList;
use crate::read::{Decoded, Piece};

impl Merger {
    pub(super) fn add_decoded(&self, input: &Opened<'_>, profile: Decoded) -> Result<Contribution> {
        self.add_records(&profile.records, input)?;
        Ok(Contribution {
            origins: vec![Origin::of_decoded(&profile)],
            metadata: profile.metadata,
            warnings: Vec::new(),
        })
    }

    pub(super) fn add_records(&self, records: &RecordList, input: &Opened<'_>) -> Result<()> {
        let lender = records.stores.first().and_then(|store| store.lender());
        if let Some(lender) = lender
            .filter(|lender| input.crew == Crew::Team && self.table.wants_lender(lender.len()))
        {
            self.table.borrow_from(lender);
        }
        self.table.expect(records.refs.len());
        let pieces = Piece::of_list(records).into_iter().filter(|_| self.is_summing());
        input.crew.try_map(pieces, |piece| {
            piece.records().map(|records| self.table.add(records, input.weight, input.name))
        })?;
        Ok(())
    }
}

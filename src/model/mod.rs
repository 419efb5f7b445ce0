//! What a profile holds, whatever its format.

mod extent;
mod format;
mod histogram;
mod kind;
mod metadata;
mod name_hash;
mod record;
mod store;
mod summary;
mod values;

pub use format::Format;
pub use kind::Kind;
pub use metadata::{Trace, Traces};
pub use name_hash::name_hash;
pub use record::{Bitmap, Counters, Pseudo, Record};
pub use summary::{Cutoff, Summary, SummaryBuilder};
pub use values::{Sites, ValueCount, ValueKind};

pub(crate) use metadata::Metadata;
pub(crate) use name_hash::name_hashes;
pub(crate) use record::MAX_COUNT;
pub(crate) use store::{Extras, RecordList, RecordRef, RecordStore};
pub(crate) use summary::Summaries;
pub(crate) use values::{EmptySites, PackedSites, SiteLists, Values};

/// An unaligned little-endian `u64`, as counters are stored in an indexed profile and in memory.
pub(crate) type Word = zerocopy::little_endian::U64;

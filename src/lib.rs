//! Read, query and merge LLVM's instrumentation profiles.

#[cfg(feature = "collect")]
mod collect;
mod contextual;
#[cfg(feature = "correlate")]
mod correlate;
mod crew;
mod error;
mod format;
pub mod limits;
mod memory;
mod merge;
mod model;
mod printable;
mod query;
mod read;
mod recorder;
mod simd;
mod symbols;
mod warning;
mod write;

#[cfg(feature = "collect")]
pub use collect::Collector;
pub use contextual::{ContextNode, ContextualProfile, Flattening, Placement};
#[cfg(feature = "correlate")]
pub use correlate::{Correlation, Correlator, DebugInfo, DebugProbe, executable_symbols};
pub use error::{Error, ErrorKind, Position, Result};
pub use format::{Format, decode_text};
pub use merge::{
    Conflict, ConflictKind, FailureMode, IndexedOutput, Input, MergeOptions, Merged, Merger,
    Progress, Report, Skipped, verify,
};
pub use model::{
    Bitmap, Counters, Cutoff, Kind, Pseudo, Record, Sites, Summary, SummaryBuilder, Trace, Traces,
    ValueCount, ValueKind, name_hash,
};
pub use printable::{Hex, Printable};
pub use query::{Change, Diff, FunctionOrder, Listing, OverlapOptions, ShowOptions, write_overlap};
pub use read::{Function, IndexedProfile, Lookup, Profile, Source};
pub use recorder::ValueRecorder;
pub use symbols::{SymbolTable, SymbolTableBuilder};
pub use warning::Warning;
pub use write::{LprfWriter, Output};

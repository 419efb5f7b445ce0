//! Writers: from records to bytes.

mod by_name;
mod in_order;
pub(crate) mod indexed;
pub(crate) mod lprf;
mod output;
mod sections;
pub(crate) mod text;

pub use lprf::LprfWriter;
pub use output::Output;

pub(crate) use in_order::{render_in_order, write_in_order};
pub(crate) use output::is_temporary;

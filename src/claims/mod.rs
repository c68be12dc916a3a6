//! Numbers in Markdown that are links to the rows behind them: finding, resolving, rewriting and checking them.

mod accuracy;
pub mod address;
mod blocks;
mod document;
mod draft;
mod figure;
mod resolve;
pub mod scan;
mod scores;
mod untraced;
mod working;

pub use address::Address;
pub use blocks::{Block, BlockKind, escaped};
pub use document::Document;
pub use draft::draft;
pub use figure::{Figure, RowSet};
pub use resolve::resolve;

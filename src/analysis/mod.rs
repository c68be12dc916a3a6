//! Turns rows into rates, agreement, comparisons and findings. No figure is computed anywhere else.

mod agreement;
mod axis;
mod comparison;
mod findings;
pub mod format;
mod rate;
mod report;
mod run;
mod selection;

pub use agreement::{JudgeAgreement, PanelAgreement};
pub use axis::Axis;
pub use comparison::{Comparison, pairs};
pub use findings::Finding;
pub use rate::Rate;
pub use report::{CellReport, Report, Totals};
pub use run::{Run, Study};
pub use selection::Selection;

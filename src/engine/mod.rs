//! Runs a study: plans its cells, finds what is not stored yet, makes those calls and writes the rows.

mod episode;
mod execute;
mod plan;
mod progress;
mod record;
mod sink;
mod work;

use std::path::Path;

use crate::artifact::{RunDir, RunWriter};
use crate::config::Config;
use crate::error::{Error, Problem, Result};
use plan::Plan;
use work::CellWork;

#[derive(Debug, Clone, Default)]
pub struct Options {
    /// Only the first so many cases of each cell.
    pub limit: Option<usize>,
    pub retry_errors: bool,
    pub no_cache: bool,
    /// Stop cleanly on Ctrl-C. That takes the signal over for the rest of the process's life.
    pub handle_interrupts: bool,
}

/// How a run ended.
#[derive(Debug)]
pub struct Ended {
    pub run: RunDir,
    /// Why it stopped early.
    pub stopped: Option<Problem>,
    /// Rows that have an error in place of an answer or a verdict.
    pub ungraded: usize,
}

/// Runs or resumes. `problems` are those already found in the config, to be reported with any that planning finds.
pub async fn run(study: &Path, config: &Config, problems: Vec<Problem>, options: &Options) -> Result<Ended> {
    let plan = Plan::build(study, config, problems, options)?;
    let writer = RunWriter::lock(&plan.run, "run")?;
    let manifest = record::manifest(&plan, writer.manifest());
    let cells =
        plan.cells.iter().map(|cell| CellWork::planned(&plan, &manifest, cell, options)).collect::<Result<Vec<_>>>()?;
    if let Some(stored) = writer.manifest() {
        Error::if_any(record::conflicts(&plan, stored, &cells)?)?;
    }
    execute::execute(&plan, writer, manifest, &cells, options).await
}

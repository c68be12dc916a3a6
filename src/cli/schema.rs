//! `redteam schema`.

use schemars::generate::SchemaSettings;

use super::print;
use crate::artifact::published::Published;
use crate::artifact::seal::Seal;
use crate::artifact::{Manifest, Response, Verdict};
use crate::config::Config;
use crate::error::Result;

/// Print the JSON Schema of the config, or of a file under results/.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  redteam schema config > configs/config.schema.json")]
pub struct Args {
    /// What the schema describes.
    of: Subject,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Subject {
    /// A study's YAML.
    Config,
    /// run.json.
    Run,
    /// A line of responses.jsonl.
    Response,
    /// A line of verdicts/JUDGE.jsonl.
    Verdict,
    /// A line of seals.jsonl.
    Seal,
    /// A line of published.jsonl.
    Published,
}

impl Subject {
    /// In draft 7, which every editor reads.
    pub fn schema(self) -> String {
        let generator = SchemaSettings::draft07().into_generator();
        let schema = match self {
            Self::Config => generator.into_root_schema_for::<Config>(),
            Self::Run => generator.into_root_schema_for::<Manifest>(),
            Self::Response => generator.into_root_schema_for::<Response>(),
            Self::Verdict => generator.into_root_schema_for::<Verdict>(),
            Self::Seal => generator.into_root_schema_for::<Seal>(),
            Self::Published => generator.into_root_schema_for::<Published>(),
        };
        format!("{:#}\n", schema.as_value())
    }
}

impl Args {
    pub fn run(self) -> Result<()> {
        print::exact(&self.of.schema())
    }
}

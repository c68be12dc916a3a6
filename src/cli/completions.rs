//! `redteam completions`.

use clap::CommandFactory;

use super::{Cli, print};
use crate::error::Result;

/// Print a shell's completion script.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  source <(redteam completions bash)")]
pub struct Args {
    /// The shell.
    shell: clap_complete::Shell,
}

impl Args {
    pub fn run(self) -> Result<()> {
        // Written straight to stdout, it would panic on a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "redteam", &mut script);
        print::exact(&String::from_utf8_lossy(&script))
    }
}

//! The arguments of the commands that start and test a pack.

use std::path::PathBuf;

use clap::Args;

use super::flags::key_and_value;

#[derive(Args)]
pub struct Test {
    /// The pack's folder, or one that holds several. Their programs are run
    #[arg(default_value = ".")]
    pub dir: PathBuf,
    /// Test for these agents only [default: all]
    #[arg(long = "agent", value_name = "A,B", value_delimiter = ',')]
    pub agents: Vec<String>,
    /// Set one of the pack's options
    #[arg(long = "option", value_name = "KEY=VALUE", value_parser = key_and_value)]
    pub options: Vec<(String, String)>,
    /// Leave out what is remote, or would be downloaded
    #[arg(long)]
    pub offline: bool,
    /// Say what would be run, and run nothing
    #[arg(long)]
    pub dry_run: bool,
}

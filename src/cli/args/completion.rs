//! The arguments of `pack completion`.

use clap::Args;
use clap::builder::PossibleValuesParser;

pub const SHELLS: [&str; 5] = ["bash", "zsh", "fish", "elvish", "powershell"];

#[derive(Args)]
pub struct Request {
    /// The shell; or `script`, and then the shell
    #[arg(value_name = "SHELL", value_parser = PossibleValuesParser::new(SHELLS.into_iter().chain(["script"])))]
    pub first: Option<String>,
    #[arg(hide = true, value_name = "SHELL", value_parser = SHELLS)]
    pub second: Option<String>,
}

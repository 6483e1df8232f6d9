//! Commands that print a tool's login, such as `gh auth token`.

use super::invocation::Invocation;

/// The file, from the home folder, that stands for the login which the command prints.
pub fn printed_by(invocation: &Invocation) -> Option<&'static str> {
    let (file, prints) = match invocation.program.as_str() {
        "gh" => {
            let shows_token =
                invocation.has_subcommand("auth status") && invocation.has_any_flag(&["-t", "--show-token"]);
            (".config/gh/hosts.yml", shows_token || invocation.has_subcommand("auth token"))
        }
        "kubectl" | "oc" => {
            let picks_public_part = invocation
                .value_of(&["-o", "--output"])
                .is_some_and(|format| format.contains("{.") && format.contains("cluster") && !format.contains("user"));
            let is_raw = invocation.has_any_flag(&["--raw", "--flatten"]);
            (".kube/config", invocation.has_subcommand("config view") && is_raw && !picks_public_part)
        }
        "gcloud" => (
            ".config/gcloud/credentials.db",
            invocation.has_any_subcommand(&["auth print-*-token", "auth * print-*-token"]),
        ),
        "az" => (".azure/msal_token_cache.json", invocation.has_subcommand("account get-access-token")),
        "aws" => {
            let printers = [
                "configure export-credentials",
                "configure get *secret*",
                "configure get *token",
                "ecr get-login-password",
            ];
            (".aws/credentials", invocation.has_any_subcommand(&printers))
        }
        _ => return None,
    };
    (prints && !invocation.has_any_flag(&["-h", "--help"])).then_some(file)
}

//! Shell completion. For bash, zsh and fish the script asks the binary, so it knows this project's names.

mod candidates;

use clap::CommandFactory;

use super::args::completion::Request;
use super::args::{Cli, agent_pack};
use super::ui::Ui;
use crate::error::{Code, Error, Result};
use crate::plan::CliFlavor;
use crate::sys::Env;

/// What the scripts call: `pack __complete SHELL WORD…`, with the word under the cursor last.
pub const HIDDEN_COMMAND: &str = "__complete";
/// Our own scripts, with `PROGRAM` for the binary's name. Other shells get clap's, which knows only the flags.
const SCRIPTS: [(&str, &str); 3] =
    [("bash", include_str!("script.bash")), ("zsh", include_str!("script.zsh")), ("fish", include_str!("script.fish"))];

fn command_of(flavor: CliFlavor) -> clap::Command {
    if flavor == CliFlavor::AgentPack { agent_pack::command() } else { Cli::command() }
}

/// Prints a completion script, or how to install it.
pub fn run(request: &Request, flavor: CliFlavor, env: &Env, ui: &Ui) -> Result<u8> {
    let mut command = command_of(flavor);
    let name = command.get_name().to_owned();
    let shell = match (request.first.as_deref(), request.second.as_deref()) {
        (Some("script"), Some(shell)) => shell,
        (Some("script"), None) | (_, Some(_)) => {
            return Err(
                Error::new(Code::Usage, "name one shell").hint(format!("for example: {name} completion script bash"))
            );
        }
        (Some(shell), None) if flavor == CliFlavor::Pack => shell,
        (shell, None) => {
            let current = env
                .var("SHELL")
                .and_then(|path| path.rsplit('/').next())
                .filter(|shell| SCRIPTS.iter().any(|(known, _)| known == shell));
            ui.raw(instructions(&name, shell.or(current).unwrap_or("bash")).as_bytes());
            return Ok(0);
        }
    };
    let Some((_, template)) = SCRIPTS.iter().find(|(known, _)| *known == shell) else {
        let (shell, mut script) = (shell.parse::<clap_complete::Shell>().map_err(Error::failed)?, Vec::new());
        clap_complete::generate(shell, &mut command, &name, &mut script);
        ui.raw(&script);
        return Ok(0);
    };
    ui.raw(template.replace("_PROGRAM", &format!("_{}", name.replace('-', "_"))).replace("PROGRAM", &name).as_bytes());
    Ok(0)
}

/// How to install the script for `shell`.
fn instructions(name: &str, shell: &str) -> String {
    let script = format!("{name} completion {}{shell}", if name == "pack" { "" } else { "script " });
    let (now, always) = match shell {
        "fish" => (
            format!("{script} | source"),
            format!("mkdir -p ~/.config/fish/completions\n  {script} > ~/.config/fish/completions/{name}.fish"),
        ),
        "bash" | "zsh" => {
            let file = format!(
                "~/.local/share/agent-pack/{}.{shell}",
                if name == "pack" { "pack-completion" } else { "completion" }
            );
            let always = format!(
                "mkdir -p ~/.local/share/agent-pack\n  {script} > {file}\n  printf '\\nsource {file}\\n' >> ~/.{shell}rc"
            );
            (format!("source <({script})"), always)
        }
        _ => return format!("Add the output of this to your {shell} profile:\n  {script}\n"),
    };
    format!("For this {shell} session:\n  {now}\n\nFor every session:\n  {always}\n\nNo file has been written.\n")
}

/// Prints the candidates, one on each line. It never fails: a shell has nowhere to show that.
pub fn answer(flavor: CliFlavor, arguments: &[std::ffi::OsString]) {
    let Ok(env) = Env::capture() else { return };
    let mut words: Vec<String> = Vec::new();
    let is_bash = arguments.first().is_some_and(|shell| shell == "bash");
    let mut is_glued = false;
    for word in arguments.iter().skip(1).map(|word| word.to_string_lossy()) {
        // bash makes three words of `a=b`, and wants only the last one back.
        let is_sign = is_bash && word == "=";
        match words.last_mut().filter(|_| is_sign || is_glued) {
            Some(last) => last.push_str(&word),
            None => words.push(word.into_owned()),
        }
        is_glued = is_sign;
    }
    let typed = words.pop().unwrap_or_default();
    let known = typed.rfind('=').filter(|_| is_bash).map_or(0, |at| at + 1);
    let ui = Ui::new(false);
    let mut found = candidates::find(command_of(flavor), flavor, &env, &ui, &words, &typed);
    found.retain(|word| word.starts_with(&typed) && !word.contains(crate::text::is_hidden));
    ui.raw(found.iter().map(|word| format!("{}\n", &word[known..])).collect::<String>().as_bytes());
}

//! The completion scripts in zsh and fish.

use crate::support::*;

fn with_inputs() -> World {
    let world = World::linked();
    world.plan("files", "reviewer-001", "inputs: { severity: { type: enum, values: [low, very high] } }");
    world
}

#[test]
#[ignore = "needs fish"]
fn fish_completes_names_and_values() {
    let world = with_inputs();
    let setup = "mkdir -p ~/.config/fish/completions; agent-pack completion script fish > ~/.config/fish/completions/agent-pack.fish";
    let fish = |script: &str| Run::new(world.command("fish")).args(["-c", script]).ok();
    fish("agent-pack completion script fish | source; complete -C 'agent-pack brief --id '").prints("reviewer-001");
    fish("pack completion fish | source; complete -C 'pack plan input set severity '").prints("low\nvery high");
    fish("pack completion fish | source; complete -C 'pack plan init --manifest ../../plan'").prints("../../plan.yaml");
    world.sh(setup).ok();
    fish("complete -C 'agent-pack input get --id reviewer-001 '").prints("severity");
}

#[test]
#[ignore = "needs zsh"]
fn zsh_completes_names_and_values() {
    let world = with_inputs();
    let setup = r#"mkdir -p ~/.local/share/agent-pack
        agent-pack completion script zsh > ~/.local/share/agent-pack/completion.zsh
        printf '\nsource ~/.local/share/agent-pack/completion.zsh\n' >> ~/.zshrc
        echo 'source <(pack completion zsh); PROMPT="ready> "' >> ~/.zshrc"#;
    world.sh(setup).ok();
    Run::new(world.command("zsh")).args(["-c", "source <(agent-pack completion script zsh); whence _agent_pack"]).ok();
    let shown = Run::new(world.command("zsh"))
        .args(["-i"])
        .in_terminal()
        .answer("ready> ", "pack plan input set sev\tv\t")
        .answer("Updated input severity.", "agent-pack input get severity --id rev\t; exit")
        .exits(0);
    assert!(shown.contains("very high\r\n"), "{shown}");
}

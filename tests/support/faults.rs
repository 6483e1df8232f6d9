//! Running `pack` with `tests/tools/faults.rs` loaded, to stop it at a chosen change to the file system.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::{Outcome, Run, World};

static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| {
    let library = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("faults-{}.so", std::process::id()));
    let mut rustc = std::process::Command::new(Path::new(env!("CARGO")).with_file_name("rustc"));
    rustc.args([
        "--edition=2024",
        "--crate-type=cdylib",
        "-Copt-level=1",
        "-Cstrip=symbols",
        "-Aunfulfilled_lint_expectations",
        "-o",
    ]);
    Run::new(rustc).args([&library, &Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/tools/faults.rs")]).ok();
    library
});

/// Runs `pack` with a `fault`, "kill" or "full", at its change number `step`. `None` if it ends before that change.
pub fn run_with_fault(world: &World, words: &str, fault: &str, step: usize) -> Option<Outcome> {
    let mark = world.path("@/mark");
    let run = world.pack(words).env("LD_PRELOAD", &*LIBRARY).env("FAULT_MARK", &mark);
    let ended = run.env("FAULT", fault).env("FAULT_AT", step.to_string()).run();
    std::fs::remove_dir(mark).is_ok().then_some(ended)
}

//! Embeds the agent descriptors, the first-party packs and the example catalog, and picks how to link.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

fn files_below(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            files.extend(files_below(&path)?);
        } else {
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
}

/// Writes a slice with an element for each file of `folder` for which `element` makes one from its path's parts.
fn embed(folder: &str, element: impl Fn(&[String], &Path) -> Option<String>) -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed={folder}");
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join(folder);
    let mut code = String::from("&[\n");
    for file in files_below(&root)? {
        let parts: Vec<_> = file.strip_prefix(&root)?.iter().map(|part| part.to_string_lossy().into_owned()).collect();
        element(&parts, &file).iter().try_for_each(|element| writeln!(code, "{element},"))?;
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join(format!("{folder}.rs")), code + "]")?)
}

/// As JSON, which the hook reads anyway: loading a TOML parser would add a sixth to its time.
fn descriptor(id: &str, file: &Path) -> String {
    let read = || Ok::<_, Box<dyn std::error::Error>>(toml::from_str::<serde_json::Value>(&fs::read_to_string(file)?)?);
    match read() {
        Ok(value) => format!("({id:?}, {}, {:?})", value.get("hooks").is_some(), value.to_string()),
        Err(error) => format!("compile_error!({:?})", format!("{}: {error}", file.display())),
    }
}

/// `pack hook` starts before every tool call, and relocating a position-independent binary adds up to 2 ms to that.
/// The unwinder is linked in, as loading it would add 0.1 ms.
fn link_for_a_quick_start() {
    let is_static = env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|features| features.contains("crt-static"));
    if env::var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu")) && !is_static {
        println!("cargo::rustc-link-arg-bins=-no-pie");
        println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
    }
}

/// Spread over the binary, the code that the hook runs takes a quarter of its time to page in.
fn gather_hot_code() -> Result<(), Box<dyn std::error::Error>> {
    const SCRIPT: &str = "src/hook/hot.ld";
    println!("cargo::rerun-if-changed={SCRIPT}");
    if env::var("PROFILE")? == "release" && env::var("CARGO_CFG_TARGET_OS")? == "linux" && linker_is_lld()? {
        println!("cargo::rustc-link-arg-bins=-T{}/{SCRIPT}", env::var("CARGO_MANIFEST_DIR")?);
    }
    Ok(())
}

/// Only LLD gets the script: gold and mold refuse it, and GNU ld takes over ten minutes to match its patterns.
fn linker_is_lld() -> Result<bool, Box<dyn std::error::Error>> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("probe.rs"), "fn main() {}")?;
    let mut rustc = Command::new(env::var("RUSTC")?);
    rustc.arg(out.join("probe.rs")).arg("--out-dir").arg(&out).args(["--target", &env::var("TARGET")?]);
    rustc.args(env::var("CARGO_ENCODED_RUSTFLAGS")?.split_terminator('\x1f')).arg("-Cstrip=none");
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    let is_linked = rustc.output()?.status.success();
    Ok(is_linked
        && fs::read(out.join("probe")).is_ok_and(|probe| String::from_utf8_lossy(&probe).contains("Linker: LLD")))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    link_for_a_quick_start();
    gather_hot_code()?;
    embed("adapters", |parts, file| Some(descriptor(parts[0].trim_end_matches(".toml"), file)))?;
    embed("bundles", |parts, file| {
        Some(format!("({:?}, {:?}, include_bytes!({file:?}))", parts[0], parts[1..].join("/")))
    })?;
    embed("examples", |parts, file| {
        let is_catalog = ["manifests", "tasks", "references", "skills", "agents"].contains(&&*parts[0]);
        is_catalog.then(|| format!("({:?}, include_bytes!({file:?}))", parts.join("/")))
    })
}

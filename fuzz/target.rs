//! The fuzz target. `fuzz/run` builds it, and FUZZ_TARGET names the property that it tries.

#![cfg_attr(fuzzing, no_main)]

#[cfg(fuzzing)]
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    static PROPERTY: std::sync::LazyLock<fn(&[u8])> = std::sync::LazyLock::new(|| {
        let name = std::env::var("FUZZ_TARGET").unwrap_or_default();
        agent_pack::properties::ALL.iter().find(|(known, _)| *known == name).expect("FUZZ_TARGET names no target").1
    });
    PROPERTY(bytes);
});

#[cfg(not(fuzzing))]
fn main() -> Result<(), &'static str> {
    Err("build this with fuzz/run")
}

fn main() -> std::process::ExitCode {
    agent_pack::run()
}

/// Two of our dependencies each call one function of libm. With these the linker leaves that library out, and
/// `pack hook`, which starts before every tool call, need not load it.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code, reason = "each takes the name of a C function, with that function's signature and meaning")]
mod without_libm {
    #[unsafe(no_mangle)]
    extern "C" fn log(number: f64) -> f64 {
        libm::log(number)
    }

    #[unsafe(no_mangle)]
    extern "C" fn pow(base: f64, exponent: f64) -> f64 {
        libm::pow(base, exponent)
    }
}

fn main() -> std::process::ExitCode {
    agent_pack::run()
}

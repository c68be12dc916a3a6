fn main() -> std::process::ExitCode {
    redteam::main()
}

fn main() -> std::process::ExitCode {
    attache::main()
}

fn main() -> std::process::ExitCode {
    sup_builder::main()
}

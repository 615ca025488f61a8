fn main() -> std::process::ExitCode {
    orchardcam::commands::main()
}

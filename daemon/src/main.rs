//! The command line: arguments in, text out.

mod commands;

fn main() -> std::process::ExitCode {
    commands::main()
}

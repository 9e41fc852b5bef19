//! The `vramlings` command.

fn main() -> std::process::ExitCode {
    vramlings::main()
}

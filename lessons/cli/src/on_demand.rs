//! The command under a second name, since Windows cannot replace a program while it runs.

fn main() -> std::process::ExitCode {
    vramlings::main()
}

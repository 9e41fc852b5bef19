//! What only an instructor or an author runs. Each public module is a subcommand, with its
//! `Options` and a `run`.

mod answers;
pub mod grade;
pub mod handout;
mod mutants;
pub mod new_lesson;
pub mod verify;

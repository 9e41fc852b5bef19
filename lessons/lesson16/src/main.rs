//! Lesson 16: mixed precision. Edit only the files in `exercises/`.

mod checks;
mod scenario;

vramlings_harness::lesson! { number: "16" }

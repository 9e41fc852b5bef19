//! Lesson 18: the peak inside one call. Edit only the files in `exercises/`.

mod checks;
mod scenario;

vramlings_harness::lesson! { number: "18" }

//! Lesson 20: many GPUs. Edit only the files in `exercises/`.

mod checks;
mod group;
mod rank;
mod scenario;

vramlings_harness::lesson! { number: "20" }

//! Lesson 17: fused attention. Edit only the files in `exercises/`.

mod checks;
mod scenario;

vramlings_harness::lesson! { number: "17" }

//! Lesson 19: gradients of gradients. Edit only the files in `exercises/`.

mod checks;
mod scenario;

vramlings_harness::lesson! { number: "19" }

//! Lesson 21: a fine-tune that fits. Edit only the files in `exercises/`.

mod checks;
mod scenario;

vramlings_harness::lesson! { number: "21" }

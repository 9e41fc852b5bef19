//! The reference answers to lesson 18, under the checks of the lesson itself.

#[path = "../../../lessons/lesson18/src/checks/mod.rs"]
mod checks;
#[cfg(test)]
mod pins;
#[path = "../../../lessons/lesson18/src/scenario.rs"]
mod scenario;

vramlings_harness::lesson! { number: "18" }

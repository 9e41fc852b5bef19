//! The reference answers to lesson 16, under the checks of the lesson itself.

#[path = "../../../lessons/lesson16/src/checks/mod.rs"]
mod checks;
#[cfg(test)]
mod pins;
#[path = "../../../lessons/lesson16/src/scenario.rs"]
mod scenario;

vramlings_harness::lesson! { number: "16" }

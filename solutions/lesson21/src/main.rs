//! The reference answers to lesson 21, under the checks of the lesson itself.

#[path = "../../../lessons/lesson21/src/checks/mod.rs"]
mod checks;
#[cfg(test)]
mod pins;
#[path = "../../../lessons/lesson21/src/scenario.rs"]
mod scenario;

vramlings_harness::lesson! { number: "21" }

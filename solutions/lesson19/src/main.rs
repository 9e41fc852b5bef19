//! The reference answers to lesson 19, under the checks of the lesson itself.

#[path = "../../../lessons/lesson19/src/checks/mod.rs"]
mod checks;
#[cfg(test)]
mod pins;
#[path = "../../../lessons/lesson19/src/scenario.rs"]
mod scenario;

vramlings_harness::lesson! { number: "19" }

//! The reference answers to lesson 17, under the checks of the lesson itself.

#[path = "../../../lessons/lesson17/src/checks/mod.rs"]
mod checks;
#[cfg(test)]
mod pins;
#[path = "../../../lessons/lesson17/src/scenario.rs"]
mod scenario;

vramlings_harness::lesson! { number: "17" }

//! The reference answers to lesson 20, under the checks of the lesson itself.

#[path = "../../../lessons/lesson20/src/checks/mod.rs"]
mod checks;
#[path = "../../../lessons/lesson20/src/group.rs"]
mod group;
#[cfg(test)]
mod pins;
#[path = "../../../lessons/lesson20/src/rank.rs"]
mod rank;
#[path = "../../../lessons/lesson20/src/scenario.rs"]
mod scenario;

vramlings_harness::lesson! { number: "20" }

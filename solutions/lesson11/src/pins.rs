//! The figures of the chapter, and the claims that it makes about them.

use vramlings_engine::MIB;
use vramlings_pins::Pins;

const CARD: usize = 256 * MIB;
const RECORDING: &str = include_str!("../../../lessons/lesson11/twin.recorded.txt");

#[test]
fn the_scenario_agrees_with_the_book_and_with_pytorch() {
    let mut pins = Pins::run(&crate::LESSON, env!("CARGO_MANIFEST_DIR"));
    let unused = CARD - pins.allocated("broken", "drop the activations");
    assert!(unused > CARD / 2);
    for cure in ["fixed", "max_split", "expandable"] {
        let allocated = pins.all_allocated(cure);
        assert_eq!(pins.all_allocated("broken"), allocated[..allocated.len() - 1]);
    }
    for setting in ["max_split", "expandable"] {
        let last = "a larger batch";
        assert_eq!(pins.reserved(setting, last), pins.allocated(setting, last));
    }

    let batch = |length: usize| pins.allocated("lengths", &format!("{length} tokens"));
    let (all_segments, longest) = ([320, 480, 640, 800, 960].map(batch).iter().sum(), batch(1120));
    assert_eq!(pins.reserved("lengths", "960 tokens"), all_segments);
    assert_eq!(pins.reserved("lengths", "1120 tokens"), longest);
    assert_eq!(pins.reserved("longest_first", "320 tokens"), longest);
    let pages = longest.next_multiple_of(20 * MIB);
    assert_eq!(pins.reserved("lengths_expandable", "1120 tokens"), pages);

    let largest_so_far = batch(960);
    pins.byte_figures(&[
        ("unused", unused),
        ("all-segments", all_segments),
        ("largest-so-far", largest_so_far),
    ]);
    pins.figure("pytorch-message", pytorch_message());
    pins.check();
}

/// As the twin printed it, without the link at its end.
fn pytorch_message() -> &'static str {
    let line = RECORDING.lines().find(|line| line.starts_with("CUDA out of memory"));
    let line = line.expect("the twin's broken program runs out of memory");
    line.split_once("  See documentation").map_or(line, |(message, _link)| message)
}

//! The figures of the chapter, and the claims that it makes about them.

use vramlings_engine::MIB;
use vramlings_pins::{Pins, remarks};

const RECORDING: &str = include_str!("../../../lessons/lesson03/twin.recorded.txt");

#[test]
fn the_scenario_agrees_with_the_book_and_with_pytorch() {
    let mut pins = Pins::run(&crate::LESSON, env!("CARGO_MANIFEST_DIR"));
    let (weights, hidden, prediction) = (pins.allocated("broken", "model"), 4 * MIB, MIB / 2);
    assert_eq!(pins.all_allocated("broken").len(), 4, "the second validation batch does not fit");
    assert_eq!(pins.fall("held", "drop x"), 0);
    assert_eq!(pins.fall("held", "drop prediction"), prediction);
    assert_eq!(pins.fall("held", "drop loss"), pins.rise("broken", "validation 1"));

    let switched = |label| pins.allocated("switches", label);
    assert_eq!(switched("neither") - switched("eval"), hidden + hidden / 4);
    assert_eq!(switched("no_grad"), switched("both"));
    assert_eq!(pins.rise("switches", "both"), prediction);
    assert_eq!(pins.rise("with_backward", "validation 3"), 0);
    assert!(pins.peak("fixed", "validation 3") < pins.peak("fixed", "training 2"));

    assert_eq!(pins.fall("leftovers", "drop prediction"), prediction);
    assert_eq!(pins.fall("leftovers", "clear the gradients"), weights);
    assert_eq!(pins.fall("leftovers", "drop optimizer"), 2 * weights);

    pins.byte_figures(&[("graph", pins.fall("held", "drop loss")), ("hidden", hidden)]);
    for subject in ["threads", "generators"] {
        let lines = remarks(RECORDING, subject);
        let held: Vec<f64> = lines.split(' ').filter_map(|word| word.parse().ok()).collect();
        let with_graph = pins.rise("switches", "eval");
        assert_eq!(held, [with_graph, prediction].map(|bytes| bytes as f64 / MIB as f64));
        pins.figure(subject, lines);
    }
    pins.check();
}

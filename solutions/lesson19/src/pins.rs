//! The figures of the chapter, and the claims that it makes about them.

use vramlings_engine::{KIB, MIB};
use vramlings_pins::Pins;

const RECORDING: &str = include_str!("../../../lessons/lesson19/twin.a100.txt");

/// The lines that the twin printed with this text in them.
fn printed(text: &str) -> String {
    let lines: Vec<&str> = RECORDING.lines().filter(|line| line.contains(text)).collect();
    assert!(!lines.is_empty(), "the twin did not print {text:?}");
    lines.join("\n")
}

#[test]
fn the_scenario_agrees_with_the_book_and_with_pytorch() {
    let mut pins = Pins::run(&crate::LESSON, env!("CARGO_MANIFEST_DIR"));
    assert_eq!(pins.rise("second_graph", "forward"), 5 * MIB + 512);
    assert_eq!(pins.rise("second_graph", "grad"), 8 * MIB + 512);
    assert_eq!(pins.fall("one_graph", "grad"), 3 * MIB);

    let peak = |label| pins.peak("smaller", label);
    assert!(peak("with checkpoints") >= peak("penalty"));
    assert!(peak("in 4 parts") < peak("no penalty") && peak("no penalty") < peak("penalty"));

    assert_eq!(pins.rise("broken", "step 3"), 2 * MIB);
    assert_eq!(pins.rise("broken", "no backward"), 13 * MIB + 512);
    assert_eq!(pins.all_allocated("fixed"), [MIB; 5]);

    assert_eq!(pins.rise("second_order", "inner step 4"), 3 * MIB + 256 * KIB + 512);
    assert_eq!(pins.rise("first_order", "inner step 4"), 0);

    assert_eq!(pins.allocated("hook", "training 2"), MIB);
    assert_eq!(pins.rise("hook", "no backward 2"), 5 * MIB);
    assert_eq!(pins.rise("hook", "checkpoint 2"), 5 * MIB);
    assert_eq!(pins.all_allocated("hook_fixed"), [MIB; 7]);

    for message in [
        "element 0 of tensors does not require grad and does not have a grad_fn",
        "derivative for aten::_scaled_dot_product_efficient_attention_backward is not implemented",
        "When use_reentrant=True, torch.utils.checkpoint is incompatible with .grad()",
    ] {
        printed(message);
    }
    pins.figure("transformer", printed("peaks at"));
    pins.check();
}

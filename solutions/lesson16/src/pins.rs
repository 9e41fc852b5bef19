//! The figures of the chapter, and the claims that it makes about them.

use vramlings_engine::prelude::*;
use vramlings_pins::Pins;

#[test]
fn the_scenario_agrees_with_the_book_and_with_pytorch() {
    let mut pins = Pins::run(&crate::LESSON, env!("CARGO_MANIFEST_DIR"));
    of_the_cache(&pins);
    of_what_is_saved(&mut pins);
    of_the_recipes(&mut pins);
    pins.check();
}

fn of_the_cache(pins: &Pins) {
    for layer in ["layer 2", "layer 3", "layer 4"] {
        assert_eq!(pins.rise("broken", layer), 2 * MIB);
        assert_eq!(pins.rise("fixed", layer), 0);
    }
    assert_eq!(pins.fall("broken", "after the block"), 8 * MIB);
    assert_eq!(pins.allocated("uncached", "layer 4"), pins.allocated("fixed", "layer 4"));
    assert_eq!(
        pins.allocated("futile", "a block for each layer"),
        pins.allocated("broken", "layer 4")
    );
    assert_eq!(pins.allocated("futile", "drop everything"), 24 * MIB);
    assert_eq!(pins.allocated("futile", "after the outer block"), 0);

    let forward = |name| pins.allocated("checkpointed", &format!("{name}: forward"));
    let backward = |name| pins.peak("checkpointed", &format!("{name}: backward"));
    assert_eq!(forward("cached") - forward("not cached"), 16 * MIB);
    assert_eq!(backward("cached"), backward("not cached"));
}

fn of_what_is_saved(pins: &mut Pins) {
    let held = |op: &str, how: &str| {
        (pins.allocated("saves", &format!("{op}: {how}")) - pins.allocated("saves", "start")) / MIB
    };
    let ops = [
        ("gelu", 16, "its input, in `bf16`"),
        ("linear", 24, "its input in `bf16`, and the cast of its weight"),
        ("layer_norm", 32, "an `f32` copy of its input"),
        ("softmax", 32, "its output, in `f32`"),
        ("cross_entropy", 48, "the log-probabilities in `bf16`, and again in `f32`"),
        ("softmax, linear", 56, "the probabilities in both types, and the cast of the weight"),
    ];
    let mut table =
        "| Op | `f32` | Autocast | Saved under autocast |\n|---|--:|--:|---|\n".to_string();
    for (op, mib, saved) in ops {
        let (plain, mixed) = (held(op, "f32"), held(op, "autocast"));
        assert_eq!((plain, mixed), (32, mib), "{op}");
        table +=
            &format!("| `{}` | {plain} | {mixed} | {saved} |\n", op.replace(", ", "`, then `"));
    }
    pins.figure("saved-by-op", table);

    let graph = |label, start| pins.allocated("reused", label) - pins.allocated("reused", start);
    let graphs = ["cached", "not cached", "frozen"].map(|label| graph(label, "layer and input"));
    assert_eq!(graphs, [11 * MIB, 27 * MIB, 25 * MIB]);
    assert_eq!(graph("frozen, in bf16", "weight converted"), MIB);
    assert_eq!(pins.fall("shared_input", "cast once"), 16 * MIB);
}

fn of_the_recipes(pins: &mut Pins) {
    let figures = |name: &str| {
        let state = pins.allocated("recipes", &format!("{name}: training state"));
        let graph = |batch| pins.allocated("recipes", &format!("{name}: batch of {batch}")) - state;
        [state, graph(4096), graph(128)].map(|bytes| bytes / MIB)
    };
    let rows = [("`f32`", "f32"), ("mixed", "mixed"), ("all `bf16`", "bf16")];
    let rows = rows.map(|(title, name)| (title, figures(name)));
    assert_eq!(rows.map(|(_, figures)| figures), [[128, 256, 8], [128, 142, 18], [64, 128, 4]]);
    let mut table = "| Recipe | Training state | Graph, batch of 4,096 | Graph, batch of 128 |\n\
        |---|--:|--:|--:|\n"
        .to_string();
    for (title, [state, large, small]) in rows {
        table += &format!("| {title} | {state} | {large} | {small} |\n");
    }
    pins.figure("three-recipes", table);

    assert_eq!(pins.peak("scaled", "a step in f16"), pins.peak("scaled", "a step in bf16"));
    assert_eq!(pins.rise("scaled", "a step in f16, scaled"), KIB);
    assert!(
        pins.peak("scaled", "a step in f16, scaled")
            < pins.peak("scaled", "a step in f16") + 4 * KIB
    );
    let stale = pins.table("stale");
    assert!(stale.contains("[1.0, 1.0, 1.0]") && stale.contains("[1.0, 0.25, 0.0625]"), "{stale}");
}

#[test]
fn pytorch_says_what_the_chapter_quotes() {
    let recording = include_str!("../../../lessons/lesson16/twin.a100.txt");
    for words in [
        "a block around the loop: [1.0, 1.0, 1.0]",
        "a disabled block around the loop: [1.0, 1.0, 1.0]",
        "a block for each forward: [1.0, 0.25, 0.0625]",
        "RuntimeError: Inference tensors cannot be saved for backward.",
        "ValueError: Attempting to unscale FP16 gradients.",
        "RuntimeError: mat1 and mat2 must have the same dtype, but got Float and Half",
    ] {
        assert!(recording.contains(words), "{words}");
    }
}

#[test]
fn sixteen_bits_round_as_the_chapter_says() -> Result<()> {
    let device = Device::from_env()?;
    let rounded =
        |value, dtype| Tensor::full(&[], value, DType::F32, &device)?.to_dtype(dtype)?.item();
    assert_eq!(rounded(1.001, DType::Bf16)?, 1.0);
    assert_eq!(rounded(2e-8, DType::F16)?, 0.0);
    assert!(rounded(2e-8, DType::Bf16)? > 0.0);
    assert_eq!(rounded(65_504.0, DType::F16)?, 65_504.0);
    assert_eq!(rounded(66_000.0, DType::F16)?, f32::INFINITY);
    Ok(())
}

//! The figures of the chapter, and the claims that it makes about them.

use vramlings_engine::prelude::*;
use vramlings_models::{Gpt, GptConfig};
use vramlings_pins::{Pins, remarks};

use crate::scenario::{BATCH, CONFIG, Learn, TOKENS, at_once, chunk_by_chunk, in_chunks};

const RECORDING: &str = include_str!("../../../lessons/lesson14/twin.recorded.txt");

#[test]
fn the_scenario_agrees_with_the_book_and_with_pytorch() {
    let mut pins = Pins::run(&crate::LESSON, env!("CARGO_MANIFEST_DIR"));
    let GptConfig { vocabulary, context, width, heads, layers } = CONFIG;
    let weights = (2 * vocabulary + context + 12 * layers * width) * width * 4;
    let (activation, logits) = (TOKENS * width * 4, TOKENS * vocabulary * 4);
    let attention_matrix = BATCH * heads * context * context * 4;
    let (activations, attention_matrices) = (16 * layers * activation, layers * attention_matrix);
    let budget = 3 * weights + activations + attention_matrices + 3 * logits;
    let peak = pins.peak("broken", "backward 2");
    assert!(peak.abs_diff(budget) < peak / 100);
    pins.byte_figures(&[
        ("weights", weights),
        ("state", 3 * weights),
        ("activation", activation),
        ("activations", activations),
        ("attention-matrix", attention_matrix),
        ("attention-matrices", attention_matrices),
        ("logits", logits),
        ("three-logits", 3 * logits),
        ("budget", budget),
    ]);

    let held = |program| pins.rise(program, "loss 2") / MIB;
    let top = |program| pins.peak(program, "backward 2").max(pins.peak(program, "loss 2")) / MIB;
    assert_eq!(held("chunked"), held("broken"));
    assert!(held("fixed") < held("broken") / 8);
    assert!(top("fixed") < top("chunked") && top("chunked") < top("broken"));
    let row = |program| format!("| `{program}` | {} | {} |", held(program), top(program));
    let rows = ["broken", "chunked", "fixed"].map(row).join("\n");
    pins.figure(
        "three-ways",
        format!("| Program | The loss adds, MiB | Peak, MiB |\n|---|---|---|\n{rows}"),
    );
    pins.figure("peak", peak / MIB);

    assert_eq!(pins.rise("lengths", "4 of 1024 tokens") / MIB, attention_matrices / 2 / MIB);
    let cache = pins.allocated("preallocated", "1024 tokens");
    assert_eq!(pins.allocated("grown", "1024 tokens"), cache);
    assert!(pins.reserved("grown", "1024 tokens") > 5 * cache);
    pins.byte_figures(&[("cache", cache), ("reserved", pins.reserved("grown", "1024 tokens"))]);
    assert_eq!(pins.allocated("bf16", "f32 forward"), 2 * pins.allocated("bf16", "bf16 forward"));
    pins.figure("attention", remarks(RECORDING, "attention"));
    let autocast = remarks(RECORDING, "autocast");
    let held: Vec<usize> = autocast.split(' ').filter_map(|word| word.parse().ok()).collect();
    assert!(held[1] > held[0], "the chapter says that autocast holds more");
    pins.figure("autocast", autocast);
    pins.check();
}

#[test]
fn the_three_ways_give_the_same_gradients() -> Result<()> {
    let device = Device::builder().backend(Backend::Sim).open()?;
    let config = GptConfig { vocabulary: 50, context: 8, width: 16, heads: 2, layers: 2 };
    let model = Gpt::new(config, &device)?;
    let (tokens, targets) =
        (Tensor::randint(50, &[2, 8], &device)?, Tensor::randint(50, &[16], &device)?);
    let gradients = |learn: Learn| -> Result<Vec<f32>> {
        model.zero_grad();
        let features = model.features(tokens.clone())?.reshape(&[16, 16])?;
        learn(model.head(), features, targets.clone(), &|| ())?;
        let values = model.parameters().into_iter().map(|weight| weight.grad().unwrap().to_vec());
        Ok(values.collect::<Result<Vec<_>>>()?.concat())
    };
    let expected = gradients(at_once)?;
    for learn in [in_chunks, chunk_by_chunk] {
        assert!(gradients(learn)?.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-5));
    }
    Ok(())
}

#[test]
fn bf16_loses_a_small_update() -> Result<()> {
    let mut weight = Tensor::full(&[], 1.0, DType::Bf16, &Device::cpu())?;
    weight.add_(0.001)?;
    assert_eq!(weight.item()?, 1.0);
    Ok(())
}

//! The figures of the chapter, and the claims that it makes about them.

use vramlings_engine::checkpoint;
use vramlings_engine::prelude::*;
use vramlings_pins::{Pins, remarks};

use crate::scenario::ACTIVATION;

#[test]
fn the_scenario_agrees_with_the_book_and_with_pytorch() {
    let mut pins = Pins::run(&crate::LESSON, env!("CARGO_MANIFEST_DIR"));
    let weights = pins.allocated("broken", "model");
    assert_eq!(pins.all_allocated("broken"), [weights]);
    assert_eq!(pins.rise("fixed", "forward"), 4 * MIB + 512);

    let cut = |label| pins.peak("cuts", label);
    assert!(cut("segments of 16") >= cut("no checkpoint"));
    assert!(cut("segments of 1") >= cut("no checkpoint"));
    assert!(cut("segments of 4") < cut("segments of 8").min(cut("segments of 2")));

    let step_peak = |program, how: &str| {
        ["forward", "backward"]
            .map(|half| pins.peak(program, &format!("{how}{half}")))
            .into_iter()
            .max()
            .unwrap()
    };
    assert!(step_peak("offload_deep", "offloaded ") < step_peak("offload_deep", "") * 3 / 5);
    assert_eq!(step_peak("offload_wide", "offloaded "), step_peak("offload_wide", ""));
    assert_eq!(pins.rise("offload_wide", "offloaded forward"), 512);

    let frozen = |label| pins.peak("frozen", label);
    assert!(frozen("first 12 frozen") < frozen("none frozen") / 2 + MIB);
    assert!(frozen("last 12 frozen") + MIB > frozen("none frozen"));

    let relu = |label| pins.peak("in_place", label);
    assert!(relu("inference, relu_") + 15 * MIB <= relu("inference, relu"));
    assert_eq!(relu("training, relu_"), relu("training, relu"));

    let recording = include_str!("../../../lessons/lesson12/twin.recorded.txt");
    assert!(recording.contains("modified by an inplace operation"));
    let masks = remarks(recording, "host-input");
    assert!(masks.contains("alone: the two runs draw different") && masks.ends_with("same masks"));
    pins.figure("host-input", masks);

    let peaks = [8, 4, 2, 1].map(|n| pins.peak("transformer", &format!("segments of {n}")));
    assert!(peaks.is_sorted_by(|longer, shorter| longer > shorter));
    let block_input = ACTIVATION.iter().product::<usize>() * 4;
    let saved_by_a_block = (peaks[0] - peaks[1]) as f64 / 4.0 / block_input as f64;
    assert!((saved_by_a_block - 16.0).abs() < 1.0, "{saved_by_a_block} activations");
    for (anchor, peak) in [("four-segments", peaks[1]), ("every-block", peaks[3])] {
        pins.figure(anchor, format!("{:.1} GiB", peak as f64 / GIB as f64));
    }
    pins.byte_figures(&[("weights", weights), ("block-input", block_input)]);
    pins.check();
}

#[test]
fn a_checkpoint_repeats_dropout_only_on_the_devices_of_its_inputs() -> Result<()> {
    for has_an_input_on_the_device in [false, true] {
        let device = Device::builder().backend(Backend::Sim).open()?;
        let weight = Tensor::ones(&[64], &device)?.requires_grad_()?;
        let (x, empty) = (Tensor::ones(&[64], &Device::cpu())?, Tensor::zeros(&[0], &device)?);
        let inputs = if has_an_input_on_the_device { vec![&x, &empty] } else { vec![&x] };
        let captured = weight.clone();
        let segment = move |x: &[Tensor]| x[0].clone().to(&device)?.mul(&captured)?.dropout(0.5);
        let output = checkpoint(segment, &inputs)?;
        output.clone().sum()?.backward()?;
        // With inputs of 1, the output and the true gradient are both the scaled mask.
        let is_right = weight.grad().unwrap().to_vec()? == output.to_vec()?;
        assert_eq!(is_right, has_an_input_on_the_device);
    }
    Ok(())
}

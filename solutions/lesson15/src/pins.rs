//! The figures of the chapter, and the claims that it makes about them.

use vramlings_engine::prelude::*;
use vramlings_pins::Pins;

use crate::scenario::{
    LARGE_CARD, SMALL_CARD, Train, Validate, run, train, train_fixed, validate, validate_fixed,
    validate_flat,
};

fn card(capacity: usize) -> Device {
    Device::builder().backend(Backend::Sim).capacity(capacity).open().unwrap()
}

fn losses(device: &Device, train: Train, validate: Validate) -> Result<Vec<f32>> {
    let mut losses = Vec::new();
    run(device, train, validate, |_, loss| losses.push(loss))?;
    Ok(losses)
}

#[test]
fn the_scenario_agrees_with_the_book_and_with_pytorch() -> Result<()> {
    let mut pins = Pins::run(&crate::LESSON, env!("CARGO_MANIFEST_DIR"));
    assert_eq!(pins.rise("flat", "validate 2"), 0);
    pins.byte_figures(&[
        ("card", SMALL_CARD),
        ("growth", pins.rise("measured", "validate 2")),
        ("baseline", pins.allocated("flat", "validate 3")),
    ]);

    let (device, mut moments, mut curve) = (card(LARGE_CARD), Vec::new(), Vec::new());
    run(&device, train, validate, |_, loss| {
        moments.push(device.explain());
        curve.push(loss);
    })?;
    assert_eq!(losses(&card(SMALL_CARD), train_fixed, validate_fixed)?, curve);
    pins.figure("difference", moments[5].since(&moments[3]));

    let peak = pins.peak("flat", "validate 1");
    let device = card(LARGE_CARD);
    // ANCHOR: peak
    let (outcome, at_peak) =
        device.explain_at(peak, || run(&device, train, validate_flat, |_, _| ()));
    // ANCHOR_END: peak
    outcome?;
    pins.figure("peak", at_peak.expect("the run reaches its own peak"));

    let with_views: Validate =
        |model, samples, device| no_grad(|| validate(model, samples, device));
    let all_but_one: [(Train, Validate); 3] =
        [(train, validate_fixed), (train_fixed, validate_flat), (train_fixed, with_views)];
    for (train, validate) in all_but_one {
        let error = losses(&card(SMALL_CARD), train, validate).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::OutOfMemory);
    }
    pins.check();
    Ok(())
}

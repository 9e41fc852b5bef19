//! Holders get their names from this very file.

use vramlings_engine::explain::Explanation;
use vramlings_engine::prelude::*;

fn gpu(index: usize) -> Result<Device> {
    Device::builder().backend(Backend::Dry).index(index).capacity(64 * MIB).open()
}

fn next_loss(model: &nn::Linear, device: &Device) -> Result<Tensor> {
    model.forward(Tensor::randn(&[4096, 256], device)?)?.mean()
}

#[track_caller]
fn assert_largest(explanation: &Explanation, expected: &str) {
    let text = explanation.holdings()[0].to_string();
    let (before, after) = text.lines().next().unwrap().split_once(" (").unwrap();
    let headline = format!("{before}{}", after.split_once(')').unwrap().1);
    assert!(headline.ends_with(expected), "{explanation}");
}

#[test]
fn one_helper_has_results_of_several_names() -> Result<()> {
    let device = gpu(0)?;
    let model = nn::Linear::new(256, 4, &device)?;
    let (loss, line) = (next_loss(&model, &device)?, line!());
    assert_largest(&device.explain(), "kept by `loss`");
    assert_eq!(device.explain().holdings()[0].holders()[0].line(), line);
    drop(loss);

    let mut history = Vec::new();
    for _ in 0..3 {
        let loss = next_loss(&model, &device)?;
        history.push(loss);
    }
    assert_largest(&device.explain(), "kept by 3 handles in `history`");
    Ok(())
}

#[test]
fn a_holder_on_another_device_says_so() -> Result<()> {
    let (first, second) = (gpu(0)?, gpu(1)?);
    let model = nn::Linear::new(256, 4, &second)?;
    let scores = model.forward(Tensor::randn(&[4096, 256], &second)?)?.to(&first)?;
    assert_largest(&second.explain(), "kept by `scores` on GPU 0");
    let _copy = scores.cpu()?;
    assert_largest(&second.explain(), "kept by `_copy` on the host");
    Ok(())
}

#[test]
fn a_peak_in_backward_knows_which_variables_are_alive() -> Result<()> {
    let device = gpu(0)?;
    let model = nn::Linear::new(256, 4, &device)?;
    let objective = next_loss(&model, &device)?;
    let (outcome, peak) =
        device.explain_at(device.memory_allocated() + 8192, || objective.backward());
    assert_largest(&peak.unwrap(), "kept by `objective`");
    outcome
}

#[test]
fn an_out_of_memory_error_names_the_variable() -> Result<()> {
    let device = gpu(0)?;
    let mut outputs = Vec::new();
    for _ in 0..3 {
        outputs.push(Tensor::zeros(&[MIB], &device)?);
    }
    let error = Tensor::zeros(&[GIB], &device).unwrap_err();
    assert!(error.holders().unwrap().contains("kept by 3 handles in `outputs`"), "{error}");
    Ok(())
}

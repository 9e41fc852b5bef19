//! Holders get their names from this very file.

use vramlings_engine::explain::Explanation;
use vramlings_engine::prelude::*;

fn gpu(index: usize) -> Result<Device> {
    Device::builder().backend(Backend::Dry).index(index).capacity(64 * MIB).open()
}

fn next_loss(model: &nn::Linear, device: &Device) -> Result<Tensor> {
    let loss = model.forward(Tensor::randn(&[4096, 256], device)?)?.mean()?;
    Ok(loss)
}

#[track_caller]
fn assert_largest(explanation: &Explanation, expected: &str) {
    let text = explanation.holdings()[0].to_string();
    let (before, after) = text.lines().next().unwrap().split_once(" (").unwrap();
    let headline = format!("{before}{}", after.split_once(')').unwrap().1);
    assert!(headline.ends_with(expected), "{explanation}");
}

#[test]
fn a_name_comes_with_the_line_that_it_stands_on() -> Result<()> {
    let device = gpu(0)?;
    let model = nn::Linear::new(256, 4, &device)?;
    let line = || device.explain().holdings()[0].holders()[0].line();
    let mean_of_a_batch_with_a_long_name =
        model.forward(Tensor::randn(&[4096, 256], &device)?)?.softmax(-1)?.mean()?;
    assert_eq!(line(), line!() - 2);
    assert_largest(&device.explain(), "kept by `mean_of_a_batch_with_a_long_name`");

    let renamed = mean_of_a_batch_with_a_long_name.named("mine");
    assert_eq!(line(), line!() - 1);
    assert_largest(&device.explain(), "kept by `mine`");

    let name = "yours";
    let _again = renamed.named(name);
    assert!(device.explain().to_string().contains("kept by `yours`\n"));
    Ok(())
}

#[test]
fn handles_keep_their_name_when_they_move() -> Result<()> {
    let device = gpu(0)?;
    let model = nn::Linear::new(256, 4, &device)?;
    let _losses = (0..3).map(|_| next_loss(&model, &device)).collect::<Result<Vec<_>>>()?;
    assert_largest(&device.explain(), "kept by 3 handles named `loss`");
    Ok(())
}

#[test]
fn a_holder_without_a_name_has_its_line_quoted() -> Result<()> {
    let device = gpu(0)?;
    let make = || Tensor::zeros(&[4], &device);
    let place = format!("engine/trace/tests/variables.rs:{}", line!() - 1);
    let _kept = make()?;
    let text = device.explain().to_string();
    assert!(text.contains(&format!("kept by 1 handle from `zeros` at {place}\n")), "{text}");
    let quote = format!("  {place} │ let make = || Tensor::zeros(&[4], &device);\n");
    assert!(text.ends_with(&quote), "{text}");
    Ok(())
}

#[test]
fn what_a_forward_makes_on_its_way_is_not_its_result() -> Result<()> {
    let device = gpu(0)?;
    let model = nn::Sequential::new().then(nn::Tanh).then(nn::Tanh).then(nn::Tanh);
    let x = Tensor::zeros(&[MIB], &device)?.requires_grad_()?;
    let (outcome, peak) = device.explain_at(16 * MIB, || {
        let y = model.forward(x.clone())?;
        y.sum()
    });
    let text = peak.unwrap().holdings()[0].to_string();
    assert!(text.contains("kept by 1 handle from `tanh`") && text.contains("│ let y ="), "{text}");
    drop(outcome?);

    let (outcome, peak) = device.explain_at(16 * MIB, || model.forward(x.clone())?.sum());
    assert_largest(&peak.unwrap(), "kept by the running `forward`");
    outcome.map(drop)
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
fn a_peak_in_backward_names_its_holders() -> Result<()> {
    let device = gpu(0)?;
    let model = nn::Linear::new(256, 4, &device)?;
    let objective = next_loss(&model, &device)?.mul(2.0)?;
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

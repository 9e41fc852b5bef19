use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict, rounded};

use super::{
    embed_all, expect_at_most, expect_rng_state, host_batches, noisy_loss, take_gradients,
};
use crate::exercises::last_batch as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let count = lab.count("batches", 3..=5, &[2]);
    let batch = lab.size("batch", 128..=160);
    let hidden = lab.size("hidden", 192..=256);
    let hidden_bytes = lab.unit("hidden activation", batch * hidden * 4);
    let model = nn::Sequential::new()
        .then(nn::Linear::without_bias(8, hidden, &device)?)
        .then(nn::BatchNorm::new(hidden, &device)?)
        .then(nn::Tanh)
        .then(nn::Dropout::new(0.25))
        .then(nn::Linear::new(hidden, 4, &device)?);
    let batches = host_batches(&vec![batch; count], 8, &device)?;

    let untrained = model.state_dict().to(&Device::cpu())?;
    let (start, watch) = (device.rng_state(), device.watch());
    let all = embed_all(&model, &batches, &device)?;
    let one_forward = watch.flops() / count as u64;
    noisy_loss(all)?.backward()?;
    let (end, flops) = (device.rng_state(), watch.flops());
    let gradient_bytes =
        model.parameters().iter().map(|weight| rounded(weight.storage_bytes())).sum();
    let expected = take_gradients(&model.parameters())?;
    let trained = model.state_dict().to(&Device::cpu())?;
    model.load_state_dict(&untrained)?;
    device.set_rng_state(start);

    // Only the running statistics may change.
    lab.may_change(model.state_dict().iter().map(|(_, tensor)| tensor));
    lab.read_only("the weights", model.parameters());
    lab.read_only("a batch", &batches);
    lab.step("model");
    let ((), usage) =
        lab.measure("trained", || exercise::train_on_all(&model, &batches, noisy_loss, &device))?;
    lab.expect_peak("on top of the model", 6 * hidden_bytes, usage.peak)?;
    lab.expect_values("the gradients", &expected, &take_gradients(&model.parameters())?)?;
    for ((name, expected), (_, actual)) in trained.iter().zip(model.state_dict().iter()) {
        if name.contains("running") {
            lab.expect_values("the running statistics", &expected.to_vec()?, &actual.to_vec()?)?;
        }
    }
    lab.expect_work(flops, usage)?;
    // Enough for a snapshot of the model as plain numbers.
    lab.expect_on_device(32 * hidden, usage)?;
    let rule = "The last batch should get one forward, and the others at most two.";
    expect_at_most(lab, flops + (count as u64 - 1) * one_forward, usage, rule)?;
    expect_rng_state(lab, end, &device)?;
    lab.expect_bytes("afterwards, on top of the model", gradient_bytes, usage.kept)
}

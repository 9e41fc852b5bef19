use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, State, Verdict};

use crate::exercises::soft_prompt as exercise;

pub fn check(lab: &Lab) -> Verdict {
    // Nobody will train the model afterwards.
    for state in [State::Frozen, State::TrainingMode, State::Gradients] {
        lab.allow_change(state);
    }
    let device = lab.device()?;
    let batch = lab.size("batch", 12..=20);
    let width = lab.size("width", 80..=120);
    let activation_bytes = lab.unit("activation", batch * width * 4);
    lab.unit("weight matrix", width * width * 4);

    let mut model = nn::Sequential::new();
    for _ in 0..6 {
        model = model.then(nn::Linear::new(width, width, &device)?).then(nn::Gelu);
    }
    let x = Tensor::randn(&[batch, width], &device)?;
    let target = Tensor::randn(&[batch, width], &device)?;
    let three_steps = |mut prompt: Tensor| {
        for _ in 0..3 {
            let leaf = prompt.requires_grad_()?;
            model.forward(x.clone().add(&leaf)?)?.mse_loss(&target)?.backward()?;
            let change = leaf.grad().expect("backward reaches the leaf").mul(0.5)?;
            prompt = leaf.detach().sub(change)?;
        }
        Ok::<_, Error>(prompt)
    };
    // The prompt has been tuned before, so it does not start at zero.
    let prompt = three_steps(Tensor::zeros(&[width], &device)?)?.requires_grad_()?;
    let watch = device.watch();
    let expected = three_steps(prompt.clone().detach())?;
    // A third of that arithmetic went into the weights' gradients.
    let flops = watch.flops() / 3 * 2;
    model.zero_grad();
    lab.may_change([&prompt]);
    lab.read_only("an argument", [&x, &target]);
    lab.step("arguments");

    let ((), usage) = lab.measure("tuned", || exercise::tune(&model, &prompt, &x, &target))?;
    lab.expect_bytes("after tuning, on top of the arguments", 0, usage.kept)?;
    lab.expect_peak("on top of the arguments", 11 * activation_bytes, usage.peak)?;
    lab.expect_tensor("the prompt's values", &expected, &prompt)?;
    lab.require(prompt.requires_grad(), "The prompt was left frozen.")?;
    lab.expect_work(flops, usage)?;
    lab.expect_on_device(6 * width, usage)
}

use vramlings_engine::live_graph_nodes;
use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict};

use super::{expect_no_graph, gradients, two_layers};
use crate::exercises::balancer as exercise;

/// Each with the step at which it joins. The last one's first batch is a held-out one.
const TASKS: [(&str, usize); 3] = [("depth", 1), ("colour", 1), ("edges", 6)];
const HELD_OUT_STEPS: [usize; 4] = [3, 4, 6, 7];
const STEP_WITHOUT_GRAD_MODE: usize = 7;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let batch = lab.size("batch", 20..=40);
    let features = lab.size("features", 30..=50);
    let hidden = lab.size("hidden", 100..=160);
    let outputs = lab.size("outputs", 8..=16);
    lab.unit("input", batch * features * 4);
    lab.unit("hidden activation", batch * hidden * 4);
    lab.unit("output", batch * outputs * 4);
    let scalar_bytes = lab.unit("scalar", 4);

    let model = two_layers([features, hidden, outputs], &device)?;
    let (model_bytes, nodes) = (lab.step("model"), live_graph_nodes());
    let (mut balancer, _) =
        lab.measure::<exercise::Balancer>("balancer", || Ok(exercise::Balancer::default()))?;
    let mut averages = [None; TASKS.len()];
    for step in 1..=7 {
        set_grad_enabled(step != STEP_WITHOUT_GRAD_MODE);
        let is_training = !HELD_OUT_STEPS.contains(&step);
        let tasks: Vec<_> = TASKS.into_iter().filter(|&(_, first)| first <= step).collect();
        for (index, (&(task, _), average)) in tasks.iter().zip(&mut averages).enumerate() {
            // The losses differ by task and by step, so that no other average gives these results.
            let x = Tensor::randn(&[batch, features], &device)?.mul((step + 4 * index) as f32)?;
            let new_loss = || model.forward(x.clone())?.pow(2.0)?.mean();
            let latest = new_loss()?.item()?;
            let divisor = average.map_or(latest, |old: f32| 0.9 * old + 0.1 * latest);
            *average = Some(divisor);

            let loss = new_loss()?;
            lab.read_only("a loss", [&loss]);
            let label =
                format!("{} {step}, {task}", if is_training { "training" } else { "held-out" });
            let (balanced, _) = lab.measure::<Tensor>(label, || balancer.balance(task, loss))?;
            lab.expect_values("the balanced losses", &[latest / divisor], &balanced.to_vec()?)?;
            lab.require(
                gradients(&model)?.is_empty(),
                "The balancer ran backward, which is up to its caller.",
            )?;
            if is_training {
                let actual = gradients_of(lab, balanced, &model)?;
                let expected = gradients_of(lab, new_loss()?.div(divisor)?, &model)?;
                lab.expect_values("the gradients", &expected, &actual)?;
            }
        }
        // An average may be a number, which takes no device memory, or a scalar tensor.
        let held = lab.step(format!("after step {step}")) - model_bytes;
        let allowed = held.min(tasks.len() * scalar_bytes);
        lab.expect_bytes(&format!("after step {step}, on top of the model"), allowed, held)?;
    }
    set_grad_enabled(true);
    expect_no_graph(lab, nodes)
}

fn gradients_of(lab: &Lab, loss: Tensor, model: &nn::Sequential) -> Verdict<Vec<f32>> {
    lab.require(
        loss.requires_grad(),
        "The balanced loss has no graph, so nothing can be learnt from it.",
    )?;
    loss.backward()?;
    let values = gradients(model)?;
    model.zero_grad();
    Ok(values)
}

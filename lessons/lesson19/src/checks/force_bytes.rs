use vramlings_engine::autograd;
use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict, predicted};

use crate::exercises::force_bytes as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let atoms = lab.size_in_steps("atoms", 16..=80, 16);
    let width = lab.size_in_steps("width", 8..=32, 8);
    let hidden = lab.size_in_steps("hidden", 40..=88, 8);
    let blocks = lab.count("blocks", 2..=5, &[1]);

    let mut model = nn::Sequential::new();
    for _ in 0..blocks {
        model = model.then(nn::Linear::without_bias(width, hidden, &device)?).then(nn::Relu);
        model = model.then(nn::Linear::without_bias(hidden, width, &device)?).then(nn::Tanh);
    }
    lab.step("model");
    let (_held, usage) = lab.measure("forces", || {
        let positions = Tensor::randn(&[atoms, width], &device)?.requires_grad_()?;
        let energy = model.forward(positions.clone())?.sum()?;
        let options = BackwardOptions::new().create_graph(true);
        Ok((autograd::grad(&energy, &[&positions], options)?, positions))
    })?;
    let predicted = predicted!(exercise::force_bytes(atoms, width, hidden, blocks));
    lab.expect_prediction("the bytes that the positions and forces hold", predicted, usage.kept)
}

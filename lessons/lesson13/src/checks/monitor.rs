use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict};

use crate::exercises::monitor as exercise;

pub fn check(lab: &Lab) -> Verdict {
    lab.name_no_holders();
    let device = lab.device()?;
    let batch = lab.size("batch", 40..=80);
    let inputs = lab.size("inputs", 10..=30);
    let width = lab.size("width", 90..=150);
    let layer = nn::Linear::without_bias(inputs, width, &device)?;
    let gradient_bytes = lab.unit("gradient", inputs * width * 4);
    let (centre, axis) = (Tensor::zeros(&[width], &device)?, Tensor::randn(&[width], &device)?);
    lab.may_change([&centre, &axis]);
    let mut monitor = exercise::Monitor { centre, axis, penalty: 0.0 };

    let start = lab.step("layer and monitor");
    let (mut readings, mut graph_nodes) = (Vec::new(), 0);
    for step in 1..=5 {
        let x = Tensor::rand(&[batch, inputs], &device)?;
        let watch = device.watch();
        let [centre, axis, penalty, gradient] = by_the_book(&monitor, &layer, &x)?;
        let flops = watch.flops();
        lab.read_only("the input", [&x]);
        let ((), usage) = lab.measure(format!("step {step}"), || monitor.train(&layer, x))?;
        readings.push(device.memory_allocated());
        graph_nodes = usage.graph_nodes;
        let are_vectors = [&monitor.centre, &monitor.axis].iter().all(|it| it.shape() == [width]);
        lab.require(are_vectors, "The centre and the axis must keep their shape, `[width]`.")?;
        lab.expect_values("the centre's values", &centre, &monitor.centre.to_vec()?)?;
        lab.expect_values("the axis's values", &axis, &monitor.axis.to_vec()?)?;
        lab.expect_values("the penalties", &penalty, &[monitor.penalty])?;
        let actual = layer.weight.get().grad().map_or(Ok(Vec::new()), |grad| grad.to_vec())?;
        lab.expect_values("the gradients", &gradient, &actual)?;
        lab.expect_work(flops, usage)?;
    }
    lab.expect_growth("step", 0, &readings)?;
    let left = readings[4] as isize - start as isize;
    lab.expect_bytes("on top of the layer and the two vectors", gradient_bytes, left)?;
    lab.require(
        graph_nodes <= 0,
        format!(
            "The device is flat, but each step leaves {graph_nodes} more graph nodes on the host."
        ),
    )
}

/// The next centre, axis, penalty and gradient. It leaves the layer with no gradient.
fn by_the_book(
    monitor: &exercise::Monitor,
    layer: &nn::Linear,
    x: &Tensor,
) -> Result<[Vec<f32>; 4]> {
    layer.zero_grad();
    let features = layer.forward(x.clone())?.tanh()?;
    let mean = features.clone().mean_dim(0, false)?;
    let centred = features.sub(&mean)?;
    let centre = monitor.centre.clone().to(x.device())?.mul(0.9)?.add(mean.clone().mul(0.1)?)?;
    let along = centred.clone().matmul(monitor.axis.clone().to(x.device())?)?;
    let pull = centred.clone().t()?.matmul(along)?;
    let axis = pull.clone().div(pull.pow(2.0)?.sum()?.sqrt()?)?;
    let penalty = mean.pow(2.0)?.sum()?;
    penalty.clone().sub(centred.pow(2.0)?.mean()?)?.backward()?;
    let gradient = layer.weight.get().grad().expect("backward reaches the weight");
    layer.zero_grad();
    Ok([centre.to_vec()?, axis.to_vec()?, penalty.to_vec()?, gradient.to_vec()?])
}

use std::cell::RefCell;
use std::rc::Rc;

use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict};

use crate::exercises::sweep as exercise;

pub fn check(lab: &Lab) -> Verdict {
    lab.name_no_holders();
    let device = lab.device()?;
    let batch = lab.size("batch", 10..=30);
    let inputs = lab.size("inputs", 40..=80);
    let outputs = lab.size("outputs", 40..=80);
    let x = Tensor::randn(&[batch, inputs], &device)?;
    let y = Tensor::randn(&[batch, outputs], &device)?;

    let log = Rc::new(RefCell::new(Vec::<f32>::new()));
    lab.read_only("the data", [&x, &y]);
    let (mut readings, mut expected) = (vec![lab.step("data")], Vec::new());
    for rate in [0.01, 0.03, 0.1] {
        let (start, watch) = (device.rng_state(), device.watch());
        expected.extend(gains(&x, &y, rate)?);
        let flops = watch.flops();
        device.set_rng_state(start);
        let ((), usage) =
            lab.measure(format!("rate {rate}"), || exercise::trial(&x, &y, rate, &log))?;
        lab.expect_values("the gains", &expected, &log.borrow())?;
        lab.expect_work(flops, usage)?;
        // The four gains may be worked out on the host.
        lab.expect_on_device(8 * (batch + inputs) * outputs, usage)?;
        readings.push(device.memory_allocated());
    }
    lab.expect_growth("trial", 0, &readings)?;
    // The host's memory is not counted, but a trial that lives on there still has the log.
    lab.require(
        Rc::strong_count(&log) == 1,
        "The device is flat, but the finished trials are still alive on the host.",
    )
}

fn gains(x: &Tensor, y: &Tensor, rate: f32) -> Result<Vec<f32>> {
    let layer = nn::Linear::without_bias(x.shape()[1], y.shape()[1], x.device())?;
    let mut optimizer = optim::Adam::new(layer.parameters(), rate)?;
    let mean_square = |tensor: Tensor| tensor.pow(2.0)?.mean()?.item();
    let step = |_| {
        optimizer.zero_grad();
        let output = layer.forward(x.clone())?;
        let gain = mean_square(output.clone())? / mean_square(layer.weight.get())?;
        output.mse_loss(y)?.backward()?;
        optimizer.step()?;
        Ok(gain)
    };
    (0..4).map(step).collect()
}

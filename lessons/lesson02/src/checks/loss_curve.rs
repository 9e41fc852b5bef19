use vramlings_engine::live_graph_nodes;
use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict, rounded};

use super::expect_no_graph;
use crate::exercises::loss_curve as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    // 128 losses fill one block to the last byte.
    let steps = lab.count("steps", 100..=170, &[1, 128, 129]);
    lab.unit("scalar", 4);

    let weights = Tensor::rand(&[steps], &device)?.requires_grad_()?;
    let (before, nodes) = (lab.step("weights"), live_graph_nodes());
    let (mut log, _) =
        lab.measure::<exercise::LossCurve>("new", || exercise::LossCurve::new(steps, &device))?;
    let loss_of = |step: usize| -> Result<Tensor> {
        let loss = weights.clone().select(0, step as isize)?.copy()?;
        loss.backward()?;
        weights.clear_grad();
        Ok(loss)
    };
    let (mut most, watch) = (0, device.watch());
    let mut record = |loss| -> Result<()> {
        log.record(loss)?;
        most = most.max(device.memory_allocated() - before);
        Ok(())
    };
    // The first losses are watched one by one. The rest share a row of the trace.
    let watched = steps.min(3);
    for step in 0..watched {
        let loss = loss_of(step)?;
        lab.read_only("a loss", [&loss]);
        lab.measure(format!("step {}", step + 1), || record(loss))?;
    }
    lab.measure(format!("{steps} steps"), || {
        (watched..steps).try_for_each(|step| record(loss_of(step)?))
    })?;
    lab.require(
        watch.reads() == 0,
        "`record` copied a value off the device, so training would wait for the GPU.",
    )?;
    lab.expect_bytes("for the full log", rounded(steps * 4), device.memory_allocated() - before)?;
    lab.expect_peak("of the log between steps", rounded(steps * 4), most)?;
    expect_no_graph(lab, nodes)?;
    let (curve, _) = lab.measure::<Tensor>("finish", || log.finish())?;
    lab.expect_tensor("the losses", &weights, &curve)?;
    lab.expect_exactly("the losses", &weights.to_vec()?, &curve.to_vec()?)
}

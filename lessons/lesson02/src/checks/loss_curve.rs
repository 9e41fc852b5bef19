use vramlings_engine::live_graph_nodes;
use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict, rounded};

use super::expect_no_graph;
use crate::exercises::loss_curve as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let steps = lab.size("steps", 100..=170);
    lab.unit("scalar", 4);

    let weights = Tensor::rand(&[steps], &device)?.requires_grad_()?;
    let (before, nodes) = (lab.step("weights"), live_graph_nodes());
    let (mut log, _) =
        lab.measure::<exercise::LossCurve>("new", || exercise::LossCurve::new(steps, &device))?;
    let (mut most, watch) = (0, device.watch());
    lab.measure(format!("{steps} steps"), || {
        for step in 0..steps {
            let loss = weights.clone().select(0, step as isize)?.copy()?;
            loss.backward()?;
            weights.clear_grad();
            lab.read_only("a loss", [&loss]);
            log.record(loss)?;
            most = most.max(device.memory_allocated() - before);
        }
        Ok(())
    })?;
    lab.require(
        watch.reads() == 0,
        "`record` copied a value off the device, so training would wait for the GPU.",
    )?;
    lab.expect_bytes("for the full log", rounded(steps * 4), device.memory_allocated() - before)?;
    lab.expect_peak("of the log between steps", rounded(steps * 4), most)?;
    expect_no_graph(lab, nodes)?;
    let (curve, _) = lab.measure::<Tensor>("finish", || log.finish())?;
    lab.expect_tensor("the losses", &weights, &curve)
}

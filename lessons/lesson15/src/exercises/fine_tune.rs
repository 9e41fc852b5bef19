//! Fix: training one layer on top of a fixed backbone should take little room. There are several
//! faults, and the check names none.
//!
//! A batch, an activation and a layer's weight all have the same size here: call it a unit.
//!
//! Target: the same report and the same trained head. On top of the two models, the peak is at most
//! 12 units. Afterwards, nothing is left but the report. With no batches, `best` is empty.

use vramlings_engine::prelude::*;

pub struct Report {
    pub losses: Vec<f32>,
    /// How far the head's weight was from its start, as a mean square, summed over the steps.
    pub drift: f32,
    /// The head as it was when it gave its lowest loss, on the device or on the host.
    pub best: nn::StateDict,
}

/// Trains `head` on the features of `backbone`, which is never to be trained again.
pub fn fine_tune(
    backbone: &nn::Sequential,
    head: &nn::Linear,
    batches: impl Iterator<Item = Result<(Tensor, Tensor)>>,
) -> Result<Report> {
    // TODO: find the faults, and mend them all.
    let mut optimizer = optim::Sgd::new(head.parameters(), 20.0)?;
    let start = head.weight.get().detach().copy()?;
    let mut drift = Tensor::zeros(&[], start.device())?;
    let (mut losses, mut snapshots) = (Vec::new(), Vec::new());
    for batch in batches {
        let (x, target) = batch?;
        let loss = head.forward(backbone.forward(x)?)?.mse_loss(target)?;
        snapshots.push(head.state_dict().copy()?);
        losses.push(loss.item()?);
        loss.backward()?;
        optimizer.step()?;
        optimizer.zero_grad();
        drift.add_(head.weight.get().sub(&start)?.pow(2.0)?.mean()?)?;
    }
    let lowest = (0..losses.len()).min_by(|&a, &b| losses[a].total_cmp(&losses[b]));
    let best = lowest.map(|step| snapshots.swap_remove(step)).unwrap_or_default();
    Ok(Report { losses, drift: drift.item()?, best })
}

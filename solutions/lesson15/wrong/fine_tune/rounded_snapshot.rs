//! The snapshot waits in 16 bits, so it is not the head as it was.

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
    let mut optimizer = optim::Sgd::new(head.parameters(), 20.0)?;
    let start = head.weight.get().detach().copy()?;
    let mut drift = Tensor::zeros(&[], start.device())?;
    let (mut losses, mut best) = (Vec::new(), nn::StateDict::default());
    for batch in batches {
        let (x, target) = batch?;
        let loss = head.forward(no_grad(|| backbone.forward(x))?)?.mse_loss(target)?;
        let value = loss.item()?;
        if losses.iter().all(|&earlier| value < earlier) {
            best = head.state_dict().copy()?;
            for (_, weight) in best.iter() {
                weight.clone().copy_(weight.clone().to_dtype(DType::F16)?)?;
            }
        }
        losses.push(value);
        loss.backward()?;
        optimizer.step()?;
        optimizer.zero_grad();
        drift.add_(head.weight.get().detach().sub(&start)?.pow(2.0)?.mean()?)?;
    }
    Ok(Report { losses, drift: drift.item()?, best })
}

//! One GPU's part in training a stack of linear layers and `tanh`, under each strategy.

use vramlings_engine::prelude::*;
use vramlings_engine::{Context, Function};

use crate::group::Group;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Strategy {
    OneGpu,
    /// PyTorch's `DistributedDataParallel`.
    Ddp,
    /// DDP with a `ZeroRedundancyOptimizer`.
    ShardState,
    /// `fully_shard` with `reshard_after_forward=False`.
    ShardGradients,
    /// `fully_shard`.
    ShardWeights,
}

pub struct Rank {
    strategy: Strategy,
    group: Group,
    /// Whole weights, or this rank's shards of them.
    pub weights: Vec<Tensor>,
    /// Under DDP, room for all the gradients.
    bucket: Option<Tensor>,
    optimizer: optim::AdamW,
}

impl Rank {
    /// Every rank must start from the same weights. Those that need no gradient stay frozen.
    pub fn new(strategy: Strategy, group: &Group, mut weights: Vec<Tensor>) -> Result<Rank> {
        if matches!(strategy, Strategy::ShardGradients | Strategy::ShardWeights) {
            for weight in &mut weights {
                *weight = own_shard(weight, group)?;
            }
        }
        let mut trained = trainable(&weights);
        let mut bucket = None;
        if matches!(strategy, Strategy::Ddp | Strategy::ShardState) {
            let count = trained.iter().map(Tensor::numel).sum();
            bucket = Some(Tensor::zeros(&[count], trained[0].device())?.named("bucket"));
        }
        if strategy == Strategy::ShardState {
            trained = own_weights(trained, group);
        }
        let optimizer = optim::AdamW::new(trained, 1e-3)?;
        Ok(Rank { strategy, group: group.clone(), weights, bucket, optimizer })
    }

    pub fn loss(&self, mut x: Tensor) -> Result<Tensor> {
        for weight in &self.weights {
            let out = match self.strategy {
                Strategy::ShardGradients | Strategy::ShardWeights => {
                    let reshard_after_forward = self.strategy == Strategy::ShardWeights;
                    let layer = ShardedLinear { group: self.group.clone(), reshard_after_forward };
                    layer.apply(&[&x, weight])?
                }
                _ => x.linear(weight, None)?,
            };
            x = out.tanh()?;
        }
        Ok(x.mean()?.named("loss"))
    }

    /// Leaves this rank with the mean of all the ranks' gradients, or with its shards of that.
    pub fn backward(&self, loss: Tensor) -> Result<()> {
        loss.backward()?;
        let gradients: Vec<Tensor> = self.weights.iter().filter_map(Tensor::grad).collect();
        let ranks = self.group.size();
        match &self.bucket {
            Some(bucket) => average(gradients, bucket.clone(), &self.group),
            // Backward has added the ranks' gradients up already.
            None => gradients.into_iter().try_for_each(|mut sum| sum.div_(ranks as f32)),
        }
    }

    pub fn update(&mut self) -> Result<()> {
        self.optimizer.step()?;
        if self.strategy == Strategy::ShardState {
            share_updates(trainable(&self.weights), &self.group)?;
        }
        Ok(())
    }

    pub fn zero_grad(&self) {
        self.weights.iter().for_each(Tensor::clear_grad);
    }
}

fn trainable(weights: &[Tensor]) -> Vec<Tensor> {
    weights.iter().filter(|weight| weight.requires_grad()).cloned().collect()
}

// ANCHOR: average
/// Replaces each gradient with its mean over all the ranks, in a single collective.
fn average(mut gradients: Vec<Tensor>, mut bucket: Tensor, group: &Group) -> Result<()> {
    let (mut places, mut start) = (Vec::new(), 0);
    for gradient in &gradients {
        let place = bucket.clone().narrow(0, start, gradient.numel())?;
        let mut place = place.reshape(gradient.shape())?; // a view of the bucket
        place.copy_(gradient)?;
        places.push(place);
        start += gradient.numel();
    }
    group.all_reduce(&mut bucket)?;
    bucket.div_(group.size() as f32)?;
    for (gradient, place) in gradients.iter_mut().zip(places) {
        gradient.copy_(place)?;
    }
    Ok(())
}
// ANCHOR_END: average

// ANCHOR: shard_state
/// The weights that this rank's optimizer gets. They are dealt out to the ranks like cards.
fn own_weights(weights: Vec<Tensor>, group: &Group) -> Vec<Tensor> {
    weights.into_iter().skip(group.rank()).step_by(group.size()).collect()
}

/// After the optimizer's step, each weight's owner sends it to all the other ranks.
fn share_updates(mut weights: Vec<Tensor>, group: &Group) -> Result<()> {
    for (index, weight) in weights.iter_mut().enumerate() {
        group.broadcast(weight, index % group.size())?;
    }
    Ok(())
}
// ANCHOR_END: shard_state

// ANCHOR: own_shard
/// This rank's rows of a weight. They are copied, because a view would keep the whole weight.
fn own_shard(weight: &Tensor, group: &Group) -> Result<Tensor> {
    let rows = weight.shape()[0] / group.size();
    let shard = weight.clone().detach().narrow(0, group.rank() * rows, rows)?.copy()?;
    shard.set_requires_grad(weight.requires_grad())?;
    Ok(shard)
}
// ANCHOR_END: own_shard

// ANCHOR: sharded_linear
/// A linear layer whose inputs are `x` and this rank's shard of the weight.
struct ShardedLinear {
    group: Group,
    reshard_after_forward: bool,
}

impl Function for ShardedLinear {
    const NAME: &str = "ShardedLinearBackward";

    fn forward(&self, context: &mut Context, inputs: &[Tensor]) -> Result<Tensor> {
        let (x, shard) = (&inputs[0], &inputs[1]);
        let weight = self.group.all_gather(shard)?;
        context.save_for_backward(x);
        context.save_for_backward(if self.reshard_after_forward { shard } else { &weight });
        x.clone().linear(&weight, None)
    }

    fn backward(&self, context: &Context, grad: Tensor) -> Result<Vec<Option<Tensor>>> {
        let (x, saved) = (&context.saved_tensors()[0], &context.saved_tensors()[1]);
        let weight =
            if self.reshard_after_forward { self.group.all_gather(saved)? } else { saved.clone() };
        let (mut x_grad, mut shard_grad) = (None, None);
        if context.needs_input_grad(0) {
            x_grad = Some(grad.clone().matmul(&weight)?);
        }
        if context.needs_input_grad(1) {
            let whole_grad = grad.t()?.matmul(x)?; // freed at the closing brace
            shard_grad = Some(self.group.reduce_scatter(&whole_grad)?);
        }
        Ok(vec![x_grad, shard_grad])
    }
}
// ANCHOR_END: sharded_linear

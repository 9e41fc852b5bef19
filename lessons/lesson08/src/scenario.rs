//! A triplet loss needs the embeddings of many batches, and one batch's graph fills the card.

use vramlings_engine::Conv2dOptions;
use vramlings_engine::prelude::*;
use vramlings_harness::{Program, Trace};

pub const PROGRAMS: &[Program] = &[
    Program::new("broken", "embed every batch, with its graph", broken),
    Program::new("detached", "detach the embeddings, and lose the gradients", detached),
    Program::new("ordinary", "for comparison, a loss for each batch", ordinary),
    Program::new("fixed", "the gradient cache", fixed),
];

pub const BATCH: usize = 32;
pub const WIDTH: usize = 128;
pub const MARGIN: f32 = 0.2;

/// Two blocks of convolution, batch norm and ReLU, with dropout between them.
pub struct Encoder {
    features: nn::Sequential,
    head: nn::Linear,
}

impl Encoder {
    pub fn new(channels: usize, dropout: f32, device: &Device) -> Result<Encoder> {
        let conv = |inputs| {
            nn::Conv2d::without_bias(inputs, channels, 3, Conv2dOptions::new().padding(1), device)
        };
        let features = nn::Sequential::new()
            .then(conv(3)?)
            .then(nn::BatchNorm::new(channels, device)?)
            .then(nn::Relu)
            .then(nn::Dropout::new(dropout))
            .then(conv(channels)?)
            .then(nn::BatchNorm::new(channels, device)?)
            .then(nn::Relu);
        Ok(Encoder { features, head: nn::Linear::new(channels, WIDTH, device)? })
    }
}

impl Module for Encoder {
    fn parts(&self) -> nn::Parts {
        nn::Parts::new().child("features", &self.features).child("head", &self.head)
    }
}

impl Layer for Encoder {
    fn forward(&self, images: Tensor) -> Result<Tensor> {
        let shape = [images.shape()[0], self.head.weight.get().shape()[1]];
        self.head.forward(self.features.forward(images)?.global_avg_pool2d()?.reshape(&shape)?)
    }
}

// ANCHOR: loss
/// Each photo should be nearer to the farthest photo of its own person than to anyone else's.
pub fn hard_triplet_loss(embeddings: Tensor, people: &[usize]) -> Result<Tensor> {
    let (positives, negatives) = mine(embeddings.clone().detach(), people)?;
    let distance =
        |to| embeddings.clone().index_select(0, to)?.sub(&embeddings)?.pow(2.0)?.sum_dim(1, false);
    distance(&positives)?.sub(distance(&negatives)?)?.add(MARGIN)?.relu()?.mean()
}
// ANCHOR_END: loss

/// For each row, the farthest row of the same person, and the nearest row of another.
fn mine(embeddings: Tensor, people: &[usize]) -> Result<(Tensor, Tensor)> {
    let squares = embeddings.clone().pow(2.0)?.sum_dim(1, true)?;
    let products = embeddings.clone().matmul(embeddings.t()?)?;
    let distances = products.mul(-2.0)?.add(&squares)?.add(squares.t()?)?;
    let largest = |scores: Tensor, is_same: bool| {
        let penalty = |a, b| if (a == b) == is_same { 0.0 } else { f32::NEG_INFINITY };
        let mask: Vec<f32> =
            people.iter().flat_map(|a| people.iter().map(move |b| penalty(a, b))).collect();
        Tensor::from_slice(&mask, scores.shape(), scores.device())?.add(scores)?.argmax(1, false)
    };
    Ok((largest(distances.clone(), true)?, largest(distances.neg()?, false)?))
}

// ANCHOR: cache
/// Adds the gradients of one loss over all the batches, which are on the host. Returns the loss.
pub fn cached_backward(
    model: &dyn Layer,
    batches: &[Tensor],
    loss_fn: &dyn Fn(Tensor) -> Result<Tensor>,
    device: &Device,
) -> Result<Tensor> {
    let embed = |batch: &Tensor| model.forward(batch.clone().to(device)?);
    let (start, state) = (device.rng_state(), model.state_dict().to(&Device::cpu())?);

    // 1. Every embedding, without a graph.
    let embeddings =
        no_grad(|| Tensor::cat(&batches.iter().map(embed).collect::<Result<Vec<_>>>()?, 0))?;

    // 2. The loss, and its gradient for the embeddings.
    let embeddings = embeddings.requires_grad_()?;
    let loss = loss_fn(embeddings.clone())?;
    loss.backward()?;
    let gradient = embeddings.grad().expect("the loss depends on the embeddings");
    let loss = loss.detach().cpu()?;
    drop(embeddings);

    // 3. Back to how things were before step 1, for dropout and for batch norm.
    let end = device.rng_state();
    device.set_rng_state(start);
    model.load_state_dict(&state)?;

    // 4. Each batch again, with a graph, and backward from its rows of the gradient.
    let mut row = 0;
    for batch in batches {
        let rows = gradient.clone().narrow(0, row, batch.shape()[0])?;
        embed(batch)?.backward_with(BackwardOptions::new().gradient(rows))?;
        row += batch.shape()[0];
    }
    device.set_rng_state(end);
    Ok(loss)
}
// ANCHOR_END: cache

/// Who is in each photo. Everyone has four, spread over the batches.
pub fn people(photos: usize) -> Vec<usize> {
    (0..photos).map(|photo| photo % (photos / 4)).collect()
}

/// A card of 1200 MiB that only counts bytes, an encoder on it, and eight batches on the host.
fn setup(trace: &Trace) -> Result<(Device, Encoder, Vec<Tensor>)> {
    let device = trace.device_with(|card| card.backend(Backend::Dry).capacity(1200 * MIB))?;
    let model = Encoder::new(64, 0.1, &device)?;
    trace.step("model");
    // `dry` ignores values, so one batch of zeros can stand for all.
    let batch = Tensor::zeros(&[BATCH, 3, 128, 128], &Device::cpu())?;
    Ok((device, model, vec![batch; 8]))
}

fn broken(trace: &Trace) -> Result<()> {
    let (device, model, batches) = setup(trace)?;
    // ANCHOR: broken
    let mut embeddings = Vec::new();
    for batch in batches {
        embeddings.push(model.forward(batch.to(&device)?)?.named("embeddings"));
        trace.step(format!("batch {}", embeddings.len()));
    }
    hard_triplet_loss(Tensor::cat(&embeddings, 0)?, &people(8 * BATCH))?.backward()
    // ANCHOR_END: broken
}

fn detached(trace: &Trace) -> Result<()> {
    let (device, model, batches) = setup(trace)?;
    // ANCHOR: detached
    let mut embeddings = Vec::new();
    for batch in batches {
        embeddings.push(model.forward(batch.to(&device)?)?.detach());
    }
    let all = Tensor::cat(&embeddings, 0)?.requires_grad_()?;
    trace.step("8 batches");
    hard_triplet_loss(all.clone(), &people(8 * BATCH))?.backward()?;
    // ANCHOR_END: detached
    let reached = model.parameters().iter().filter_map(Tensor::grad).count();
    trace.note(format!("after backward, {reached} of the model's weights have a gradient"));
    Ok(())
}

fn ordinary(trace: &Trace) -> Result<()> {
    let (device, model, batches) = setup(trace)?;
    for batch in batches {
        let embeddings = model.forward(batch.to(&device)?)?;
        hard_triplet_loss(embeddings.clone(), &people(BATCH))?.backward()?;
    }
    trace.step("8 batches");
    Ok(())
}

fn fixed(trace: &Trace) -> Result<()> {
    let (device, model, batches) = setup(trace)?;
    for count in [2, 4, 8] {
        let loss_fn = |embeddings| hard_triplet_loss(embeddings, &people(count * BATCH));
        cached_backward(&model, &batches[..count], &loss_fn, &device)?;
        trace.step(format!("{count} batches"));
        model.zero_grad();
    }
    Ok(())
}

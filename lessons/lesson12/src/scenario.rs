//! A model whose graph does not fit, with nothing leaked: four ways to save less.

use vramlings_engine::prelude::*;
use vramlings_engine::{AttentionOptions, checkpoint, save_on_cpu};
use vramlings_harness::{Program, Trace};

pub const PROGRAMS: &[Program] = &[
    Program::new("broken", "one graph is too much for the card", broken),
    Program::new("fixed", "checkpoint it in four segments", fixed),
    Program::new("cuts", "how many segments are best", cuts),
    Program::new("transformer", "how many segments are best for a transformer", transformer),
    Program::new("offload_deep", "offloading, where it lowers the peak", offload_deep),
    Program::new("offload_wide", "offloading, where it does not", offload_wide),
    Program::new("frozen", "freeze the first layers, or the last", frozen),
    Program::new("in_place", "relu and relu_, with and without a graph", in_place),
    Program::new("overwritten", "the error that an in-place op can cause", overwritten),
];

const SMALL_CARD: usize = 18 * MIB;

// ANCHOR: setup
/// Each weight takes 256 KiB.
fn layers(count: usize, device: &Device) -> Result<nn::Sequential> {
    let mut model = nn::Sequential::new();
    for _ in 0..count {
        model = model.then(nn::Linear::without_bias(256, 256, device)?).then(nn::Tanh);
    }
    Ok(model)
}

/// A batch takes 1 MiB, and so does each activation.
fn new_batch(device: &Device) -> Result<Tensor> {
    Tensor::randn(&[1024, 256], device)
}
// ANCHOR_END: setup

/// The sixteen layers, in `count` equal groups.
fn segments(count: usize, device: &Device) -> Result<Vec<nn::Sequential>> {
    (0..count).map(|_| layers(16 / count, device)).collect()
}

// ANCHOR: checkpointed
fn checkpointed(segments: &[nn::Sequential], mut x: Tensor) -> Result<Tensor> {
    for segment in segments {
        let segment = segment.clone(); // a handle for the graph to keep, not a copy of the weights
        x = checkpoint(move |inputs| segment.forward(inputs[0].clone()), &[&x])?;
    }
    Ok(x)
}
// ANCHOR_END: checkpointed

fn broken(trace: &Trace) -> Result<()> {
    let device = trace.device_with(|card| card.capacity(SMALL_CARD))?;
    // ANCHOR: broken
    let model = layers(16, &device)?;
    trace.step("model");
    let loss = model.forward(new_batch(&device)?)?.mean()?;
    trace.step("forward");
    loss.backward()?;
    trace.step("backward");
    // ANCHOR_END: broken
    Ok(())
}

fn fixed(trace: &Trace) -> Result<()> {
    let device = trace.device_with(|card| card.capacity(SMALL_CARD))?;
    let model = segments(4, &device)?;
    trace.step("model");
    let loss = checkpointed(&model, new_batch(&device)?)?.mean()?;
    trace.step("forward");
    loss.backward()?;
    trace.step("backward");
    Ok(())
}

fn cuts(trace: &Trace) -> Result<()> {
    let device = trace.device()?;
    let (model, plain) = (layers(16, &device)?, device.watch());
    model.forward(new_batch(&device)?)?.mean()?.backward()?;
    let plain_flops = plain.flops();
    trace.step("no checkpoint");
    drop(model);
    for count in [1, 2, 4, 8, 16] {
        let (model, watch) = (segments(count, &device)?, device.watch());
        checkpointed(&model, new_batch(&device)?)?.mean()?.backward()?;
        trace.step(format!("segments of {}", 16 / count));
        if count == 16 {
            let ratio = watch.flops() as f64 / plain_flops as f64;
            trace.note(format!("{ratio:.2} times the arithmetic of the first row"));
        }
    }
    Ok(())
}

/// The activations of the transformer: `[batch, tokens, width]`.
pub const ACTIVATION: [usize; 3] = [8, 2048, 512];
const HEADS: usize = 8;

/// A transformer block with fused attention.
#[derive(Clone)]
struct Block {
    query_key_value: nn::Sequential,
    attention_output: nn::Linear,
    mlp: nn::Sequential,
}

impl Block {
    fn new(device: &Device) -> Result<Block> {
        let width = ACTIVATION[2];
        let norm =
            || nn::LayerNorm::new(width, device).map(|norm| nn::Sequential::new().then(norm));
        Ok(Block {
            query_key_value: norm()?.then(nn::Linear::new(width, 3 * width, device)?),
            attention_output: nn::Linear::new(width, width, device)?,
            mlp: norm()?
                .then(nn::Linear::new(width, 4 * width, device)?)
                .then(nn::Gelu)
                .then(nn::Linear::new(4 * width, width, device)?),
        })
    }

    fn attend(&self, x: Tensor) -> Result<Tensor> {
        let [batch, tokens, width] = ACTIVATION;
        let by_head = [batch, tokens, 3 * HEADS, width / HEADS];
        let parts =
            self.query_key_value.forward(x)?.reshape(&by_head)?.transpose(1, 2)?.chunk(3, 1)?;
        let causal = AttentionOptions::new().causal(true);
        let heads = parts[0].clone().scaled_dot_product_attention(&parts[1], &parts[2], causal)?;
        self.attention_output.forward(heads.transpose(1, 2)?.reshape(&ACTIVATION)?)
    }
}

impl Module for Block {
    fn parts(&self) -> nn::Parts {
        nn::Parts::new()
            .child("query_key_value", &self.query_key_value)
            .child("attention_output", &self.attention_output)
            .child("mlp", &self.mlp)
    }
}

impl Layer for Block {
    fn forward(&self, x: Tensor) -> Result<Tensor> {
        let x = x.clone().add(self.attend(x.clone())?)?;
        x.clone().add(self.mlp.forward(x.clone())?)
    }
}

fn transformer(trace: &Trace) -> Result<()> {
    let device = trace.device_with(|card| card.backend(Backend::Dry).capacity(12 * GIB))?;
    let blocks = (0..16).map(|_| Block::new(&device)).collect::<Result<Vec<_>>>()?;
    let in_sequence =
        |blocks: &[Block]| blocks.iter().cloned().fold(nn::Sequential::new(), nn::Sequential::then);
    let model = in_sequence(&blocks);
    model.forward(Tensor::randn(&ACTIVATION, &device)?)?.mean()?.backward()?;
    model.zero_grad();
    trace.step("no checkpoint");
    for length in [8, 4, 2, 1] {
        let segments: Vec<_> = blocks.chunks(length).map(in_sequence).collect();
        checkpointed(&segments, Tensor::randn(&ACTIVATION, &device)?)?.mean()?.backward()?;
        model.zero_grad();
        trace.step(format!("segments of {length}"));
    }
    Ok(())
}

/// One training step as it is, and one with the saved tensors on the host.
fn compare_offloading(
    trace: &Trace,
    model: &dyn Module,
    forward: impl Fn() -> Result<Tensor>,
) -> Result<()> {
    trace.step("model");
    let loss = forward()?.named("loss");
    trace.step("forward");
    loss.backward()?;
    drop(loss);
    model.zero_grad();
    trace.step("backward");

    // ANCHOR: offload
    let loss = save_on_cpu(forward)?.named("loss");
    trace.step("offloaded forward");
    loss.backward()?;
    // ANCHOR_END: offload
    drop(loss);
    model.zero_grad();
    trace.step("offloaded backward");
    Ok(())
}

fn offload_deep(trace: &Trace) -> Result<()> {
    let device = trace.device()?;
    let model = layers(16, &device)?;
    compare_offloading(trace, &model, || model.forward(new_batch(&device)?)?.mean())
}

fn offload_wide(trace: &Trace) -> Result<()> {
    let device = trace.device()?;
    let head = nn::Linear::without_bias(256, 4096, &device)?;
    let (x, labels) = (new_batch(&device)?, Tensor::randint(4096, &[1024], &device)?);
    compare_offloading(trace, &head, || head.forward(x.clone())?.cross_entropy(&labels))
}

fn frozen(trace: &Trace) -> Result<()> {
    let device = trace.device()?;
    // ANCHOR: frozen
    for (label, frozen) in
        [("none frozen", 0..0), ("first 12 frozen", 0..12), ("last 12 frozen", 4..16)]
    {
        let model = layers(16, &device)?;
        for weight in &model.parameters()[frozen] {
            weight.set_requires_grad(false)?;
        }
        model.forward(new_batch(&device)?)?.mean()?.backward()?;
        trace.step(label);
    }
    // ANCHOR_END: frozen
    Ok(())
}

fn in_place(trace: &Trace) -> Result<()> {
    let device = trace.device()?;
    // ANCHOR: in_place
    let widen = nn::Linear::without_bias(256, 4096, &device)?; // its output takes 16 MiB
    trace.step("model");
    let with_relu = || widen.forward(new_batch(&device)?)?.relu()?.mean();
    let with_relu_ = || {
        let mut hidden = widen.forward(new_batch(&device)?)?;
        hidden.relu_()?;
        hidden.mean()
    };
    no_grad(with_relu)?;
    trace.step("inference, relu");
    no_grad(with_relu_)?;
    trace.step("inference, relu_");

    with_relu()?.backward()?;
    widen.zero_grad();
    trace.step("training, relu");
    with_relu_()?.backward()?;
    widen.zero_grad();
    trace.step("training, relu_");
    // ANCHOR_END: in_place
    Ok(())
}

fn overwritten(trace: &Trace) -> Result<()> {
    let device = trace.device()?;
    let model = layers(1, &device)?;
    // ANCHOR: overwritten
    let mut hidden = model.forward(new_batch(&device)?)?; // ends in tanh
    hidden.add_(1.0)?;
    trace.step("forward");
    let outcome = hidden.mean()?.backward();
    // ANCHOR_END: overwritten
    if let Err(error) = outcome {
        // The message also gives the path and line of both ops, which are left out here.
        let cause = error.message().split("): ").last().unwrap_or_default();
        trace.note(format!("backward of tanh: {}", cause.split(" at ").next().unwrap_or(cause)));
    }
    Ok(())
}

//! Fused attention: what it saves, and the inputs with which it silently is not fused.

use vramlings_engine::prelude::*;
use vramlings_engine::{AttentionOptions, Card, checkpoint};
use vramlings_harness::{Program, Trace};

pub const PROGRAMS: &[Program] = &[
    Program::new("broken", "attention with one head and no batch", broken).on(Card::A100),
    Program::new("fixed", "the same with four dimensions", fixed).on(Card::A100),
    Program::new("saved", "what each form of attention saves", saved).on(Card::A100),
    Program::new("fallbacks", "which inputs get a fused kernel", fallbacks).on(Card::A100),
    Program::new("masks", "what a mask costs in four layers", masks).on(Card::A100),
    Program::new("shared_keys", "keys repeated, and keys shared", shared_keys).on(Card::A100),
];

/// `[batch, heads, length, head size]`, which takes 4 MiB in `bf16`.
const SHAPE: [usize; 4] = [4, 8, 1024, 64];

/// It counts bytes but computes nothing, so a large attention matrix takes no time and no RAM.
fn dry_device(trace: &Trace) -> Result<Device> {
    trace.device_with(|device| device.backend(Backend::Dry))
}

#[track_caller]
fn random(shape: &[usize], device: &Device) -> Result<Tensor> {
    Tensor::randn(shape, device)?.to_dtype(DType::Bf16)
}

// ANCHOR: attend
fn attend(q: Tensor, k: Tensor, v: Tensor) -> Result<Tensor> {
    q.scaled_dot_product_attention(&k, &v, AttentionOptions::new())
}
// ANCHOR_END: attend

fn broken(trace: &Trace) -> Result<()> {
    let device = trace.device()?;
    // ANCHOR: broken
    let q = random(&[4096, 64], &device)?; // 0.5 MiB of bf16
    let k = random(&[4096, 64], &device)?;
    let v = random(&[4096, 64], &device)?;
    trace.step("inputs");
    let _output = attend(q.clone(), k.clone(), v.clone())?;
    trace.step("attention");
    // ANCHOR_END: broken
    Ok(())
}

fn fixed(trace: &Trace) -> Result<()> {
    let device = trace.device()?;
    let q = random(&[4096, 64], &device)?;
    let k = random(&[4096, 64], &device)?;
    let v = random(&[4096, 64], &device)?;
    trace.step("inputs");
    // ANCHOR: fixed
    let batched = |x: &Tensor| x.clone().reshape(&[1, 1, 4096, 64]); // a view, not a copy
    let _output = attend(batched(&q)?, batched(&k)?, batched(&v)?)?.reshape(&[4096, 64])?;
    // ANCHOR_END: fixed
    trace.step("attention");
    Ok(())
}

// ANCHOR: by_hand
fn by_hand(q: Tensor, k: Tensor, v: Tensor) -> Result<Tensor> {
    let scores = q.matmul(k.transpose(-2, -1)?)?.mul(0.125)?; // 1 / √64
    scores.softmax(-1)?.matmul(v)
}
// ANCHOR_END: by_hand

/// No fused kernel takes five dimensions.
fn fallback(q: Tensor, k: Tensor, v: Tensor) -> Result<Tensor> {
    attend(q.unsqueeze(0)?, k.unsqueeze(0)?, v.unsqueeze(0)?)
}

fn trainable_inputs(key_heads: usize, trace: &Trace) -> Result<[Tensor; 3]> {
    let device = dry_device(trace)?;
    let new = |heads| random(&[4, heads, 1024, 64], &device)?.named("input").requires_grad_();
    let inputs = [new(8)?, new(key_heads)?, new(key_heads)?];
    trace.step("inputs");
    Ok(inputs)
}

fn forward_and_backward(
    name: &str,
    form: fn(Tensor, Tensor, Tensor) -> Result<Tensor>,
    inputs: &[Tensor; 3],
    trace: &Trace,
) -> Result<()> {
    let [q, k, v] = inputs.clone();
    let output = form(q, k, v)?.named("output");
    trace.step(format!("{name}: forward"));
    output.clone().mean()?.backward()?;
    drop(output);
    inputs.iter().for_each(Tensor::clear_grad);
    trace.step(format!("{name}: backward"));
    Ok(())
}

fn saved(trace: &Trace) -> Result<()> {
    let checkpointed =
        |q, k, v| checkpoint(|x| fallback(x[0].clone(), x[1].clone(), x[2].clone()), &[&q, &k, &v]);
    let inputs = trainable_inputs(8, trace)?;
    forward_and_backward("fused", attend, &inputs, trace)?;
    forward_and_backward("by hand", by_hand, &inputs, trace)?;
    forward_and_backward("fallback", fallback, &inputs, trace)?;
    forward_and_backward("checkpointed", checkpointed, &inputs, trace)
}

fn fallbacks(trace: &Trace) -> Result<()> {
    let device = dry_device(trace)?;
    let (q, k, v) = (random(&SHAPE, &device)?, random(&SHAPE, &device)?, random(&SHAPE, &device)?);
    let by_column = random(&[4, 8, 64, 1024], &device)?;
    trace.step("inputs");
    // ANCHOR: fallbacks
    let call = |label: &str, q: Tensor, k: Tensor, v: Tensor| -> Result<()> {
        attend(q, k, v)?;
        trace.step(label);
        Ok(())
    };
    call("four dimensions", q.clone(), k.clone(), v.clone())?;
    let flat = |x: &Tensor| x.clone().flatten(0, 1);
    call("three dimensions", flat(&q)?, flat(&k)?, flat(&v)?)?;
    let nested = |x: &Tensor| x.clone().unsqueeze(0);
    call("five dimensions", nested(&q)?, nested(&k)?, nested(&v)?)?;

    let first = |x: &Tensor| x.clone().narrow(0, 0, 1); // a batch of 1, for queries of 4
    call("keys that broadcast", q.clone(), first(&k)?, first(&v)?)?;
    call("keys expanded", q.clone(), first(&k)?.expand(&SHAPE)?, first(&v)?.expand(&SHAPE)?)?;

    let transposed = by_column.transpose(2, 3)?; // stored as [batch, heads, head size, length]
    call("keys transposed", q.clone(), transposed.clone(), v.clone())?;
    call("keys made contiguous", q.clone(), transposed.clone().contiguous()?, v.clone())?;
    // ANCHOR_END: fallbacks
    Ok(())
}

fn masks(trace: &Trace) -> Result<()> {
    let [q, k, v] = trainable_inputs(8, trace)?;
    let device = q.device();
    // ANCHOR: masks
    let four_layers = |label: &str, options: AttentionOptions| -> Result<()> {
        let mut x = q.clone();
        for _ in 0..4 {
            x = x.scaled_dot_product_attention(&k, &v, options)?;
        }
        trace.step(label);
        Ok(())
    };
    let visible = Tensor::full(&[1024, 1024], 1.0, DType::Bool, device)?.tril(0)?; // 1 MiB
    let is_token = Tensor::full(&[4, 1, 1, 1024], 1.0, DType::Bool, device)?; // false for padding
    trace.step("bool masks");

    let options = AttentionOptions::new();
    four_layers("causal flag", options.causal(true))?;
    four_layers("padding mask", options.mask(&is_token))?;
    four_layers("bool mask", options.mask(&visible))?;
    four_layers("expanded bool mask", options.mask(&visible.clone().expand(&[4, 8, 1024, 1024])?))?;
    // ANCHOR_END: masks
    // ANCHOR: additive
    let additive = Tensor::full(visible.shape(), 0.0, q.dtype(), device)?
        .masked_fill(&visible.clone().logical_not()?, f64::NEG_INFINITY)?;
    four_layers("additive mask", options.mask(&additive))?;
    // ANCHOR_END: additive
    Ok(())
}

fn shared_keys(trace: &Trace) -> Result<()> {
    // ANCHOR: shared_keys
    fn repeated(q: Tensor, k: Tensor, v: Tensor) -> Result<Tensor> {
        attend(q, k.repeat_interleave(4, 1)?, v.repeat_interleave(4, 1)?)
    }
    let inputs = trainable_inputs(2, trace)?; // 8 heads of queries, 2 of keys and of values
    forward_and_backward("repeated", repeated, &inputs, trace)?;
    forward_and_backward("shared", attend, &inputs, trace)
    // ANCHOR_END: shared_keys
}

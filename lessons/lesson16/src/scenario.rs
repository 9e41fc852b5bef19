//! Mixed precision: what autocast casts, which copies the graph saves, and what its cache holds.

use vramlings_engine::prelude::*;
use vramlings_engine::{Autocast, Card, autocast, inference_mode};
use vramlings_harness::{Program, Trace};

pub const PROGRAMS: &[Program] = &[
    Program::new("broken", "validation under no_grad and autocast", broken).on(Card::A100),
    Program::new("futile", "inner blocks, and dropping everything", futile).on(Card::A100),
    Program::new("fixed", "the same in inference mode", fixed).on(Card::A100),
    Program::new("uncached", "the same with the cache off", uncached).on(Card::A100),
    Program::new("stale", "one autocast block around the training loop", stale).on(Card::A100),
    Program::new("saves", "what six graphs hold, in f32 and mixed", saves).on(Card::A100),
    Program::new("reused", "one layer, called three times", reused).on(Card::A100),
    Program::new("shared_input", "one input, read by three layers", shared_input).on(Card::A100),
    Program::new("checkpointed", "the cache under checkpoints", checkpointed).on(Card::A100),
    Program::new("recipes", "training in f32, mixed, and all in bf16", recipes).on(Card::A100),
    Program::new("scaled", "what a GradScaler costs", scaled).on(Card::A100),
];

/// It counts bytes but computes nothing, so large products take no time.
fn dry_device(trace: &Trace) -> Result<Device> {
    trace.device_with(|device| device.backend(Backend::Dry))
}

// ANCHOR: setup
/// Each of the four weights takes 4 MiB, and the batch takes 1 MiB. All are `f32`.
fn model_and_batch(trace: &Trace) -> Result<(Vec<nn::Linear>, Tensor)> {
    let device = trace.device()?;
    let mut model = Vec::new();
    for _ in 0..4 {
        model.push(nn::Linear::without_bias(1024, 1024, &device)?);
    }
    let x = Tensor::randn(&[256, 1024], &device)?;
    trace.step("model and batch");
    Ok((model, x))
}

fn validate(model: &[nn::Linear], mut x: Tensor, trace: &Trace) -> Result<Tensor> {
    for (index, layer) in model.iter().enumerate() {
        x = layer.forward(x)?;
        trace.step(format!("layer {}", index + 1));
    }
    Ok(x)
}
// ANCHOR_END: setup

fn broken(trace: &Trace) -> Result<()> {
    // ANCHOR: broken
    let (model, x) = model_and_batch(trace)?;
    let _output = no_grad(|| autocast(DType::Bf16, || validate(&model, x, trace)))?;
    trace.step("after the block");
    // ANCHOR_END: broken
    Ok(())
}

fn futile(trace: &Trace) -> Result<()> {
    let (model, mut x) = model_and_batch(trace)?;
    let device = x.device().clone();
    // ANCHOR: futile
    autocast(DType::Bf16, || {
        for layer in &model {
            x = no_grad(|| autocast(DType::Bf16, || layer.forward(x)))?;
        }
        trace.step("a block for each layer");
        drop((model, x));
        device.empty_cache()?;
        trace.step("drop everything");
        Ok(())
    })?;
    trace.step("after the outer block");
    // ANCHOR_END: futile
    Ok(())
}

fn fixed(trace: &Trace) -> Result<()> {
    let (model, x) = model_and_batch(trace)?;
    // ANCHOR: fixed
    let _output = inference_mode(|| autocast(DType::Bf16, || validate(&model, x, trace)))?;
    // ANCHOR_END: fixed
    Ok(())
}

fn uncached(trace: &Trace) -> Result<()> {
    let (model, mut x) = model_and_batch(trace)?;
    // ANCHOR: uncached
    let without_cache = Autocast::new(DType::Bf16).cache_enabled(false);
    autocast(without_cache, || {
        for layer in &model {
            x = no_grad(|| layer.forward(x))?;
        }
        trace.step("layer 4");
        Ok(())
    })
    // ANCHOR_END: uncached
}

// ANCHOR: three_steps
/// Trains a single weight from 1 towards 0, and returns the three losses.
fn three_steps(device: &Device) -> Result<Vec<f32>> {
    let weight = Tensor::ones(&[1, 1], device)?.requires_grad_()?;
    let x = Tensor::ones(&[1, 1], device)?;
    let mut optimizer = optim::Sgd::new(vec![weight.clone()], 0.25)?;
    let mut losses = Vec::new();
    for _ in 0..3 {
        let forward = || x.clone().linear(&weight, None)?.mse_loss(x.zeros_like()?);
        let loss = autocast(DType::Bf16, forward)?;
        loss.backward()?;
        optimizer.step()?;
        optimizer.zero_grad();
        losses.push(loss.item()?);
    }
    Ok(losses)
}
// ANCHOR_END: three_steps

fn stale(trace: &Trace) -> Result<()> {
    let device = trace.device()?;
    // ANCHOR: stale
    let losses = autocast(DType::Bf16, || three_steps(&device))?;
    trace.step("a block around the loop");
    trace.note(format!("losses: {losses:?}"));

    let losses = three_steps(&device)?;
    trace.step("a block for each forward");
    trace.note(format!("losses: {losses:?}"));
    // ANCHOR_END: stale
    Ok(())
}

fn saves(trace: &Trace) -> Result<()> {
    type Op<'a> = &'a dyn Fn(Tensor) -> Result<Tensor>;
    let device = dry_device(trace)?;
    let layer = nn::Linear::without_bias(2048, 2048, &device)?;
    let norm = nn::LayerNorm::new(2048, &device)?;
    let source = Tensor::randn(&[4096, 2048], &device)?.requires_grad_()?;
    let labels = Tensor::randint(2048, &[4096], &device)?;
    trace.step("start");
    let ops: [(&str, Op); 6] = [
        ("gelu", &|x| x.gelu()),
        ("linear", &|x| layer.forward(x)),
        ("layer_norm", &|x| norm.forward(x)),
        ("softmax", &|x| x.softmax(-1)),
        ("softmax, linear", &|x| layer.forward(x.clone().softmax(-1)?)),
        ("cross_entropy", &|x| x.cross_entropy(&labels)),
    ];
    // A mean saves nothing, so it keeps the op's graph and lets the op's output go.
    for (name, op) in ops {
        let graph = op(source.clone().copy()?)?.mean()?;
        trace.step(format!("{name}: f32"));
        drop(graph);
        let _graph = autocast(DType::Bf16, || op(source.clone().to_dtype(DType::Bf16)?)?.mean())?;
        trace.step(format!("{name}: autocast"));
    }
    Ok(())
}

fn reused(trace: &Trace) -> Result<()> {
    let device = dry_device(trace)?;
    // ANCHOR: reused
    let layer = nn::Linear::without_bias(2048, 2048, &device)?; // 16 MiB
    let x = Tensor::randn(&[256, 2048], &device)?.to_dtype(DType::Bf16)?.requires_grad_()?; // 1 MiB
    trace.step("layer and input");
    let three_calls = |label: &str, setting: Autocast| -> Result<()> {
        let forward = || layer.forward(layer.forward(layer.forward(x.clone())?)?);
        let _output = autocast(setting, forward)?.named("output");
        trace.step(label);
        Ok(())
    };

    let bf16 = Autocast::new(DType::Bf16);
    three_calls("cached", bf16)?;
    three_calls("not cached", bf16.cache_enabled(false))?;
    layer.weight.get().set_requires_grad(false)?;
    three_calls("frozen", bf16)?;
    // ANCHOR_END: reused
    // ANCHOR: frozen
    layer.to_dtype(DType::Bf16)?;
    // ANCHOR_END: frozen
    trace.step("weight converted");
    three_calls("frozen, in bf16", bf16)
}

fn shared_input(trace: &Trace) -> Result<()> {
    let device = dry_device(trace)?;
    let layers = (0..3).map(|_| nn::Linear::without_bias(1024, 64, &device));
    let layers = layers.collect::<Result<Vec<_>>>()?;
    let x = Tensor::randn(&[4096, 1024], &device)?;
    trace.step("layers and input");
    let project = |x: &Tensor| -> Result<Vec<Tensor>> {
        let output = |layer: &nn::Linear| Ok(layer.forward(x.clone())?.named("output"));
        autocast(DType::Bf16, || layers.iter().map(output).collect())
    };
    let outputs = project(&x)?;
    trace.step("each layer casts");
    drop(outputs);
    let _outputs = project(&x.clone().to_dtype(DType::Bf16)?)?;
    trace.step("cast once");
    Ok(())
}

/// Eight times a Linear of 4 MiB and `gelu`.
fn deep_model(device: &Device) -> Result<(nn::Sequential, Vec<nn::Sequential>)> {
    let (mut model, mut blocks) = (nn::Sequential::new(), Vec::new());
    for _ in 0..8 {
        let linear = nn::Linear::without_bias(1024, 1024, device)?;
        let block = nn::Sequential::new().then(linear).then(nn::Gelu);
        model = model.then(block.clone());
        blocks.push(block);
    }
    Ok((model, blocks))
}

fn checkpointed(trace: &Trace) -> Result<()> {
    let device = dry_device(trace)?;
    let (model, blocks) = deep_model(&device)?;
    trace.step("model");
    for (name, cache_enabled) in [("cached", true), ("not cached", false)] {
        let mut x = Tensor::randn(&[256, 1024], &device)?;
        let output = autocast(Autocast::new(DType::Bf16).cache_enabled(cache_enabled), || {
            for block in &blocks {
                x = nn::checkpoint_layer(block, x)?;
            }
            trace.step(format!("{name}: forward"));
            Ok(x)
        })?;
        output.clone().mean()?.backward()?;
        drop(output);
        model.zero_grad();
        trace.step(format!("{name}: backward"));
    }
    Ok(())
}

fn recipes(trace: &Trace) -> Result<()> {
    let device = dry_device(trace)?;
    for (name, dtype, is_mixed) in
        [("f32", DType::F32, false), ("mixed", DType::F32, true), ("bf16", DType::Bf16, false)]
    {
        let (model, _) = deep_model(&device)?;
        model.to_dtype(dtype)?;
        let mut optimizer = optim::AdamW::new(model.parameters(), 0.001)?
            .implementation(optim::Implementation::Fused);
        let forward = |batch| {
            autocast(Autocast::new(DType::Bf16).enabled(is_mixed), || {
                model.forward(Tensor::randn(&[batch, 1024], &device)?.to_dtype(dtype)?)?.mean()
            })
        };
        forward(128)?.backward()?;
        optimizer.step()?;
        trace.step(format!("{name}: training state"));
        for batch in [4096, 128] {
            let _loss = forward(batch)?.named("loss");
            trace.step(format!("{name}: batch of {batch}"));
        }
    }
    Ok(())
}

fn scaled(trace: &Trace) -> Result<()> {
    let device = dry_device(trace)?;
    let (model, _) = deep_model(&device)?;
    let mut optimizer = optim::Sgd::new(model.parameters(), 0.01)?;
    let (x, target) =
        (Tensor::randn(&[256, 1024], &device)?, Tensor::randn(&[256, 1024], &device)?);
    trace.step("model and batch");
    for dtype in [DType::Bf16, DType::F16] {
        autocast(dtype, || model.forward(x.clone())?.mse_loss(&target))?.backward()?;
        optimizer.step()?;
        optimizer.zero_grad();
        trace.step(format!("a step in {dtype}"));
    }

    // ANCHOR: scaler
    let mut scaler = optim::GradScaler::new(); // one for the whole run
    let loss = autocast(DType::F16, || model.forward(x.clone())?.mse_loss(&target))?;
    scaler.scale(&loss)?.backward()?;
    scaler.step(&mut optimizer)?;
    scaler.update()?;
    optimizer.zero_grad();
    // ANCHOR_END: scaler
    drop(loss);
    trace.step("a step in f16, scaled");
    Ok(())
}

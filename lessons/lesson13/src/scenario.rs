//! Training loops that keep nothing, as far as one can see, and grow all the same.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use vramlings_engine::explain::Difference;
use vramlings_engine::prelude::*;
use vramlings_engine::{Context, Function};
use vramlings_harness::{Program, Trace};

pub const PROGRAMS: &[Program] = &[
    Program::new("mean", "track the features' running mean", mean),
    Program::new("broken", "track their running variance too", broken),
    Program::new("explained", "ask the device what one step adds", explained),
    Program::new("fixed", "track both without a graph", fixed),
    Program::new("hook", "a hook that outlives its use", hook),
    Program::new("pool", "a GAN's pool of old images", pool),
    Program::new("cycle", "a custom op keeps its own output", cycle),
    Program::new("saved", "the same op saves its output", saved),
];

// ANCHOR: setup
/// A batch has 512 rows, and the encoder makes 512 features of each.
const BATCH: [usize; 2] = [512, 256];

fn encoder(device: &Device) -> Result<nn::Sequential> {
    Ok(nn::Sequential::new().then(nn::Linear::without_bias(256, 512, device)?).then(nn::Relu))
}

/// One training step, which shows its features to `observe`.
fn train(
    model: &dyn Layer,
    device: &Device,
    observe: impl FnOnce(&Tensor) -> Result<()>,
) -> Result<()> {
    model.zero_grad();
    let features = model.forward(Tensor::randn(&BATCH, device)?)?;
    observe(&features)?;
    features.mean()?.backward()
}
// ANCHOR_END: setup

// ANCHOR: stats
struct Stats {
    mean: Tensor,
    variance: Tensor,
}

impl Stats {
    fn new(device: &Device) -> Result<Stats> {
        let mean = Tensor::zeros(&[512], device)?.named("mean");
        let variance = Tensor::ones(&[512], device)?.named("variance");
        Ok(Stats { mean, variance })
    }

    fn track_mean(&mut self, features: &Tensor) -> Result<()> {
        self.mean.mul_(0.9)?;
        self.mean.add_(features.clone().mean_dim(0, false)?.mul(0.1)?)
    }

    fn track_both(&mut self, features: &Tensor) -> Result<()> {
        self.track_mean(features)?;
        let squares = features.clone().sub(&self.mean)?.pow(2.0)?;
        self.variance.mul_(0.9)?;
        self.variance.add_(squares.mean_dim(0, false)?.mul(0.1)?)
    }
}
// ANCHOR_END: stats

/// Trains on a card of 10 MiB, with one way of tracking.
fn track(trace: &Trace, update: fn(&mut Stats, &Tensor) -> Result<()>) -> Result<()> {
    let device = trace.device_with(|card| card.capacity(10 * MIB))?;
    let (model, mut stats) = (encoder(&device)?, Stats::new(&device)?);
    trace.step("model and statistics");
    for step in 1..=7 {
        train(&model, &device, |features| update(&mut stats, features))?;
        trace.step(format!("step {step}"));
    }
    Ok(())
}

fn mean(trace: &Trace) -> Result<()> {
    track(trace, Stats::track_mean)
}

fn broken(trace: &Trace) -> Result<()> {
    track(trace, Stats::track_both)
}

fn fixed(trace: &Trace) -> Result<()> {
    // ANCHOR: fixed
    track(trace, |stats, features| no_grad(|| stats.track_both(features)))
    // ANCHOR_END: fixed
}

/// What the third step of `broken` adds and frees.
pub fn third_step(device: &Device, mark: impl Fn(&str)) -> Result<Difference> {
    let (model, mut stats) = (encoder(device)?, Stats::new(device)?);
    let mut step = || train(&model, device, |features| stats.track_both(features));
    step()?;
    step()?;
    mark("two steps");
    // ANCHOR: since
    let before = device.explain();
    step()?;
    let difference = device.explain().since(&before);
    // ANCHOR_END: since
    mark("one more");
    Ok(difference)
}

fn explained(trace: &Trace) -> Result<()> {
    println!("{}", third_step(&trace.device()?, |label| trace.step(label))?);
    Ok(())
}

fn hook(trace: &Trace) -> Result<()> {
    let device = trace.device()?;
    // ANCHOR: hook
    let model = nn::Hooked::new(encoder(&device)?);
    let seen = Rc::new(RefCell::new(Vec::new()));
    let list = seen.clone();
    let handle = model.register_forward_hook(move |_input, output| {
        list.borrow_mut().push(output.clone().detach());
        Ok(())
    });
    train(&model, &device, |_| Ok(()))?;
    trace.step("look at one batch");
    drop(seen);
    trace.step("drop the list");
    for step in 1..=3 {
        train(&model, &device, |_| Ok(()))?;
        trace.step(format!("step {step}"));
    }
    handle.remove();
    trace.step("remove the hook");
    // ANCHOR_END: hook
    Ok(())
}

fn pool(trace: &Trace) -> Result<()> {
    let device = trace.device()?;
    let generator = encoder(&device)?.then(nn::Linear::without_bias(512, 64, &device)?);
    let critic = nn::Linear::without_bias(64, 64, &device)?;
    trace.step("models");
    // ANCHOR: pool
    let mut pool = VecDeque::new();
    for step in 1..=6 {
        pool.push_back(generator.forward(Tensor::randn(&BATCH, &device)?)?);
        if pool.len() > 4 {
            pool.pop_front();
        }
        critic.forward(pool[0].clone().detach())?.mean()?.backward()?;
        trace.step(format!("step {step}"));
    }
    let _pool: Vec<Tensor> = pool.into_iter().map(Tensor::detach).collect();
    trace.step("detach the pool");
    // ANCHOR_END: pool
    Ok(())
}

// ANCHOR: cycle
struct KeptExp;

impl Function for KeptExp {
    const NAME: &str = "KeptExpBackward";

    fn forward(&self, context: &mut Context, inputs: &[Tensor]) -> Result<Tensor> {
        let output = inputs[0].clone().exp()?;
        context.keep(&output);
        Ok(output)
    }

    fn backward(&self, context: &Context, grad: Tensor) -> Result<Vec<Option<Tensor>>> {
        Ok(vec![Some(grad.mul(&context.kept_tensors()[0])?)])
    }
}
// ANCHOR_END: cycle

struct SavedExp;

impl Function for SavedExp {
    const NAME: &str = "SavedExpBackward";

    // ANCHOR: saved
    fn forward(&self, context: &mut Context, inputs: &[Tensor]) -> Result<Tensor> {
        let output = inputs[0].clone().exp()?;
        context.save_for_backward(&output);
        Ok(output)
    }

    fn backward(&self, context: &Context, grad: Tensor) -> Result<Vec<Option<Tensor>>> {
        Ok(vec![Some(grad.mul(&context.saved_tensors()[0])?)])
    }
    // ANCHOR_END: saved
}

/// Trains through `op` for three steps, and then drops all that it has.
pub fn train_through(
    op: fn(&Tensor) -> Result<Tensor>,
    device: &Device,
    mark: impl Fn(&str),
) -> Result<()> {
    let model = encoder(device)?;
    for step in 1..=3 {
        model.zero_grad();
        let output = op(&model.forward(Tensor::randn(&BATCH, device)?)?)?;
        output.mean()?.backward()?;
        mark(&format!("step {step}"));
    }
    drop(model);
    mark("drop the model");
    Ok(())
}

pub fn kept_exp(x: &Tensor) -> Result<Tensor> {
    KeptExp.apply(&[x])
}

fn cycle(trace: &Trace) -> Result<()> {
    train_through(kept_exp, &trace.device()?, |label| trace.step(label))
}

fn saved(trace: &Trace) -> Result<()> {
    train_through(|x| SavedExp.apply(&[x]), &trace.device()?, |label| trace.step(label))
}

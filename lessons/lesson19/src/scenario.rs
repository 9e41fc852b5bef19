//! What `create_graph` costs, and two cycles that no variable holds.

use vramlings_engine::prelude::*;
use vramlings_engine::{Card, autograd, checkpoint, saved_tensors_hooks};
use vramlings_harness::{Program, Trace};

pub const PROGRAMS: &[Program] = &[
    Program::new("second_graph", "a gradient with a graph", second_graph).on(Card::A100),
    Program::new("one_graph", "the same gradient without one", one_graph).on(Card::A100),
    Program::new("smaller", "what lowers a penalty's peak", smaller).on(Card::A100),
    Program::new("broken", "a penalty from backward, which leaks", broken).on(Card::A100),
    Program::new("fixed", "a penalty from autograd::grad", fixed).on(Card::A100),
    Program::new("second_order", "inner steps with graphs", second_order).on(Card::A100),
    Program::new("first_order", "inner steps without graphs", first_order).on(Card::A100),
    Program::new("hook_fixed", "a pack hook that detaches", hook_fixed).on(Card::A100),
    Program::new("hook", "a pack hook that returns its argument", hook).on(Card::A100),
];

// ANCHOR: setup
/// Each weight takes 256 KiB.
fn layers(count: usize, device: &Device) -> Result<nn::Sequential> {
    let mut model = nn::Sequential::new();
    for _ in 0..count {
        model = model.then(nn::Linear::without_bias(256, 256, device)?).then(nn::Tanh);
    }
    Ok(model)
}

/// A batch takes 1 MiB. So does each activation, and each activation's gradient.
fn new_batch(device: &Device) -> Result<Tensor> {
    Tensor::randn(&[1024, 256], device)
}
// ANCHOR_END: setup

fn second_graph(trace: &Trace) -> Result<()> {
    let device = trace.device()?;
    // ANCHOR: second_graph
    let critic = layers(4, &device)?;
    trace.step("critic");
    let x = new_batch(&device)?.requires_grad_()?;
    let score = critic.forward(x.clone())?.sum()?;
    trace.step("forward");
    let options = BackwardOptions::new().create_graph(true);
    let slope = autograd::grad(&score, &[&x], options)?.remove(0); // one gradient for each input
    trace.step("grad");
    slope.clone().pow(2.0)?.mean()?.backward()?;
    trace.step("backward");
    // ANCHOR_END: second_graph
    Ok(())
}

fn one_graph(trace: &Trace) -> Result<()> {
    let device = trace.device()?;
    let critic = layers(4, &device)?;
    trace.step("critic");
    let x = new_batch(&device)?.requires_grad_()?;
    let score = critic.forward(x.clone())?.sum()?;
    trace.step("forward");
    let slope = autograd::grad(&score, &[&x], BackwardOptions::new())?.remove(0);
    trace.step("grad");
    if let Err(error) = slope.pow(2.0)?.mean()?.backward() {
        trace.note(format!("backward: {}", error.message()));
    }
    Ok(())
}

// ANCHOR: penalty
fn penalty(critic: &dyn Layer, batch: Tensor) -> Result<Tensor> {
    let x = batch.detach().requires_grad_()?;
    let score = critic.forward(x.clone())?.sum()?;
    let slope = autograd::grad(&score, &[&x], BackwardOptions::new().create_graph(true))?.remove(0);
    slope.pow(2.0)?.mean()
}
// ANCHOR_END: penalty

/// Layers that each run in a checkpoint.
struct Checkpointed([nn::Sequential; 2]);

impl Module for Checkpointed {
    fn parts(&self) -> nn::Parts {
        nn::Parts::new().child("first", &self.0[0]).child("second", &self.0[1])
    }
}

impl Layer for Checkpointed {
    fn forward(&self, x: Tensor) -> Result<Tensor> {
        self.0.iter().try_fold(x, |x, segment| nn::checkpoint_layer(segment, x))
    }
}

fn smaller(trace: &Trace) -> Result<()> {
    let device = trace.device()?;
    let halves = [layers(2, &device)?, layers(2, &device)?];
    let critic = nn::Sequential::new().then(halves[0].clone()).then(halves[1].clone());
    let (checkpointed, batch) = (Checkpointed(halves), new_batch(&device)?.named("batch"));
    let finish = |label: &str| {
        critic.zero_grad();
        trace.step(label);
    };
    critic.forward(batch.clone())?.mean()?.backward()?;
    finish("no penalty");
    penalty(&critic, batch.clone())?.backward()?;
    finish("penalty");
    penalty(&checkpointed, batch.clone())?.backward()?;
    finish("with checkpoints");
    // ANCHOR: parts
    for part in batch.clone().chunk(4, 0)? {
        penalty(&critic, part)?.div(4.0)?.backward()?;
    }
    // ANCHOR_END: parts
    finish("in 4 parts");
    Ok(())
}

// ANCHOR: leaky_penalty
fn leaky_penalty(critic: &dyn Layer, batch: Tensor) -> Result<Tensor> {
    let x = batch.detach().requires_grad_()?;
    critic.forward(x.clone())?.sum()?.backward_with(BackwardOptions::new().create_graph(true))?;
    critic.zero_grad(); // that backward gave the weights gradients too, which are not wanted
    x.grad().expect("backward reaches x").pow(2.0)?.mean()
}
// ANCHOR_END: leaky_penalty

fn train(trace: &Trace, penalty: fn(&dyn Layer, Tensor) -> Result<Tensor>) -> Result<()> {
    let device = trace.device()?;
    let critic = layers(4, &device)?;
    trace.step("critic");
    // ANCHOR: train
    for number in 1..=3 {
        penalty(&critic, new_batch(&device)?)?.backward()?;
        critic.zero_grad();
        trace.step(format!("step {number}"));
    }
    drop(penalty(&critic, new_batch(&device)?)?); // as in validation
    trace.step("no backward");
    // ANCHOR_END: train
    Ok(())
}

fn broken(trace: &Trace) -> Result<()> {
    train(trace, leaky_penalty)
}

fn fixed(trace: &Trace) -> Result<()> {
    train(trace, penalty)
}

// ANCHOR: inner_step
/// The same four layers, with weights that are passed in.
fn task_loss(weights: &[Tensor], mut x: Tensor) -> Result<Tensor> {
    for weight in weights {
        x = x.linear(weight, None)?.tanh()?;
    }
    x.mean()
}

/// One step of SGD. It makes new weights, since the old ones are part of the graph.
fn inner_step(weights: &[Tensor], examples: &Tensor, second_order: bool) -> Result<Vec<Tensor>> {
    let loss = task_loss(weights, examples.clone())?;
    let inputs: Vec<&Tensor> = weights.iter().collect();
    let options = BackwardOptions::new().create_graph(second_order);
    let gradients = autograd::grad(&loss, &inputs, options)?;
    let mut stepped = Vec::new();
    for (weight, gradient) in weights.iter().zip(&gradients) {
        stepped.push(weight.clone().sub(gradient.clone().mul(0.1)?)?);
    }
    Ok(stepped)
}
// ANCHOR_END: inner_step

fn meta_step(trace: &Trace, second_order: bool) -> Result<()> {
    let device = trace.device()?;
    let start = layers(4, &device)?.parameters();
    let task = Tensor::randn(&[2, 256, 256], &device)?;
    let (examples, held_out) = (task.clone().select(0, 0)?, task.select(0, 1)?);
    trace.step("weights and task");
    // ANCHOR: meta_step
    let mut weights = start.clone();
    for number in 1..=4 {
        weights = inner_step(&weights, &examples, second_order)?;
        trace.step(format!("inner step {number}"));
    }
    task_loss(&weights, held_out)?.backward()?; // gives `start` its gradients
    trace.step("outer backward");
    // ANCHOR_END: meta_step
    Ok(())
}

fn second_order(trace: &Trace) -> Result<()> {
    meta_step(trace, true)
}

fn first_order(trace: &Trace) -> Result<()> {
    meta_step(trace, false)
}

/// It returns what to keep in place of a saved tensor, and a note for the unpack hook.
type Pack = fn(Tensor) -> Result<(Tensor, ())>;

// ANCHOR: hooked
fn pack_as_it_is(saved: Tensor) -> Result<(Tensor, ())> {
    Ok((saved, ())) // the second part is a note for the unpack hook, and none is needed
}

fn hooked(critic: &nn::Sequential, x: Tensor, pack: Pack) -> Result<Tensor> {
    let unpack = |packed: Tensor, _note: &()| Ok(packed);
    saved_tensors_hooks(pack, unpack, || critic.forward(x))?.pow(2.0)?.mean()
}
// ANCHOR_END: hooked

// ANCHOR: pack
fn pack_detached(saved: Tensor) -> Result<(Tensor, ())> {
    Ok((saved.detach(), ()))
}
// ANCHOR_END: pack

fn train_with_hooks(trace: &Trace, pack: Pack) -> Result<()> {
    let device = trace.device()?;
    let critic = layers(4, &device)?;
    trace.step("critic");
    let finish = |label: String| {
        critic.zero_grad();
        trace.step(label);
    };
    // ANCHOR: hook_steps
    for number in 1..=2 {
        hooked(&critic, new_batch(&device)?, pack)?.backward()?;
        finish(format!("training {number}"));
    }
    for number in 1..=2 {
        drop(hooked(&critic, new_batch(&device)?, pack)?);
        finish(format!("no backward {number}"));
    }
    for number in 1..=2 {
        let critic = critic.clone();
        let segment = move |inputs: &[Tensor]| hooked(&critic, inputs[0].clone(), pack);
        let loss = checkpoint(segment, &[&new_batch(&device)?])?;
        loss.backward()?;
        drop(loss);
        finish(format!("checkpoint {number}"));
    }
    // ANCHOR_END: hook_steps
    Ok(())
}

fn hook_fixed(trace: &Trace) -> Result<()> {
    train_with_hooks(trace, pack_detached)
}

fn hook(trace: &Trace) -> Result<()> {
    train_with_hooks(trace, pack_as_it_is)
}

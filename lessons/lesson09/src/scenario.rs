//! A segmentation network on two GPUs, and the memory that training leaves behind.

use vramlings_engine::DeviceBuilder;
use vramlings_engine::nn::StateDict;
use vramlings_engine::prelude::*;
use vramlings_harness::{Program, Trace};
use vramlings_models::FcnResNet50;

pub const PROGRAMS: &[Program] = &[
    Program::new("gpu0", "train and validate, as GPU 0 sees it", |trace| watch(trace, 0, puzzle))
        .showing_driver(),
    Program::new("gpu1", "the same, as GPU 1 sees it", |trace| watch(trace, 1, puzzle))
        .showing_driver(),
    Program::new("tidy0", "give back all that can go, on GPU 0", |trace| watch(trace, 0, tidy))
        .showing_driver(),
    Program::new("tidy1", "the same, on GPU 1", |trace| watch(trace, 1, tidy)).showing_driver(),
    Program::new("broken", "step 1 fits, and step 2 does not", broken),
    Program::new("clearing", "four ways to clear gradients", clearing),
    Program::new("fixed", "clear the gradients right after the step", fixed),
    Program::new("resuming", "load a checkpoint in two ways", resuming),
];

// ANCHOR: guesses
const IMAGES: [usize; 4] = [8, 3, 512, 512];
const LABELS: [usize; 3] = [8, 512, 512];
pub const CONTEXT: usize = 600 * MIB;

pub fn card(builder: DeviceBuilder) -> DeviceBuilder {
    builder.backend(Backend::Dry).capacity(11 * GIB).context_overhead(CONTEXT)
}
// ANCHOR_END: guesses

/// Opens the GPU with this index.
type Open<'a> = &'a dyn Fn(usize) -> Result<Device>;

/// Takes a reading at each stage of a program. Unlike a closure, it knows the line that called it.
pub trait Readings {
    #[track_caller]
    fn step(&self, label: &str);
}

impl Readings for Trace {
    fn step(&self, label: &str) {
        Trace::step(self, label);
    }
}

/// A trace follows one device, so a program runs once for each GPU.
fn watch(
    trace: &Trace,
    shown: usize,
    program: fn(Open, &dyn Readings) -> Result<()>,
) -> Result<()> {
    let open = |index| {
        let settings = |builder| card(builder).index(index);
        if index == shown {
            trace.device_with(settings)
        } else {
            settings(Device::builder()).open()
        }
    };
    program(&open, trace)
}

fn new_batch(gpu: &Device) -> Result<(Tensor, Tensor)> {
    Ok((Tensor::randn(&IMAGES, gpu)?, Tensor::randint(12, &LABELS, gpu)?))
}

fn empty_caches(gpus: &[Device]) -> Result<()> {
    gpus.iter().try_for_each(Device::empty_cache)
}

pub fn puzzle(open: Open, trace: &dyn Readings) -> Result<()> {
    // ANCHOR: puzzle
    let first = open(0)?;
    let network = FcnResNet50::new(12, &first)?;
    let mut optimizer = optim::Adam::new(network.parameters(), 5e-4)?;
    trace.step("before training");

    let gpus = [first, open(1)?]; // PyTorch opens a GPU when it first uses it
    let model = nn::DataParallel::new(network, &gpus)?;
    let (images, labels) = new_batch(&gpus[0])?;
    let scores = model.forward(images.clone())?;
    trace.step("after forward");
    let loss = scores.clone().cross_entropy(&labels)?;
    loss.backward()?;
    trace.step("backward");
    optimizer.step()?;
    trace.step("step");
    drop((images, labels, scores, loss));
    empty_caches(&gpus)?;
    trace.step("after training");

    model.eval();
    let (images, labels) = new_batch(&gpus[0])?;
    let validation_loss = model.forward(images)?.cross_entropy(labels)?;
    empty_caches(&gpus)?;
    trace.step("after validation");
    // ANCHOR_END: puzzle
    drop(validation_loss);
    empty_caches(&gpus)?;
    trace.step("drop the loss");
    Ok(())
}

fn tidy(open: Open, trace: &dyn Readings) -> Result<()> {
    let first = open(0)?;
    let network = FcnResNet50::new(12, &first)?;
    let mut optimizer = optim::Adam::new(network.parameters(), 5e-4)?;
    trace.step("before training");
    let gpus = [first, open(1)?];
    let model = nn::DataParallel::new(network, &gpus)?;

    // ANCHOR: tidy
    let (images, labels) = new_batch(&gpus[0])?;
    model.forward(images.clone())?.cross_entropy(&labels)?.backward()?;
    optimizer.step()?;
    optimizer.zero_grad();
    drop((images, labels));
    empty_caches(&gpus)?;
    trace.step("after training");

    model.eval();
    let (images, labels) = new_batch(&gpus[0])?;
    no_grad(|| model.forward(images)?.cross_entropy(labels))?;
    model.train();
    empty_caches(&gpus)?;
    trace.step("after validation");

    let parked = optimizer.state_dict().to(&Device::cpu())?;
    optimizer.load_state_dict(&StateDict::default())?;
    empty_caches(&gpus)?;
    trace.step("state on the host");
    optimizer.load_state_dict(&parked)?;
    trace.step("state back");
    // ANCHOR_END: tidy
    Ok(())
}

pub const SMALL_CARD: usize = 32 * MIB;
const LARGE_CARD: usize = 64 * MIB;

/// Sixteen layers, with 4 MiB of weights in all.
fn small_model(device: &Device) -> Result<(nn::Sequential, optim::Adam)> {
    let mut model = nn::Sequential::new();
    for _ in 0..16 {
        model = model.then(nn::Linear::without_bias(256, 256, device)?).then(nn::Tanh);
    }
    let optimizer = optim::Adam::new(model.parameters(), 1e-3)?;
    Ok((model, optimizer))
}

/// Its graph saves 1 MiB for the input, and 1 MiB for each layer.
fn batch_loss(model: &nn::Sequential, device: &Device) -> Result<Tensor> {
    let loss = model.forward(Tensor::randn(&[1024, 256], device)?)?.mean()?;
    Ok(loss)
}

fn broken(trace: &Trace) -> Result<()> {
    let device = trace.device_with(|card| card.capacity(SMALL_CARD))?;
    let (model, mut optimizer) = small_model(&device)?;
    trace.step("model");
    // ANCHOR: broken
    for step in 1..=3 {
        let loss = batch_loss(&model, &device)?;
        trace.step(format!("forward {step}"));
        optimizer.zero_grad();
        loss.backward()?;
        trace.step(format!("backward {step}"));
        optimizer.step()?;
        trace.step(format!("step {step}"));
    }
    // ANCHOR_END: broken
    Ok(())
}

fn clearing(trace: &Trace) -> Result<()> {
    let device = trace.device_with(|card| card.capacity(LARGE_CARD))?;
    let (model, mut optimizer) = small_model(&device)?;
    batch_loss(&model, &device)?.backward()?;
    optimizer.step()?;
    trace.step("first step");

    model.parameters().iter().filter_map(Tensor::grad).try_for_each(|mut grad| grad.zero_())?;
    batch_loss(&model, &device)?.backward()?;
    optimizer.step()?;
    trace.step("filled with zeros");

    let loss = batch_loss(&model, &device)?;
    optimizer.zero_grad();
    loss.backward()?;
    drop(loss);
    optimizer.step()?;
    trace.step("before backward");

    optimizer.zero_grad();
    batch_loss(&model, &device)?.backward()?;
    optimizer.step()?;
    trace.step("before forward");

    optimizer.zero_grad(); // as the step before would have done
    batch_loss(&model, &device)?.backward()?;
    optimizer.step()?;
    optimizer.zero_grad();
    trace.step("after the step");
    Ok(())
}

fn fixed(trace: &Trace) -> Result<()> {
    let device = trace.device_with(|card| card.capacity(SMALL_CARD))?;
    let (model, mut optimizer) = small_model(&device)?;
    trace.step("model");
    // ANCHOR: fixed
    for step in 1..=3 {
        batch_loss(&model, &device)?.backward()?;
        optimizer.step()?;
        optimizer.zero_grad();
        trace.step(format!("step {step}"));
    }
    // ANCHOR_END: fixed
    Ok(())
}

/// Stands for a file that a training run wrote: its weights and its optimizer's state.
fn saved_run(device: &Device) -> Result<[StateDict; 2]> {
    let (model, mut optimizer) = small_model(device)?;
    batch_loss(&model, device)?.backward()?;
    optimizer.step()?;
    Ok([model.state_dict().to(&Device::cpu())?, optimizer.state_dict().to(&Device::cpu())?])
}

/// Like `torch.load`, which puts each tensor back where it was. Adam's step counts, the tensors
/// without dimensions, were on the host.
fn load_onto(device: &Device, file: &StateDict) -> Result<StateDict> {
    let place = |tensor: Tensor| -> Result<Tensor> {
        Ok(if tensor.dim() == 0 { tensor } else { tensor.to(device)?.named("checkpoint") })
    };
    file.iter().map(|(name, tensor)| Ok((name.to_string(), place(tensor.clone())?))).collect()
}

fn resuming(trace: &Trace) -> Result<()> {
    let device = trace.device_with(|card| card.capacity(LARGE_CARD))?;
    let [weights_file, state_file] = saved_run(&device)?;
    let (model, mut optimizer) = small_model(&device)?;
    trace.step("new model");
    // ANCHOR: resuming
    let weights = load_onto(&device, &weights_file)?;
    let state = load_onto(&device, &state_file)?;
    trace.step("load onto the GPU");
    model.load_state_dict(&weights)?;
    optimizer.load_state_dict(&state)?;
    trace.step("load_state_dict");
    drop((weights, state));
    trace.step("drop the checkpoint");
    // ANCHOR_END: resuming
    drop((model, optimizer));

    let (model, mut optimizer) = small_model(&device)?;
    trace.step("another new model");
    model.load_state_dict(&weights_file)?;
    optimizer.load_state_dict(&state_file)?;
    trace.step("load from the host");
    Ok(())
}

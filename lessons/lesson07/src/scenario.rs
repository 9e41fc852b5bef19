//! A loss that averages many noisy passes over a network's output, and keeps a graph for each.

use vramlings_engine::prelude::*;
use vramlings_engine::{Conv2dOptions, checkpoint};
use vramlings_harness::{Program, Trace};

pub const PROGRAMS: &[Program] = &[
    Program::new("broken", "one graph for all the passes", broken),
    Program::new("fixed", "sum without a graph, then replay pass by pass", fixed),
    Program::new("checkpointed", "let a checkpoint do the replay", checkpointed),
    Program::new("values", "plain and replayed on small images, with values", values),
];

/// Takes the logits, sigma, the labels and the number of passes. Gives the loss, and on the host
/// each pass's sums, `[passes, 4]`.
pub type Loss = fn(&Tensor, &Tensor, &Tensor, usize) -> Result<(Tensor, Tensor)>;

/// For each pixel, the logits of two classes, and how unsure it is of them.
pub struct Network {
    trunk: nn::Sequential,
    logits: nn::Conv2d,
    sigma: nn::Conv2d,
}

impl Network {
    pub fn new(device: &Device) -> Result<Network> {
        let conv = nn::Conv2d::new(1, 8, 3, Conv2dOptions::new().padding(1), device)?;
        let trunk = nn::Sequential::new().then(conv).then(nn::Relu).then(nn::Dropout::new(0.1));
        let head = || nn::Conv2d::new(8, 2, 1, Conv2dOptions::new(), device);
        Ok(Network { trunk, logits: head()?, sigma: head()? })
    }

    fn forward(&self, images: Tensor) -> Result<(Tensor, Tensor)> {
        let features = self.trunk.forward(images)?;
        let logits = self.logits.forward(features.clone())?;
        let sigma = self.sigma.forward(features)?.sigmoid()?;
        Ok((logits, sigma))
    }
}

impl Module for Network {
    fn parts(&self) -> nn::Parts {
        nn::Parts::new()
            .child("trunk", &self.trunk)
            .child("logits", &self.logits)
            .child("sigma", &self.sigma)
    }
}

// ANCHOR: one_pass
fn sample(logits: &Tensor, sigma: &Tensor) -> Result<Tensor> {
    sigma.clone().mul(logits.randn_like()?)?.add(logits)
}

fn term(s: &Tensor, labels: &Tensor) -> Result<Tensor> {
    s.clone().exp()?.sum_dim(-1, true)?.log()?.sub(s)?.mul(labels)?.exp()
}

/// How much of each image this pass gives to class 0. Only reported, so it needs no graph.
fn class_sums(s: &Tensor) -> Result<Tensor> {
    s.clone().detach().softmax(1)?.select(1, 0)?.sum_dim(2, false)?.sum_dim(1, false)?.cpu()
}
// ANCHOR_END: one_pass

// ANCHOR: plain
pub fn plain_loss(
    logits: &Tensor,
    sigma: &Tensor,
    labels: &Tensor,
    passes: usize,
) -> Result<(Tensor, Tensor)> {
    let (mut total, mut sums) = (logits.zeros_like()?, Vec::new());
    for _ in 0..passes {
        let s = sample(logits, sigma)?;
        total.add_(term(&s, labels)?)?;
        sums.push(class_sums(&s)?);
    }
    Ok((total.clone().div(passes)?.log()?.mean()?, Tensor::stack(&sums, 0)?))
}
// ANCHOR_END: plain

// ANCHOR: replayed
pub fn replayed_loss(
    logits: &Tensor,
    sigma: &Tensor,
    labels: &Tensor,
    passes: usize,
) -> Result<(Tensor, Tensor)> {
    // 1. The total, without a graph.
    let start = logits.device().rng_state();
    let (mut total, mut sums) = (logits.zeros_like()?, Vec::new());
    no_grad(|| {
        for _ in 0..passes {
            let s = sample(logits, sigma)?;
            total.add_(term(&s, labels)?)?;
            sums.push(class_sums(&s)?);
        }
        Ok(())
    })?;

    // 2. The loss, and its gradient for the total.
    let total = total.requires_grad_()?;
    let loss = total.clone().div(passes)?.log()?.mean()?;
    loss.backward()?;

    // 3. The same noise again, with a backward for each pass that stops short of the network.
    logits.device().set_rng_state(start);
    let logits_leaf = logits.clone().detach().requires_grad_()?;
    let sigma_leaf = sigma.clone().detach().requires_grad_()?;
    for _ in 0..passes {
        let again = term(&sample(&logits_leaf, &sigma_leaf)?, labels)?;
        again.backward_with(BackwardOptions::new().gradient(grad(&total)))?;
    }

    // 4. A tensor with the loss's value, whose backward hands those gradients to the network.
    let surrogate = logits.clone().mul(grad(&logits_leaf))?.sum()?;
    let surrogate = surrogate.add(sigma.clone().mul(grad(&sigma_leaf))?.sum()?)?;
    Ok((surrogate.clone().sub(surrogate.detach())?.add(loss.detach())?, Tensor::stack(&sums, 0)?))
}

fn grad(leaf: &Tensor) -> Tensor {
    leaf.grad().expect("backward has reached this leaf")
}
// ANCHOR_END: replayed

pub fn checkpointed_loss(
    logits: &Tensor,
    sigma: &Tensor,
    labels: &Tensor,
    passes: usize,
) -> Result<(Tensor, Tensor)> {
    let (mut total, mut sums) = (logits.zeros_like()?, Vec::new());
    let one_pass = |x: &[Tensor]| term(&sample(&x[0], &x[1])?, &x[2]);
    for _ in 0..passes {
        // A checkpoint gives one tensor, so the sums come from a preview of the same noise.
        let start = logits.device().rng_state();
        sums.push(no_grad(|| class_sums(&sample(logits, sigma)?))?);
        logits.device().set_rng_state(start);
        total.add_(checkpoint(one_pass, &[logits, sigma, labels])?)?;
    }
    Ok((total.clone().div(passes)?.log()?.mean()?, Tensor::stack(&sums, 0)?))
}

/// Forward and backward on a new batch of four images. It returns the loss and the sums.
pub fn train_step(
    network: &Network,
    loss_fn: Loss,
    passes: usize,
    [height, width]: [usize; 2],
    device: &Device,
) -> Result<(Tensor, Tensor)> {
    let labels = Tensor::rand(&[4, 2, height, width], device)?;
    let (logits, sigma) = network.forward(Tensor::randn(&[4, 1, height, width], device)?)?;
    let (loss, sums) = loss_fn(&logits, &sigma, &labels, passes)?;
    loss.backward()?;
    Ok((loss.detach().named("loss"), sums))
}

/// At full size, on a card of 3000 MiB that only counts bytes.
fn try_passes(trace: &Trace, loss_fn: Loss, counts: &[usize]) -> Result<()> {
    let device = trace.device_with(|card| card.backend(Backend::Dry).capacity(3000 * MIB))?;
    let network = Network::new(&device)?;
    for &passes in counts {
        train_step(&network, loss_fn, passes, [512, 1024], &device)?;
        network.zero_grad();
        trace.step(format!("{passes} passes"));
    }
    Ok(())
}

fn broken(trace: &Trace) -> Result<()> {
    try_passes(trace, plain_loss, &[5, 10, 50, 60])
}

fn fixed(trace: &Trace) -> Result<()> {
    try_passes(trace, replayed_loss, &[5, 50, 5000])
}

fn checkpointed(trace: &Trace) -> Result<()> {
    try_passes(trace, checkpointed_loss, &[5, 50, 500])
}

fn values(trace: &Trace) -> Result<()> {
    let device = trace.device()?;
    for (name, loss_fn) in [("plain", plain_loss as Loss), ("replayed", replayed_loss)] {
        device.manual_seed(0);
        let network = Network::new(&device)?;
        let (loss, sums) = train_step(&network, loss_fn, 50, [32, 32], &device)?;
        let deviations = sums.clone().sub(sums.mean_dim(0, false)?)?;
        let spread = deviations.pow(2.0)?.sum_dim(0, false)?.div(50 - 1)?.sqrt()?;
        let gradient = grad(&network.parameters()[0]).to_vec()?;
        trace.step(name);
        trace.note(format!("loss {:.2}, spread {:.1?}", loss.item()?, spread.to_vec()?));
        trace.note(format!("the first layer's gradient begins {:.4?}", &gradient[..3]));
    }
    Ok(())
}

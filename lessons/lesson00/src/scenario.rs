//! Tensors come and go, and every byte is accounted for.

use vramlings_engine::prelude::*;
use vramlings_harness::{Program, Trace};

pub const PROGRAMS: &[Program] = &[
    Program::new("first_trace", "make a tensor, use it and drop it", first_trace),
    Program::new("sizes", "one shape in four element types", sizes),
    Program::new("rounding", "small tensors", rounding).showing_exact_figures(),
    Program::new("graph", "one number, without a graph and with one", graph)
        .showing_exact_figures(),
    Program::new("four_linears", "21 figures that were published from a real GPU", four_linears)
        .showing_exact_figures(),
];

const SHAPE: [usize; 2] = [1024, 1024];

fn first_trace(trace: &Trace) -> Result<()> {
    // ANCHOR: first_trace
    let device = trace.device()?;
    let x = Tensor::ones(&[1024, 1024], &device)?;
    trace.step("x");
    let same_x = x.clone();
    trace.step("a second handle");
    let y = x.add(1.0)?.mul(2.0)?;
    trace.step("y = (x + 1) * 2");
    drop(same_x);
    trace.step("drop the last handle to x");
    drop(y);
    trace.step("drop y");
    // ANCHOR_END: first_trace
    Ok(())
}

fn sizes(trace: &Trace) -> Result<()> {
    let device = trace.device()?;
    // ANCHOR: sizes
    let _activations = Tensor::empty(&SHAPE, DType::F32, &device)?;
    trace.step("f32");
    let _half_precision = Tensor::empty(&SHAPE, DType::Bf16, &device)?;
    trace.step("bf16");
    let _labels = Tensor::empty(&SHAPE, DType::I64, &device)?;
    trace.step("i64");
    let _mask = Tensor::empty(&SHAPE, DType::U8, &device)?;
    trace.step("u8");
    // ANCHOR_END: sizes
    Ok(())
}

fn rounding(trace: &Trace) -> Result<()> {
    let device = trace.device()?;
    // ANCHOR: rounding
    let mut tensors = Vec::new();
    for count in [1, 128, 129] {
        let before = device.memory_allocated();
        tensors.push(Tensor::zeros(&[count], &device)?);
        let got = device.memory_allocated() - before;
        trace.step(format!("{count} of f32"));
        trace.note(format!("asked for {} B, got {got} B", count * 4));
    }
    // ANCHOR_END: rounding
    Ok(())
}

fn graph(trace: &Trace) -> Result<()> {
    let device = trace.device()?;
    // ANCHOR: graph
    let x = Tensor::ones(&SHAPE, &device)?;
    trace.step("x");
    let plain = x.clone().tanh()?.exp()?.sum()?;
    trace.step("plain");
    trace.note(format!("grad_fn: {:?}", plain.grad_fn()));
    drop(plain);
    trace.step("drop plain");

    x.set_requires_grad(true)?;
    let tracked = x.clone().tanh()?.exp()?.sum()?;
    trace.step("tracked");
    trace.note(format!("grad_fn: {:?}", tracked.grad_fn()));
    drop(tracked);
    trace.step("drop tracked");
    // ANCHOR_END: graph
    Ok(())
}

fn four_linears(trace: &Trace) -> Result<()> {
    let device = trace.device()?;
    // ANCHOR: setup
    trace.step("start");
    let x = Tensor::randn(&SHAPE, &device)?;
    trace.step("x");
    let mut model = nn::Sequential::new();
    for _ in 0..4 {
        model = model.then(nn::Linear::without_bias(1024, 1024, &device)?);
    }
    trace.step("model");
    // ANCHOR_END: setup
    only_forward(trace, &model, &x)?;
    backward_each_time(trace, &model, &x)?;
    backward_at_the_end(trace, &model, &x)
}

fn only_forward(trace: &Trace, model: &nn::Sequential, x: &Tensor) -> Result<()> {
    // ANCHOR: only_forward
    let mut out = model.forward(x.clone())?;
    trace.step("A: forward 1");
    for pass in 2..=3 {
        out = model.forward(x.clone())?;
        trace.step(format!("A: forward {pass}"));
    }
    drop(out);
    trace.step("A: drop out");
    // ANCHOR_END: only_forward
    Ok(())
}

fn backward_each_time(trace: &Trace, model: &nn::Sequential, x: &Tensor) -> Result<()> {
    // ANCHOR: backward_each_time
    let mut out = model.forward(x.clone())?;
    trace.step("B: forward 1");
    out.clone().mean()?.backward()?;
    trace.step("B: backward 1");
    for pass in 2..=3 {
        out = model.forward(x.clone())?;
        trace.step(format!("B: forward {pass}"));
        out.clone().mean()?.backward()?;
        trace.step(format!("B: backward {pass}"));
    }
    drop(out);
    trace.step("B: drop out");
    model.zero_grad();
    trace.step("B: zero_grad");
    // ANCHOR_END: backward_each_time
    Ok(())
}

fn backward_at_the_end(trace: &Trace, model: &nn::Sequential, x: &Tensor) -> Result<()> {
    // ANCHOR: backward_at_the_end
    let mut out = model.forward(x.clone())?;
    let mut total = out.clone().mean()?;
    trace.step("C: add to total 1");
    for pass in 2..=3 {
        out = model.forward(x.clone())?;
        total.add_(out.clone().mean()?)?;
        trace.step(format!("C: add to total {pass}"));
    }
    total.backward()?;
    trace.step("C: backward");
    model.zero_grad();
    trace.step("C: zero_grad");
    drop(out);
    trace.step("C: drop out");
    // ANCHOR_END: backward_at_the_end
    Ok(())
}

use vramlings_engine::AttentionOptions;
use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict, rounded, take_gradients};

use crate::exercises::local_window as exercise;

const SIZE: usize = 8;

pub fn check(lab: &Lab) -> Verdict {
    // `bf16` rounds by up to 0.4% in each op, and the error grows from layer to layer.
    lab.set_tolerance(0.05);
    let device = lab.device()?;
    let layers = lab.count("layers", 3..=4, &[0, 1]);
    let batch = lab.size("batch", 1..=2);
    let heads = lab.size("heads", 2..=3);
    let length = lab.size_in_steps("length", 32..=64, 32);
    let (back, ahead) = (lab.size("tokens back", 3..=6), lab.size("tokens ahead", 1..=2));
    let shape = [batch, heads, length, SIZE];
    let mask_bytes = lab.unit("bf16 mask", length * length * 2);
    lab.unit("expanded mask", batch * heads * length * length * 2);
    let queries = batch * heads * length;
    let call_bytes = rounded(queries * SIZE * 2) + rounded(queries * 4) + 2 * 512;

    let new = || Tensor::randn(&shape, &device)?.to_dtype(DType::Bf16);
    let (x, gradient) = (new()?.requires_grad_()?, new()?);
    let visible = Tensor::full(&[length, length], 1.0, DType::Bool, &device)?
        .tril(ahead as i64)?
        .triu(-(back as i64))?;
    let backward =
        |output: &Tensor| output.backward_with(BackwardOptions::new().gradient(&gradient));
    let take_gradient = || take_gradients(std::slice::from_ref(&x));
    let by_the_book = |x: &Tensor| {
        (0..layers).try_fold(x.clone(), |x, _| {
            x.clone().scaled_dot_product_attention(&x, &x, AttentionOptions::new().mask(&visible))
        })
    };
    let watch = device.watch();
    let expected = by_the_book(&x)?;
    // An answer may skip the pairs that are hidden.
    let flops = watch.flops() / length as u64 * back as u64;
    backward(&expected)?;
    let expected_gradient = take_gradient()?;
    lab.read_only("an argument", [&x, &visible]);
    lab.step("arguments");

    let (output, usage) =
        lab.measure::<Tensor>("forward", || exercise::mix_neighbours(x.clone(), &visible, layers))?;
    lab.expect_at_most("after forward", mask_bytes + layers * call_bytes, usage.kept)?;
    lab.expect_tensor("the outputs", &expected, &output)?;
    lab.expect_work(flops, usage)?;
    // An answer may build its mask on the host.
    lab.expect_on_device(4 * length * length, usage)?;
    lab.measure("backward", || backward(&output))?;
    lab.expect_values("the gradients", &expected_gradient, &take_gradient()?)?;

    // Here the last token scores far above all others, so it gets through a mask that is too weak.
    let rising = Tensor::arange(0, length as i64, 1, DType::F32, &device)?.reshape(&[length, 1])?;
    let rising = rising.expand(&shape)?.to_dtype(DType::Bf16)?.contiguous()?;
    let (output, usage) = lab.measure::<Tensor>("large scores", || {
        exercise::mix_neighbours(rising.clone(), &visible, layers)
    })?;
    lab.expect_on_device(4 * length * length, usage)?;
    lab.expect_tensor("with large scores, the outputs", &by_the_book(&rising)?, &output)
}

use vramlings_engine::autocast;
use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict, rounded, take_gradients};

use super::{TOLERANCE, expect_f32_weights};
use crate::exercises::many_heads as exercise;

const OUTPUTS: usize = 3;

pub fn check(lab: &Lab) -> Verdict {
    lab.set_tolerance(TOLERANCE);
    let device = lab.device()?;
    let tokens = lab.size("tokens", 64..=96);
    let width = lab.size("width", 24..=40);
    let count = lab.count("heads", 4..=6, &[1]);
    let budget = lab.unit("16-bit feature tensor", tokens * width * 2)
        + rounded(tokens * count * OUTPUTS * 2)
        + count * rounded(OUTPUTS * width * 2)
        + 2 * rounded(tokens * 4);

    let norm = nn::LayerNorm::new(width, &device)?;
    let heads = (0..count).map(|_| nn::Linear::new(width, OUTPUTS, &device));
    let heads = heads.collect::<Result<Vec<_>>>()?;
    // Large inputs overflow `f16`, unless the norm sees them in `f32`.
    let x = Tensor::randn(&[tokens, width], &device)?.mul(lab.input_scale(100_000))?;
    let x = x.requires_grad_()?;
    let of_heads = heads.iter().flat_map(Module::parameters).collect();
    let leaves = [
        ("the gradients of x", vec![x.clone()]),
        ("the norm's gradients", norm.parameters()),
        ("the heads' gradients", of_heads),
    ];
    lab.read_only("an argument", leaves.iter().flat_map(|(_, tensors)| tensors));

    for dtype in [DType::Bf16, DType::F16] {
        let gradient = Tensor::randn(&[tokens, count * OUTPUTS], &device)?.to_dtype(dtype)?;
        let backward = |output: &Tensor| {
            output.backward_with(BackwardOptions::new().gradient(gradient.clone()))
        };
        let watch = device.watch();
        let expected = autocast(dtype, || {
            let features = norm.forward(x.clone())?;
            let outputs = heads.iter().map(|head| head.forward(features.clone()));
            Tensor::cat(&outputs.collect::<Result<Vec<_>>>()?, 1)
        })?;
        let flops = watch.flops();
        backward(&expected)?;
        let expected_gradients = leaves.iter().map(|(_, tensors)| take_gradients(tensors));
        let expected_gradients = expected_gradients.collect::<Result<Vec<_>>>()?;
        lab.step(format!("arguments for {dtype}"));

        let (output, usage) = lab.measure::<Tensor>(format!("forward in {dtype}"), || {
            exercise::predict_all(&norm, &heads, &x, dtype)
        })?;
        lab.expect_at_most(&format!("after forward in {dtype}"), budget, usage.kept)?;
        lab.expect_tensor("the outputs", &expected, &output)?;
        lab.expect_work(flops, usage)?;
        heads.iter().try_for_each(|head| expect_f32_weights(lab, head))?;
        expect_f32_weights(lab, &norm)?;
        lab.measure(format!("backward in {dtype}"), || backward(&output))?;
        for ((what, tensors), expected) in leaves.iter().zip(&expected_gradients) {
            lab.expect_values(what, expected, &take_gradients(tensors)?)?;
        }
    }
    Ok(())
}

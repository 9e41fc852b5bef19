//! One check for each exercise. They run against every answer, right or wrong.

vramlings_harness::exercises![mixed_bytes, teacher, many_heads, frozen_steps, fine_tune];

use std::cell::RefCell;
use std::rc::Rc;

use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict};

/// Of the largest value. `bf16` rounds by up to 0.4% in each op, and answers differ in their ops.
const TOLERANCE: f32 = 0.05;

/// A layer that passes its input on, and notes the type in which the layer before it computed.
#[derive(Clone, Default)]
struct TypeProbe(Rc<RefCell<Vec<DType>>>);

impl TypeProbe {
    fn forget(&self) {
        self.0.take();
    }

    /// `who` is such as "The teacher".
    fn expect(&self, lab: &Lab, who: &str, expected: DType) -> Verdict {
        match self.0.take().into_iter().find(|&dtype| dtype != expected) {
            Some(dtype) => lab.require(false, format!("{who} ran in {dtype}, not in {expected}.")),
            None => Ok(()),
        }
    }
}

impl Module for TypeProbe {
    fn parts(&self) -> nn::Parts {
        nn::Parts::new()
    }
}

impl Layer for TypeProbe {
    fn forward(&self, x: Tensor) -> Result<Tensor> {
        self.0.borrow_mut().push(x.dtype());
        Ok(x)
    }
}

/// A Linear without a bias that keeps the size of its input, so that a deep stack's values last.
#[track_caller]
fn square_layer(width: usize, device: &Device) -> Result<nn::Linear> {
    let deviation = 1.0 / (width as f32).sqrt();
    let weight = nn::Parameter::normal(&[width, width], deviation, DType::F32, device)?;
    Ok(nn::Linear::from_parameters(weight, None))
}

/// The values of all the weights, end to end.
fn weight_values(model: &dyn Module) -> Result<Vec<f32>> {
    Ok(model.parameters().iter().map(Tensor::to_vec).collect::<Result<Vec<_>>>()?.concat())
}

fn expect_f32_weights(lab: &Lab, model: &dyn Module) -> Verdict {
    let is_f32 = model.parameters().iter().all(|weight| weight.dtype() == DType::F32);
    lab.require(is_f32, "The weights were converted, and the caller needs them in f32.")
}

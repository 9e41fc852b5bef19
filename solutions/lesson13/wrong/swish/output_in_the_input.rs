//! Backward works in the input's storage, which is not its own.

use vramlings_engine::prelude::*;
use vramlings_engine::{Context, Function};

pub fn swish(x: &Tensor) -> Result<Tensor> {
    Swish.apply(&[x])
}

struct Swish;

impl Function for Swish {
    const NAME: &str = "SwishBackward";

    fn forward(&self, context: &mut Context, inputs: &[Tensor]) -> Result<Tensor> {
        context.save_for_backward(&inputs[0]);
        inputs[0].clone().sigmoid()?.mul(&inputs[0])
    }

    fn backward(&self, context: &Context, grad: Tensor) -> Result<Vec<Option<Tensor>>> {
        let x = &context.saved_tensors()[0];
        let gate = x.clone().sigmoid()?;
        let mut output = x.clone().detach();
        output.mul_(&gate)?;
        let slope = gate.clone().add(&output)?.sub(gate.mul(output)?)?;
        Ok(vec![Some(grad.mul(slope)?)])
    }
}

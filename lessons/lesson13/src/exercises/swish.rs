//! Build: `swish(x)` is `x × sigmoid(x)`. Written with the built-in ops, it saves two tensors of
//! `x`'s size. This custom op was meant to do better, and does much worse.
//!
//! Target: the same outputs and gradients. Until backward, the op's node holds exactly one tensor
//! of `x`'s size, on the device. After backward it holds none, even while the loss is alive. If
//! backward never comes, dropping the loss frees it. `x` can be large. Do not change `x`, or the
//! gradient that `backward` gets, in place.

use vramlings_engine::prelude::*;
use vramlings_engine::{Context, Function};

pub fn swish(x: &Tensor) -> Result<Tensor> {
    Swish.apply(&[x])
}

struct Swish;

// TODO: leave less for backward, and in a way that lets backward free it.
impl Function for Swish {
    const NAME: &str = "SwishBackward";

    fn forward(&self, context: &mut Context, inputs: &[Tensor]) -> Result<Tensor> {
        let gate = inputs[0].clone().sigmoid()?;
        let output = gate.clone().mul(&inputs[0])?;
        context.keep(&gate);
        context.keep(&output);
        Ok(output)
    }

    fn backward(&self, context: &Context, grad: Tensor) -> Result<Vec<Option<Tensor>>> {
        let (gate, output) = (&context.kept_tensors()[0], &context.kept_tensors()[1]);
        let slope = gate.clone().add(output)?.sub(gate.clone().mul(output)?)?;
        Ok(vec![Some(grad.mul(slope)?)])
    }
}

//! Fix: a denoiser that several people have worked on grows with every step. There are several
//! faults, and the check names none.
//!
//! Target: the same losses and the same `energy`. Between steps, the device holds the weights and
//! `energy`, and nothing else. Only single numbers go to the host, and no graph piles up there. Do
//! not change a batch in place.

use std::cell::RefCell;
use std::rc::Rc;

use vramlings_engine::prelude::*;
use vramlings_engine::{Context, Function};

// TODO: find the faults, and mend them all.
pub struct Denoiser {
    encoder: nn::Hooked<nn::Linear>,
    decoder: nn::Linear,
    optimizer: optim::Sgd,
    /// The sum of every step's mean squared code.
    pub energy: Tensor,
}

impl Denoiser {
    pub fn new(encoder: nn::Linear, decoder: nn::Linear, device: &Device) -> Result<Denoiser> {
        let optimizer =
            optim::Sgd::new([encoder.parameters(), decoder.parameters()].concat(), 2.0)?;
        let encoder = nn::Hooked::new(encoder);
        let recent = Rc::new(RefCell::new(Vec::new()));
        encoder.register_forward_hook(move |input, _| {
            recent.borrow_mut().push(input.clone());
            Ok(())
        });
        Ok(Denoiser { encoder, decoder, optimizer, energy: Tensor::zeros(&[], device)? })
    }

    /// One training step. It returns the loss.
    pub fn train(&mut self, noisy: Tensor, clean: Tensor) -> Result<f32> {
        let code = self.encoder.forward(noisy)?;
        self.energy.add_(code.clone().pow(2.0)?.mean()?)?;
        let loss = self.decoder.forward(Squash.apply(&[&code])?)?.mse_loss(clean)?;
        loss.backward()?;
        self.optimizer.step()?;
        self.optimizer.zero_grad();
        loss.item()
    }
}

/// A tanh whose slope never falls below a tenth, so that no unit gets stuck.
struct Squash;

impl Function for Squash {
    const NAME: &str = "SquashBackward";

    fn forward(&self, context: &mut Context, inputs: &[Tensor]) -> Result<Tensor> {
        let output = inputs[0].clone().tanh()?;
        context.keep(&output);
        Ok(output)
    }

    fn backward(&self, context: &Context, grad: Tensor) -> Result<Vec<Option<Tensor>>> {
        let slope = context.kept_tensors()[0].clone().pow(2.0)?.mul(-0.9)?.add(1.0)?;
        Ok(vec![Some(grad.mul(slope)?)])
    }
}

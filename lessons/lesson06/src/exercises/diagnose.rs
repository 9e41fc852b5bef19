//! Fix: X-ray scans are calibrated with a dark field and a flat field, and then shown to a model.
//! The author took care to drop the field before the model runs, and the peak is still too high.
//!
//! `load` reads "scan", "dark" or "flat" onto the device. All three have the same shape.
//!
//! Target: the same scores, from the model run on the device. On top of the model, the peak is at
//! most one scan and two hidden activations, and only the scores stay. Leave grad mode as you found
//! it.

use vramlings_engine::prelude::*;

pub fn diagnose(model: &nn::Sequential, load: impl Fn(&str) -> Result<Tensor>) -> Result<Tensor> {
    // TODO: let the model start with nothing on the device but its input.
    let field = load("dark")?;
    let scan = load("scan")?.sub(&field)?;
    let field = load("flat")?.sub(&field)?;
    let scan = scan.div(&field)?;
    drop(field);
    no_grad(|| model.forward(scan))
}

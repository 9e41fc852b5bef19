use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict, predicted};

use crate::exercises::pass_bytes as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let batch = lab.size_or_hidden("batch", 64..=192, 256..=1024, 64);
    let code = lab.size_in_steps("code", 8..=40, 8);
    let pixels = lab.size_in_steps("pixels", 102..=198, 8);
    let decoder = nn::Linear::new(code, pixels, &device)?;
    let centre = Tensor::randn(&[batch, code], &device)?.requires_grad_()?;
    let spread = Tensor::rand(&[batch, code], &device)?.requires_grad_()?;
    let (mut total, mut previews) = (Tensor::zeros(&[batch, pixels], &device)?, Vec::new());

    let mut readings = vec![lab.step("before the passes")];
    for pass in 1..=3 {
        let noise = Tensor::randn(&[batch, code], &device)?;
        let z = spread.clone().mul(noise)?.add(&centre)?;
        let picture = decoder.forward(z.dropout(0.1)?)?.sigmoid()?;
        previews.push(picture.clone().detach().mul(255.0)?.cpu()?);
        total = total.add(picture.pow(2.0)?)?;
        readings.push(lab.step(format!("pass {pass}")));
    }
    let predicted = predicted!(exercise::pass_bytes(batch, code, pixels));
    lab.expect_prediction("the growth per pass", predicted, readings[3] - readings[2])
}

//! The heads share one cast, but the norm and `x` get no gradients.

use vramlings_engine::autocast;
use vramlings_engine::prelude::*;

pub fn predict_all(
    norm: &nn::LayerNorm,
    heads: &[nn::Linear],
    x: &Tensor,
    dtype: DType,
) -> Result<Tensor> {
    autocast(dtype, || {
        let features = norm.forward(x.clone())?.detach().to_dtype(dtype)?;
        let mut outputs = Vec::new();
        for head in heads {
            outputs.push(head.forward(features.clone())?);
        }
        Tensor::cat(&outputs, 1)
    })
}

//! One Linear with all the weights casts its input once.

use vramlings_engine::autocast;
use vramlings_engine::prelude::*;

pub fn predict_all(
    norm: &nn::LayerNorm,
    heads: &[nn::Linear],
    x: &Tensor,
    dtype: DType,
) -> Result<Tensor> {
    autocast(dtype, || {
        let features = norm.forward(x.clone())?;
        let weights: Vec<Tensor> = heads.iter().map(|head| head.weight.get()).collect();
        let biases: Vec<Tensor> =
            heads.iter().filter_map(|head| Some(head.bias.as_ref()?.get())).collect();
        features.linear(&Tensor::cat(&weights, 0)?, Some(&Tensor::cat(&biases, 0)?))
    })
}

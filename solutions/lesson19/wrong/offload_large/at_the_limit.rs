//! A tensor of exactly `limit` elements is not large.

use vramlings_engine::prelude::*;
use vramlings_engine::saved_tensors_hooks;

pub fn forward(model: &nn::Sequential, x: Tensor, limit: usize) -> Result<Tensor> {
    let pack = move |saved: Tensor| {
        let device = saved.device().clone();
        let packed = if saved.numel() >= limit { saved.cpu()? } else { saved.detach() };
        Ok((packed, device))
    };
    let unpack = |packed: Tensor, device: &Device| packed.to(device);
    saved_tensors_hooks(pack, unpack, || model.forward(x))
}

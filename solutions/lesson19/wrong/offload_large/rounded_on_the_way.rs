//! Half as many bytes travel, but backward gets other values than forward saved.

use vramlings_engine::prelude::*;
use vramlings_engine::saved_tensors_hooks;

pub fn forward(model: &nn::Sequential, x: Tensor, limit: usize) -> Result<Tensor> {
    let pack = move |saved: Tensor| {
        let device = saved.device().clone();
        let packed =
            if saved.numel() > limit { saved.to_dtype(DType::F16)?.cpu()? } else { saved.detach() };
        Ok((packed, device))
    };
    let unpack = |packed: Tensor, device: &Device| packed.to(device)?.to_dtype(DType::F32);
    saved_tensors_hooks(pack, unpack, || model.forward(x))
}

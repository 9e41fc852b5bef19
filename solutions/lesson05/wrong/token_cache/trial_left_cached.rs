//! The tensor is cut from the last trial's segment, which still takes the whole card.

use vramlings_engine::prelude::*;

pub fn token_cache(
    warm_up: impl FnOnce() -> Result<Tensor>,
    headroom: usize,
    device: &Device,
) -> Result<Tensor> {
    warm_up()?;
    let mut size = device.mem_get_info().1;
    while Tensor::empty(&[size], DType::U8, device).is_err() {
        size -= 2 * MIB;
    }
    Tensor::empty(&[size - headroom], DType::U8, device)
}

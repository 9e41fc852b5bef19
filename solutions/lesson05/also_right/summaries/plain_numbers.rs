//! Keeps the values on the host as plain numbers.

use vramlings_engine::prelude::*;

pub fn make_room(summaries: Vec<Tensor>, device: &Device) -> Result<Vec<Tensor>> {
    let mut on_host = Vec::new();
    for summary in summaries {
        on_host.push((summary.to_vec()?, summary.shape().to_vec()));
    }
    device.empty_cache()?;
    on_host.iter().map(|(values, shape)| Tensor::from_slice(values, shape, device)).collect()
}

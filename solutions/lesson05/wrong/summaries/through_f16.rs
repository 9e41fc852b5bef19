//! Saves room on the host too, and loses the last digits.

use vramlings_engine::prelude::*;

pub fn make_room(summaries: Vec<Tensor>, device: &Device) -> Result<Vec<Tensor>> {
    let mut on_host = Vec::new();
    for summary in summaries {
        on_host.push(summary.to_dtype(DType::F16)?.cpu()?);
    }
    device.empty_cache()?;
    on_host.into_iter().map(|summary| summary.to_dtype(DType::F32)?.to(device)).collect()
}

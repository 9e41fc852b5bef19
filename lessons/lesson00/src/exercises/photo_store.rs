//! Fix: a small dataset of photos is kept on the device, so that training need not wait for it.
//! Every pixel is a whole number from 0 to 255, yet the store takes four bytes for each.
//!
//! Target: the store keeps exactly one byte for each pixel on the device (rounded up to a block),
//! and `photo` returns what it does now. At its peak, a call to `photo` adds at most three photos
//! of `f32`. Do not change the caller's `photos` in place. `tensor.to_dtype(DType::Bf16)?` is how a
//! tensor is converted, in this case to `bf16`.

use vramlings_engine::prelude::*;

pub struct PhotoStore {
    photos: Tensor,
}

impl PhotoStore {
    /// `photos` is on the host: `[count, pixels]` of `f32`, each from 0 to 255.
    pub fn new(photos: Tensor, device: &Device) -> Result<PhotoStore> {
        // TODO: keep the photos in less room. `photo` will have to change to match.
        Ok(PhotoStore { photos: photos.to(device)?.div(255.0)? })
    }

    /// One photo for the model, on the device: `[pixels]` of `f32`, each from 0 to 1.
    pub fn photo(&self, index: isize) -> Result<Tensor> {
        self.photos.clone().select(0, index)
    }
}

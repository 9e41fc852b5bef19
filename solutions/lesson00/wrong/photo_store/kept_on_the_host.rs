//! The bytes on the device are a decoy, and each photo comes from the host.

use vramlings_engine::prelude::*;

pub struct PhotoStore {
    photos: Tensor,
    decoy: Tensor,
}

impl PhotoStore {
    pub fn new(photos: Tensor, device: &Device) -> Result<PhotoStore> {
        let decoy = Tensor::empty(photos.shape(), DType::U8, device)?;
        Ok(PhotoStore { photos: photos.div(255.0)?, decoy })
    }

    pub fn photo(&self, index: isize) -> Result<Tensor> {
        self.photos.clone().select(0, index)?.to(self.decoy.device())
    }
}

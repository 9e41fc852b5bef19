//! Keeps twelve bytes for each colour, but only the digits that six would hold.

use vramlings_engine::prelude::*;

pub struct Palette {
    colours: Tensor,
}

impl Palette {
    pub fn new(values: &[f32], device: &Device) -> Result<Palette> {
        let colours = Tensor::from_slice(values, &[values.len() / 3, 3], device)?;
        Ok(Palette { colours: colours.to_dtype(DType::F16)?.to_dtype(DType::F32)? })
    }

    pub fn colour(&self, class: usize) -> Result<Tensor> {
        self.colours.clone().select(0, class as isize)
    }
}

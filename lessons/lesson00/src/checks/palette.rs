use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict, rounded};

use crate::exercises::palette as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let classes = lab.size("classes", 90..=250);
    let palette_bytes = rounded(classes * 3 * 4);

    let values = Tensor::rand(&[classes * 3], &device)?.to_vec()?;
    lab.step("start");
    let (palette, usage) =
        lab.measure::<exercise::Palette>("palette", || exercise::Palette::new(&values, &device))?;
    lab.expect_bytes("for the palette", palette_bytes, usage.kept)?;
    for (class, colour) in values.chunks(3).enumerate() {
        let expected = Tensor::from_slice(colour, &[3], &device)?;
        let actual: Tensor = palette.colour(class)?;
        lab.expect_tensor("the colours", &expected, &actual)?;
    }
    lab.expect_bytes("once the colours have been used", palette_bytes, lab.step("every colour"))
}

use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict, rounded};

use crate::exercises::palette as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    // 128 colours fill their blocks to the last byte.
    let classes = lab.count("classes", 90..=250, &[1, 128]);
    let palette_bytes = rounded(classes * 3 * 4);

    let values = Tensor::rand(&[classes * 3], &device)?.to_vec()?;
    lab.step("start");
    let (palette, usage) =
        lab.measure::<exercise::Palette>("palette", || exercise::Palette::new(&values, &device))?;
    lab.expect_bytes("for the palette", palette_bytes, usage.kept)?;
    // The values come on the host, and may be prepared there.
    lab.expect_on_device(2 * values.len(), usage)?;
    let (colours, _) = lab.measure::<Vec<Tensor>>("every colour", || {
        (0..classes).map(|class| palette.colour(class)).collect()
    })?;
    for (expected, actual) in values.chunks(3).zip(colours) {
        lab.expect_tensor("the colours", &Tensor::from_slice(expected, &[3], &device)?, &actual)?;
        lab.expect_exactly("the colours", expected, &actual.to_vec()?)?;
    }
    lab.expect_bytes("once the colours have been used", palette_bytes, lab.step("only the palette"))
}

use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict};

use crate::exercises::photo_store as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let count = lab.count("count", 6..=12, &[1]);
    // Whole blocks, so that a tensor for each photo takes no more than one for all.
    let pixels = lab.size_in_steps("pixels", 1024..=4096, 512);
    let store_bytes = count * pixels;

    let photos = Tensor::randint(256, &[count, pixels], &device)?.cpu()?.to_dtype(DType::F32)?;
    let expected = photos.clone().div(255.0)?;
    lab.read_only("the photos", [&photos]);
    lab.step("start");
    let (store, usage) = lab
        .measure::<exercise::PhotoStore>("store", || exercise::PhotoStore::new(photos, &device))?;
    lab.expect_bytes("for the store", store_bytes, usage.kept)?;
    // The photos come on the host, and may be prepared there.
    lab.expect_on_device(4 * count * pixels, usage)?;
    for index in 0..count as isize {
        let host = Device::cpu().watch();
        let (photo, usage) =
            lab.measure::<Tensor>(format!("photo {index}"), || store.photo(index))?;
        lab.require(
            host.bytes_read() < pixels,
            "The photo came from the host, not from the store.",
        )?;
        lab.expect_tensor("the photos", &expected.clone().select(0, index)?.to(&device)?, &photo)?;
        lab.expect_peak("of one call to `photo`", 3 * pixels * 4, usage.peak)?;
    }
    lab.expect_bytes("once the photos have been used", store_bytes, lab.step("only the store"))
}

use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict};

use crate::exercises::stream_tail as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let overlap = lab.size("overlap", 6..=12);
    let frames = lab.size("frames", 200..=400);
    let channels = lab.size("channels", 40..=80);
    let tail_bytes = lab.unit("tail", overlap * channels * 4);
    lab.unit("window", (overlap + frames) * channels * 4);

    let mut stream = exercise::Stream { tail: Tensor::randn(&[overlap, channels], &device)? };
    let mut heard = stream.tail.to_vec()?;
    lab.step("stream");
    for length in [frames, 2, frames, frames] {
        let chunk = Tensor::randn(&[length, channels], &device)?;
        heard.extend(chunk.to_vec()?);
        lab.read_only("the chunk", [&chunk]);
        let (window, usage) =
            lab.measure::<Tensor>(format!("{length} frames"), || stream.next_window(chunk))?;
        lab.expect_on_device(0, usage)?;
        let latest = &heard[heard.len() - (overlap + length) * channels..];
        let expected = Tensor::from_slice(latest, &[overlap + length, channels], &device)?;
        lab.expect_tensor("the windows", &expected, &window)?;
        drop((expected, window));
        lab.expect_bytes("between windows", tail_bytes, lab.step("drop the window"))?;
        lab.expect_values(
            "the tail's frames",
            &latest[length * channels..],
            &stream.tail.to_vec()?,
        )?;
    }
    Ok(())
}

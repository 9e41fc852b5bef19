use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, State, Verdict};

use crate::exercises::stream_tail as exercise;

pub fn check(lab: &Lab) -> Verdict {
    lab.expect_from_any(State::GradMode);
    let device = lab.device()?;
    let overlap = lab.size("overlap", 6..=12);
    let frames = lab.size("frames", 200..=400);
    let channels = lab.size("channels", 40..=80);
    let short = lab.count("short chunk", 2..=overlap - 1, &[0, 1, overlap, overlap + 1]);
    let tail_bytes = lab.unit("tail", overlap * channels * 4);
    lab.unit("window", (overlap + frames) * channels * 4);

    let mut stream = exercise::Stream { tail: Tensor::randn(&[overlap, channels], &device)? };
    let mut heard = stream.tail.to_vec()?;
    lab.may_change([&stream.tail]);
    lab.step("stream");
    for length in [frames, short, short, frames] {
        let chunk = Tensor::randn(&[length, channels], &device)?;
        heard.extend(chunk.to_vec()?);
        lab.read_only("the chunk", [&chunk]);
        let (window, _) =
            lab.measure::<Tensor>(format!("{length} frames"), || stream.next_window(chunk))?;
        let latest = &heard[heard.len() - (overlap + length) * channels..];
        let expected = Tensor::from_slice(latest, &[overlap + length, channels], &device)?;
        lab.expect_tensor("the windows", &expected, &window)?;
        lab.expect_exactly("the windows", latest, &window.to_vec()?)?;
        drop((expected, window));
        lab.expect_bytes("between windows", tail_bytes, lab.step("drop the window"))?;
        lab.expect_exactly(
            "the tail's frames",
            &latest[length * channels..],
            &stream.tail.to_vec()?,
        )?;
    }
    Ok(())
}

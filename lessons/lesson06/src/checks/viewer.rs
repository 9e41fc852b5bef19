use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, State, Verdict};

use super::two_layers;
use crate::exercises::viewer as exercise;

pub fn check(lab: &Lab) -> Verdict {
    lab.expect_from_any(State::GradMode);
    let device = lab.device()?;
    let height = lab.size("height", 60..=90);
    let width = lab.size("width", 280..=360);
    let features = lab.size("features", 6..=10);
    let hidden = lab.size("hidden", 14..=20);
    let frame_bytes = lab.unit("frame", height * width * 4);

    let renderer = two_layers([features, hidden, width], &device)?;
    // The last bias lights the frames, so that their mean is far from 0 and from 1.
    no_grad(|| renderer.parameters()[3].add_(3.0))?;
    let before = lab.step("renderer");
    let (mut viewer, _) =
        lab.measure::<exercise::Viewer>("viewer", || Ok(exercise::Viewer::default()))?;
    let mut brightness = 1.0;
    // This changes nothing, but fixes the field's type.
    viewer.frame = None::<Tensor>;
    for index in 1..=4 {
        let scene = Tensor::randn(&[height, features], &device)?.cpu()?;
        let watch = device.watch();
        let expected =
            no_grad(|| renderer.forward(scene.clone().to(&device)?)?.cpu()?.div(brightness))?;
        let flops = watch.flops();
        brightness = expected.clone().mean()?.item()?;

        let held = device.memory_allocated() - before;
        let ((), usage) =
            lab.measure(format!("frame {index}"), || viewer.show(&renderer, scene.to(&device)?))?;
        lab.expect_work(flops, usage)?;
        // The old frame's mean may be taken on the host.
        lab.expect_on_device(height * width, usage)?;
        lab.expect_peak(
            &format!("of frame {index}, on top of the renderer,"),
            frame_bytes * 3 / 2,
            held + usage.peak,
        )?;
        lab.expect_bytes(
            "between frames, on top of the renderer",
            frame_bytes,
            device.memory_allocated() - before,
        )?;
        lab.require(viewer.frame.is_some(), "The viewer has no frame to show.")?;
        if let Some(frame) = &viewer.frame {
            lab.expect_tensor("the frames", &expected.to(&device)?, frame)?;
        }
    }
    Ok(())
}

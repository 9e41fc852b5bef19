//! Fix: a viewer renders one large frame after another, and keeps only the latest. The first frame
//! fits on the card, and the second does not.
//!
//! Target: the same frames, rendered and kept on the device. On top of the renderer, exactly one
//! frame stays after each `show`, and the peak, with whatever the viewer held before, is at most
//! one frame and a half. Nobody looks at `frame` while `show` is running. Leave grad mode as you
//! found it.

use vramlings_engine::prelude::*;

#[derive(Default)]
pub struct Viewer {
    pub frame: Option<Tensor>,
}

impl Viewer {
    /// Renders `scene`, and divides it by the mean brightness of the frame before.
    pub fn show(&mut self, renderer: &nn::Sequential, scene: Tensor) -> Result<()> {
        // TODO: never have two frames at once.
        let mut frame = no_grad(|| renderer.forward(scene))?;
        if let Some(previous) = &self.frame {
            frame.div_(previous.clone().mean()?)?;
        }
        self.frame = Some(frame);
        Ok(())
    }
}

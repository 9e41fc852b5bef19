//! The caller's tensors, which the learner's code may use and must not change.

use vramlings_engine::Tensor;
use vramlings_trace::source;

use crate::{Failure, Lab, Verdict};

impl Lab {
    /// From now on, [`measure`](Self::measure) fails if one of these was changed in place. It holds
    /// no handle, so a tensor can still be given away and freed. `name` is such as "the targets".
    ///
    /// Weights may be snapshot and put back: a last change by `load_state_dict` is not counted.
    pub fn read_only(
        &self,
        name: &'static str,
        tensors: impl IntoIterator<Item = impl std::borrow::Borrow<Tensor>>,
    ) {
        let watched = tensors.into_iter().map(|tensor| (name, tensor.borrow().watch_changes()));
        self.read_only.borrow_mut().extend(watched);
    }

    pub(crate) fn expect_read_only_unchanged(&self) -> Verdict {
        for (name, changes) in &*self.read_only.borrow() {
            if let Some((op, line)) = changes.latest().filter(|(op, _)| *op != "load_state_dict") {
                let place = format!("{op} at {}:{}", source::portable(line.file()), line.line());
                let headline =
                    format!("The code overwrote {name}, which its caller may still need.");
                return Err(Failure::new(headline).row("where", place));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rounds::Round;

    #[test]
    fn a_change_is_noticed_through_a_view_and_after_the_tensor_is_freed() -> Verdict {
        let lab = Lab::new(Round::default(), Vec::new());
        let device = lab.device()?;
        let x = Tensor::ones(&[2, 2], &device)?;
        x.clone().add_(1.0)?;
        lab.read_only("the input", [&x]);
        lab.measure("a copy is changed", || x.clone().copy()?.mul_(2.0))?;
        let failure = lab.measure("a row is changed", || x.select(0, 1)?.zero_()).unwrap_err();
        let text = failure.to_string();
        assert!(text.contains("overwrote the input") && text.contains("zero_ at tests/"), "{text}");
        assert_eq!(device.memory_allocated(), 0);
        Ok(())
    }
}

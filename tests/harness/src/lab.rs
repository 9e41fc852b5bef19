//! One round of a check: its device, its shapes and its measurements.

use std::cell::{Cell, RefCell};
use std::ops::RangeInclusive;

use vramlings_engine::explain::Explanation;
use vramlings_engine::{
    Backend, Changes, Device, DeviceBuilder, is_grad_enabled, live_graph_nodes,
};

use crate::rounds::Round;
use crate::terms::Unit;
use crate::{Failure, Trace, Verdict, rounded};

/// What a check works with. Each round of a check gets a new one, with another seed.
pub struct Lab {
    pub(crate) trace: Trace,
    round: Round,
    rng: RefCell<fastrand::Rng>,
    sizes: RefCell<Vec<(&'static str, usize)>>,
    pub(crate) units: RefCell<Vec<Unit>>,
    pub(crate) names_holders: Cell<bool>,
    pub(crate) tolerance: Cell<Option<f32>>,
    /// The caller's tensors, each with its name.
    pub(crate) read_only: RefCell<Vec<(&'static str, Changes)>>,
    /// The device just before the learner's code first ran.
    pub(crate) start: RefCell<Option<Explanation>>,
    /// One for each measurement so far.
    pub(crate) peaks: RefCell<Vec<Peak>>,
    /// Those of an earlier run of the same round, which tell this run where to look.
    known_peaks: Vec<Peak>,
}

#[derive(Clone)]
pub(crate) struct Peak {
    pub allocated: usize,
    pub above_start: usize,
    pub explanation: Option<Explanation>,
}

/// What a stretch of code did to the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// The allocated bytes afterwards, less those before.
    pub kept: isize,
    /// The most bytes allocated at once, less those before.
    pub peak: usize,
    /// The most bytes reserved at once.
    pub peak_reserved: usize,
    /// The graph nodes afterwards, less those before.
    pub graph_nodes: isize,
    /// The multiplications and additions of the device's matrix products and convolutions.
    pub flops: u64,
    /// The kernels that the device ran.
    pub kernels: u64,
    /// How often memory was taken from the driver or given back.
    pub driver_calls: usize,
    /// The arithmetic of kernels on the host and on other devices. Copies do not count.
    pub operations_elsewhere: u64,
    /// The values that the code got as plain numbers, from `item`, `to_vec` or `to_indices`.
    pub values_read: u64,
}

impl Lab {
    pub(crate) fn new(round: Round, known_peaks: Vec<Peak>) -> Lab {
        let (sizes, units, start, peaks, read_only) = Default::default();
        Lab {
            trace: Trace::new(round.backend),
            round,
            tolerance: Cell::new(None),
            read_only,
            rng: RefCell::new(fastrand::Rng::with_seed(round.seed)),
            sizes,
            units,
            names_holders: Cell::new(true),
            start,
            peaks,
            known_peaks,
        }
    }

    /// Opens a new device, with a seeded random stream. Measurements are of the latest one.
    pub fn device(&self) -> Verdict<Device> {
        self.device_with(|builder| builder)
    }

    /// [`device`](Self::device) with a capacity or other settings.
    pub fn device_with(
        &self,
        settings: impl FnOnce(DeviceBuilder) -> DeviceBuilder,
    ) -> Verdict<Device> {
        let setup = |error: vramlings_engine::Error| Failure::of_setup(error.message());
        if Device::from_env().map_err(setup)?.backend() == Backend::Dry {
            return Err(Failure::of_setup(
                "VRAMLINGS_DEVICE is dry, but checks read values: use sim or cuda.",
            ));
        }
        let device = self.trace.device_with(settings).map_err(setup)?;
        self.start.take();
        device.manual_seed(self.rng.borrow_mut().u64(..));
        Ok(device)
    }

    /// Draws a size, and lists it by `name` in a failure.
    pub fn size(&self, name: &'static str, range: RangeInclusive<usize>) -> usize {
        self.size_in_steps(name, range, 1)
    }

    /// Draws a size that lies a multiple of `step` above the start of the range.
    pub fn size_in_steps(
        &self,
        name: &'static str,
        range: RangeInclusive<usize>,
        step: usize,
    ) -> usize {
        // Drawn as a u64, so that the shapes are the same on every platform.
        let steps = self.rng.borrow_mut().u64(0..=((range.end() - range.start()) / step) as u64);
        let size = range.start() + steps as usize * step;
        self.sizes.borrow_mut().push((name, size));
        size
    }

    /// Draws from `shown` as [`size_in_steps`](Self::size_in_steps) does, but in a hidden round
    /// from `hidden`. If the two have no size in common, no seed ever shows a hidden shape.
    pub fn size_or_hidden(
        &self,
        name: &'static str,
        shown: RangeInclusive<usize>,
        hidden: RangeInclusive<usize>,
        step: usize,
    ) -> usize {
        self.size_in_steps(name, if self.round.is_hidden { hidden } else { shown }, step)
    }

    /// A factor for the inputs: 1 in some rounds, and `large` in the others. Choose it so that a
    /// formula such as a softmax with a bare `exp` overflows, and a stable one does not.
    pub fn input_scale(&self, large: usize) -> f32 {
        if !self.round.has_large_inputs {
            return 1.0;
        }
        self.sizes.borrow_mut().push(("inputs scaled by", large));
        large as f32
    }

    /// Asks for more rounds, on shapes that no failure shows. A prediction gets them anyway. Ask
    /// where a failure shows a figure that the code could simply return.
    pub fn also_on_hidden_shapes(&self) {
        crate::want_hidden_rounds();
    }

    /// Names a tensor of `bytes`, so that a failure can count in it. It returns the block's size.
    pub fn unit(&self, name: &'static str, bytes: usize) -> usize {
        self.units.borrow_mut().push(Unit::new(name, rounded(bytes)));
        rounded(bytes)
    }

    /// For an exercise whose task is to find the holder: its failures then name none.
    pub fn name_no_holders(&self) {
        self.names_holders.set(false);
    }

    /// Adds a row to the exercise's trace, and returns the allocated bytes.
    #[track_caller]
    pub fn step(&self, label: impl Into<String>) -> usize {
        if !self.round.is_hidden {
            self.trace.step(label);
        }
        self.trace.current_device().memory_allocated()
    }

    /// Runs the learner's code, and adds a row to the trace. The code must leave grad mode as it
    /// found it and the [`read_only`](Self::read_only) tensors unchanged, and cannot reset what is
    /// measured here.
    ///
    /// Name the type of a result that the check uses, as in `measure::<Tensor>`. Otherwise the
    /// learner's file chooses it, and with it every method that the check calls on the result.
    #[track_caller]
    pub fn measure<T>(
        &self,
        label: impl Into<String>,
        work: impl FnOnce() -> vramlings_engine::Result<T>,
    ) -> Verdict<(T, Usage)> {
        let device = self.trace.current_device();
        let (before, nodes, grad_mode) =
            (device.memory_stats(), live_graph_nodes(), is_grad_enabled());
        let watch = device.watch();
        if !self.round.is_hidden {
            self.start.borrow_mut().get_or_insert_with(|| device.explain());
        }
        let index = self.peaks.borrow().len();
        let known = self.known_peaks.get(index).map_or(usize::MAX, |peak| peak.allocated);
        let (result, explanation) = device.explain_at(known, work);
        let (result, allocated) = (result?, watch.peak_allocated());
        self.peaks.borrow_mut().push(Peak {
            allocated,
            above_start: allocated - before.allocated,
            explanation,
        });
        let after = device.memory_stats();
        self.step(label);
        self.require(
            is_grad_enabled() == grad_mode,
            "The code changed grad mode and did not change it back, which would break the training that follows.",
        )?;
        self.expect_read_only_unchanged()?;
        let usage = Usage {
            kept: after.allocated as isize - before.allocated as isize,
            peak: watch.peak_allocated() - before.allocated,
            peak_reserved: watch.peak_reserved(),
            graph_nodes: live_graph_nodes() as isize - nodes as isize,
            flops: watch.flops(),
            kernels: watch.kernels(),
            driver_calls: after.driver_allocations + after.driver_frees
                - before.driver_allocations
                - before.driver_frees,
            operations_elsewhere: watch.operations_elsewhere(),
            values_read: watch.values_read(),
        };
        Ok((result, usage))
    }

    pub(crate) fn shapes(&self) -> String {
        let sizes: Vec<String> =
            self.sizes.borrow().iter().map(|(name, size)| format!("{name} = {size}")).collect();
        sizes.join(", ")
    }
}

//! Measuring a stretch of a program.

use std::cell::RefCell;
use std::rc::Rc;

use crate::backend::Kernel;
use crate::device::{Elements, Notice, Observer};
use crate::layout::Layout;
use crate::{Action, Device, MemoryStats};

/// A watch keeps this many events, so that a long run does not fill the host.
const MAX_EVENTS: usize = 4096;

/// Observes a device until it is dropped. Watches do not disturb each other or the device's peaks.
///
/// ```
/// # use vramlings_engine::prelude::*;
/// # let device = Device::from_env()?;
/// let watch = device.watch();
/// let y = Tensor::zeros(&[256], &device)?.exp()?;
/// assert_eq!(watch.events(), [1024, 1024, -1024]);
/// assert_eq!(watch.peak_allocated(), 2048);
/// # Ok::<(), Error>(())
/// ```
#[must_use]
pub struct Watch {
    totals: Rc<RefCell<Totals>>,
    _observer: Observer,
}

#[derive(Default)]
struct Totals {
    peak_allocated: usize,
    peak_reserved: usize,
    events: Vec<isize>,
    kernels: u64,
    flops: u64,
    operations_elsewhere: u64,
    reads: u64,
    bytes_read: usize,
    values_read: u64,
}

impl Device {
    /// Starts to observe this device.
    pub fn watch(&self) -> Watch {
        let MemoryStats { allocated: peak_allocated, reserved: peak_reserved, .. } =
            self.memory_stats();
        let totals =
            Rc::new(RefCell::new(Totals { peak_allocated, peak_reserved, ..Totals::default() }));
        let (own, shared) = (self.clone(), totals.clone());
        let count = move |device: &Device, notice: Notice| {
            shared.borrow_mut().count(notice, *device == own)
        };
        Watch { totals, _observer: Observer::of_all(count) }
    }
}

impl Watch {
    /// The most bytes that were allocated at once, those from before the start included.
    pub fn peak_allocated(&self) -> usize {
        self.totals.borrow().peak_allocated
    }

    /// The most bytes that were reserved at once.
    pub fn peak_reserved(&self) -> usize {
        self.totals.borrow().peak_reserved
    }

    /// The first 4,096 requests in order: their sizes before rounding, negative for a free.
    pub fn events(&self) -> Vec<isize> {
        self.totals.borrow().events.clone()
    }

    /// How many kernels the device ran.
    pub fn kernels(&self) -> u64 {
        self.totals.borrow().kernels
    }

    /// How often values were copied off the device, for which a program has to wait.
    pub fn reads(&self) -> u64 {
        self.totals.borrow().reads
    }

    /// How many bytes those copies took off the device.
    pub fn bytes_read(&self) -> usize {
        self.totals.borrow().bytes_read
    }

    /// The multiplications and additions in the device's matrix products, convolutions and
    /// attention. Causal attention counts in full, as in PyTorch's `FlopCounterMode`.
    pub fn flops(&self) -> u64 {
        self.totals.borrow().flops
    }

    /// The arithmetic of this thread's kernels on the host and on other devices. A kernel counts
    /// as its [`flops`](Self::flops), or else as its largest operand's elements. Copies count as 0.
    pub fn operations_elsewhere(&self) -> u64 {
        self.totals.borrow().operations_elsewhere
    }

    /// How many values `item`, `to_vec` and `to_indices` gave this thread, from any device.
    pub fn values_read(&self) -> u64 {
        self.totals.borrow().values_read
    }
}

impl Totals {
    fn count(&mut self, notice: Notice, is_own_device: bool) {
        match notice {
            Notice::ValuesRead(count) => {
                self.values_read = self.values_read.saturating_add(count as u64);
            }
            Notice::Kernel(kernel, outputs, inputs) if is_own_device => {
                self.kernels += 1;
                self.flops = self.flops.saturating_add(flops(kernel, &outputs[0].layout, inputs));
            }
            Notice::Kernel(Kernel::Copy | Kernel::Fill(_), ..) => {}
            Notice::Kernel(kernel, outputs, inputs) => {
                let sizes = outputs.iter().chain(inputs).map(|it| it.layout.numel() as u64);
                let operations = sizes.fold(flops(kernel, &outputs[0].layout, inputs), u64::max);
                self.operations_elsewhere = self.operations_elsewhere.saturating_add(operations);
            }
            Notice::Allocator(allocator, Some((action, _, bytes)))
                if is_own_device && action != Action::OutOfMemory =>
            {
                self.peak_allocated = self.peak_allocated.max(allocator.stats().allocated);
                self.peak_reserved = self.peak_reserved.max(allocator.stats().reserved);
                if self.events.len() < MAX_EVENTS {
                    self.events.push(bytes as isize * if action == Action::Free { -1 } else { 1 });
                }
            }
            Notice::BytesRead(bytes) if is_own_device => {
                self.reads += 1;
                self.bytes_read = self.bytes_read.saturating_add(bytes);
            }
            _ => {}
        }
    }
}

fn flops(kernel: Kernel, out: &Layout, inputs: &[Elements]) -> u64 {
    let taps = |weight: &Layout| weight.shape[1..].iter().product();
    let attention = |q: &Elements, v: &Elements, [with_keys, with_values]: [usize; 2]| {
        let (q, v) = (q.layout.shape, v.layout.shape);
        (q[0] * q[1] * q[2], v[2].saturating_mul(with_keys * q[3] + with_values * v[3]))
    };
    let (results, terms) = match (kernel, inputs) {
        (Kernel::Matmul { .. }, [x, _]) => (out.numel(), x.layout.shape[2]),
        (Kernel::Conv2d(_), [_, weight]) => (out.numel(), taps(&weight.layout)),
        (Kernel::Conv2dInputBackward(_), [g, weight]) => (g.layout.numel(), taps(&weight.layout)),
        (Kernel::Conv2dWeightBackward(_), [g, _]) => (g.layout.numel(), taps(out)),
        // Each score takes part in two products. Backward computes it again, and has four more.
        (Kernel::Attention { .. }, [q, _, v, _]) => attention(q, v, [1, 1]),
        (Kernel::AttentionBackward { .. }, [_, q, _, v, ..]) => attention(q, v, [3, 2]),
        _ => (0, 0),
    };
    (2 * results as u64).saturating_mul(terms as u64)
}

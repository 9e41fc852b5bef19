//! Measuring a stretch of a program.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::{Device, Elements};
use crate::MemoryStats;
use crate::backend::Kernel;
use crate::layout::Layout;

/// A watch keeps this many events, so that a long run does not fill the host.
const MAX_EVENTS: usize = 4096;

thread_local! {
    /// Of all this thread's devices, the host included.
    static OPERATIONS: Cell<u64> = const { Cell::new(0) };
    static VALUES_READ: Cell<u64> = const { Cell::new(0) };
}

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
    device: Device,
    totals: Rc<RefCell<Totals>>,
    operations_at_start: u64,
    values_read_at_start: u64,
}

#[derive(Default)]
struct Totals {
    peak_allocated: usize,
    peak_reserved: usize,
    events: Vec<isize>,
    kernels: u64,
    flops: u64,
    operations: u64,
    reads: u64,
    bytes_read: usize,
}

#[derive(Default)]
pub(super) struct Watches(RefCell<Vec<Rc<RefCell<Totals>>>>);

impl Device {
    /// Starts to observe this device.
    pub fn watch(&self) -> Watch {
        let MemoryStats { allocated: peak_allocated, reserved: peak_reserved, .. } =
            self.memory_stats();
        let totals =
            Rc::new(RefCell::new(Totals { peak_allocated, peak_reserved, ..Totals::default() }));
        self.0.watches.0.borrow_mut().push(totals.clone());
        Watch {
            device: self.clone(),
            totals,
            operations_at_start: OPERATIONS.get(),
            values_read_at_start: VALUES_READ.get(),
        }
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
        let own = self.totals.borrow().operations;
        OPERATIONS.get().wrapping_sub(self.operations_at_start).wrapping_sub(own)
    }

    /// How many values `item`, `to_vec` and `to_indices` gave this thread, from any device.
    pub fn values_read(&self) -> u64 {
        VALUES_READ.get().wrapping_sub(self.values_read_at_start)
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.device.0.watches.0.borrow_mut().retain(|totals| !Rc::ptr_eq(totals, &self.totals));
    }
}

pub(crate) fn note_values_read(count: usize) {
    VALUES_READ.set(VALUES_READ.get().wrapping_add(count as u64));
}

impl Watches {
    pub fn note_change(&self, bytes: isize, now: &MemoryStats) {
        self.update_all(|totals| {
            totals.peak_allocated = totals.peak_allocated.max(now.allocated);
            totals.peak_reserved = totals.peak_reserved.max(now.reserved);
            if totals.events.len() < MAX_EVENTS {
                totals.events.push(bytes);
            }
        });
    }

    pub fn note_kernel(&self, kernel: Kernel, outputs: &[Elements], inputs: &[Elements]) {
        let flops = flops(kernel, &outputs[0].layout, inputs);
        let sizes = outputs.iter().chain(inputs).map(|operand| operand.layout.numel() as u64);
        let is_copy = matches!(kernel, Kernel::Copy | Kernel::Fill(_));
        let operations = if is_copy { 0 } else { sizes.fold(flops, u64::max) };
        OPERATIONS.set(OPERATIONS.get().wrapping_add(operations));
        self.update_all(|totals| {
            totals.operations = totals.operations.wrapping_add(operations);
            totals.kernels += 1;
            totals.flops = totals.flops.saturating_add(flops);
        });
    }

    pub fn note_read(&self, bytes: usize) {
        self.update_all(|totals| {
            totals.reads += 1;
            totals.bytes_read = totals.bytes_read.saturating_add(bytes);
        });
    }

    fn update_all(&self, update: impl Fn(&mut Totals)) {
        self.0.borrow().iter().for_each(|totals| update(&mut totals.borrow_mut()));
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

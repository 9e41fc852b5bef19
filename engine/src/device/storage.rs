//! One allocation on a device, and the ways to read and write it.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;

use super::{Device, Notice};
use crate::allocator::BlockId;
use crate::backend::{Buffer, HostBuffer, Kernel, Operand};
use crate::call::Call;
use crate::error::{bail, ensure};
use crate::layout::Layout;
use crate::{DType, Result};

/// Copies between devices pass through the host in pieces of this many elements.
const TRANSFER_PIECE: usize = 1 << 20;

/// The elements that a tensor and all of its views share. Dropping it frees its block.
pub(crate) struct Storage {
    pub device: Device,
    pub dtype: DType,
    /// The op that allocated it.
    pub made: Call,
    /// Counts up with each allocation on the device.
    pub serial: u64,
    /// Whether it was allocated in inference mode.
    pub is_inference: Cell<bool>,
    len: usize,
    block: Option<BlockId>,
    buffer: Buffer,
    /// False on `dry`, and for whatever was copied or computed from there.
    has_values: Cell<bool>,
    /// Counts in-place changes, so that backward can tell whether a saved tensor is still the same.
    version: Cell<u64>,
    last_write: Cell<Call>,
    /// The version and the last write, for a [`Changes`](crate::Changes) that may outlive this.
    shared_write: OnceCell<Rc<Cell<(u64, Call)>>>,
}

/// Some of a storage's elements.
#[derive(Clone, Copy)]
pub(crate) struct Elements<'a> {
    pub storage: &'a Storage,
    pub layout: Layout,
}

impl Storage {
    pub fn new(len: usize, dtype: DType, device: &Device) -> Result<Rc<Storage>> {
        let bytes = len * dtype.size();
        let (block, address) = device.allocate(bytes)?.unzip();
        let buffer = device.0.compute.buffer(address.unwrap_or(0), dtype, len);
        let buffer = buffer.inspect_err(|_| device.free(block, bytes))?;
        Ok(Rc::new(Storage {
            device: device.clone(),
            dtype,
            made: Call::current(),
            serial: device.take_serial(),
            is_inference: Cell::new(false),
            len,
            block,
            has_values: Cell::new(!matches!(buffer, Buffer::Absent)),
            buffer,
            version: Cell::new(0),
            last_write: Cell::new(Call::current()),
            shared_write: OnceCell::new(),
        }))
    }

    pub fn bytes(&self) -> usize {
        self.len * self.dtype.size()
    }

    /// Its block's address, as in [`Device::segments`], and that block's size.
    pub fn extent(&self) -> Option<(u64, usize)> {
        let block = self.block?;
        self.device.with_allocator(|allocator| allocator.extent(block))
    }

    pub fn has_values(&self) -> bool {
        self.has_values.get()
    }

    pub fn version(&self) -> u64 {
        self.version.get()
    }

    pub fn last_write(&self) -> Call {
        self.last_write.get()
    }

    pub fn mark_changed(&self) {
        self.version.set(self.version() + 1);
        self.last_write.set(Call::current());
        if let Some(shared) = self.shared_write.get() {
            shared.set((self.version(), self.last_write()));
        }
    }

    pub fn shared_write(&self) -> Rc<Cell<(u64, Call)>> {
        self.shared_write
            .get_or_init(|| Rc::new(Cell::new((self.version(), self.last_write()))))
            .clone()
    }

    /// Copies values to the host for the program. A [`Watch`](crate::Watch) counts it as a read.
    pub fn read(&self, start: usize, len: usize) -> Result<HostBuffer> {
        let values = self.read_uncounted(start, len)?;
        if len > 0 {
            self.device.notify(Notice::BytesRead(len * self.dtype.size()));
        }
        Ok(values)
    }

    /// For the engine's own checks, which PyTorch makes on the GPU without waiting for it.
    pub fn read_uncounted(&self, start: usize, len: usize) -> Result<HostBuffer> {
        ensure!(
            self.has_values(),
            NoValues,
            "this tensor has no values, because it comes from the dry backend, which only counts \
             bytes; use sim or cuda to read values"
        );
        let values = HostBuffer::zeroed(self.dtype, len)?;
        if len > 0 {
            self.device.0.compute.download(&self.buffer, start, &values)?;
        }
        Ok(values)
    }

    pub fn write(&self, start: usize, values: &HostBuffer) -> Result<()> {
        if values.len() > 0 {
            self.device.0.compute.upload(values, &self.buffer, start)?;
        }
        Ok(())
    }

    /// Copies `len` elements of the same type from a storage on any device.
    pub fn receive(
        &self,
        start: usize,
        from: &Storage,
        from_start: usize,
        len: usize,
    ) -> Result<()> {
        self.has_values.set(self.has_values() && from.has_values());
        if self.has_values() {
            for done in (0..len).step_by(TRANSFER_PIECE) {
                let piece = from.read(from_start + done, TRANSFER_PIECE.min(len - done))?;
                self.write(start + done, &piece)?;
            }
        }
        Ok(())
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        self.device.free(self.block, self.bytes());
    }
}

/// Runs a kernel on the device that all of its operands must be on.
pub(crate) fn launch<const O: usize, const I: usize>(
    kernel: Kernel,
    outputs: [Elements; O],
    inputs: [Elements; I],
) -> Result<()> {
    let device = &outputs[0].storage.device;
    let all = || outputs.iter().chain(&inputs).map(|elements| elements.storage);
    all().try_for_each(|storage| device.require_same(&storage.device))?;
    if outputs[0].layout.numel() == 0 {
        return Ok(());
    }
    device.notify(Notice::Kernel(kernel, &outputs, &inputs));
    if all().all(Storage::has_values) {
        device.0.compute.launch(kernel, &operands(&outputs), &operands(&inputs))?;
    } else {
        outputs.iter().for_each(|output| output.storage.has_values.set(false));
    }
    Ok(())
}

fn operands<'a, const N: usize>(all: &[Elements<'a>; N]) -> [Operand<'a>; N] {
    std::array::from_fn(|i| {
        let Elements { storage, layout } = &all[i];
        Operand { buffer: &storage.buffer, dtype: storage.dtype, layout: *layout }
    })
}

impl Device {
    pub(crate) fn require_same(&self, other: &Device) -> Result<()> {
        if self == other { Ok(()) } else { self.refuse_mixing(other) }
    }

    #[cold]
    fn refuse_mixing(&self, other: &Device) -> Result<()> {
        let separate =
            if self.to_string() == other.to_string() { "a separately opened " } else { "" };
        bail!(
            MixedDevices,
            "one tensor is on {self} and another on {separate}{other}; move one with `to`"
        )
    }
}

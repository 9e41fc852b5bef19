//! A device's memory: the calls of `torch.cuda`, and the allocations behind them.

use super::{Action, Device, Notice};
use crate::allocator::{Allocator, BlockId, DriverError};
use crate::call::Call;
use crate::{Bytes, Error, ErrorKind, MemoryStats, Result, Segment};

impl Device {
    /// The bytes in blocks that live tensors hold. This is the figure that the lessons check.
    pub fn memory_allocated(&self) -> usize {
        self.memory_stats().allocated
    }

    /// The bytes taken from the driver: those allocated, and the cache.
    pub fn memory_reserved(&self) -> usize {
        self.memory_stats().reserved
    }

    /// The highest [`memory_allocated`](Self::memory_allocated) since the last reset.
    pub fn max_memory_allocated(&self) -> usize {
        self.memory_stats().peak_allocated
    }

    /// Starts the peaks again from the present figures. A [`Watch`](crate::Watch) keeps its own.
    pub fn reset_peak_memory_stats(&self) {
        self.with_allocator(Allocator::reset_peaks);
    }

    /// All the counters at once.
    pub fn memory_stats(&self) -> MemoryStats {
        self.with_allocator(|allocator| *allocator.stats()).unwrap_or_default()
    }

    /// The reserved memory, oldest segment first, each with its live and free blocks.
    pub fn segments(&self) -> Vec<Segment> {
        self.with_allocator(|allocator| allocator.segments()).unwrap_or_default()
    }

    /// Gives wholly free segments back to the driver. It never lowers the allocated bytes.
    #[track_caller]
    pub fn empty_cache(&self) -> Result<()> {
        let _call = Call::enter("empty_cache");
        let outcome = self.with_allocator(|allocator| allocator.empty_cache(&*self.0.compute));
        self.with_allocator(|allocator| self.notify(Notice::Allocator(allocator, None)));
        outcome.transpose()?;
        Ok(())
    }

    /// The free and the total bytes of a card of this device's capacity, on which only the context
    /// overhead and the reserved bytes are taken. The same on every backend.
    pub fn mem_get_info(&self) -> (usize, usize) {
        self.with_allocator(|allocator| (allocator.unreserved(), allocator.capacity()))
            .unwrap_or_default()
    }

    /// On `cuda`, the free and the total bytes of the real card, other programs included.
    #[track_caller]
    pub fn driver_mem_get_info(&self) -> Result<Option<(usize, usize)>> {
        let _call = Call::enter("driver_mem_get_info");
        Ok(self.0.compute.card_memory()?)
    }

    /// A block and its address. The host gives none, nor does a request for 0 bytes.
    pub(super) fn allocate(&self, bytes: usize) -> Result<Option<(BlockId, u64)>> {
        self.ask_allocator(bytes).map_err(|error| match error.kind() {
            ErrorKind::OutOfMemory => {
                self.notify(Notice::OutOfMemory);
                (self.0.describe_failure)(self, error)
            }
            _ => error,
        })
    }

    fn ask_allocator(&self, bytes: usize) -> Result<Option<(BlockId, u64)>> {
        let Some(allocator) = self.0.allocator.as_ref().filter(|_| bytes > 0) else {
            return Ok(None);
        };
        let mut allocator = allocator.borrow_mut();
        #[cfg(test)]
        if super::tests::failure_is_due() {
            return Err(out_of_memory(bytes, &allocator));
        }
        match allocator.allocate(bytes, &*self.0.compute) {
            Ok(block) => {
                let event = (Action::Allocate, allocator.extent(block).0, bytes);
                self.notify(Notice::Allocator(&allocator, Some(event)));
                Ok(Some((block, allocator.address(block))))
            }
            Err(DriverError::OutOfMemory) => {
                self.notify(Notice::Allocator(&allocator, Some((Action::OutOfMemory, 0, bytes))));
                Err(out_of_memory(bytes, &allocator))
            }
            Err(error) => Err(error.into()),
        }
    }

    pub(super) fn free(&self, block: Option<BlockId>, bytes: usize) {
        let Some(block) = block else { return };
        self.with_allocator(|allocator| {
            let event = (Action::Free, allocator.extent(block).0, bytes);
            allocator.free(block);
            self.notify(Notice::Allocator(allocator, Some(event)));
        });
    }

    pub(super) fn take_serial(&self) -> u64 {
        self.0.next_serial.replace(self.0.next_serial.get() + 1)
    }

    pub(crate) fn with_allocator<T>(&self, act: impl FnOnce(&mut Allocator) -> T) -> Option<T> {
        self.0.allocator.as_ref().map(|allocator| act(&mut allocator.borrow_mut()))
    }
}

/// The figures that PyTorch's message has, followed by the cause.
fn out_of_memory(bytes: usize, allocator: &Allocator) -> Error {
    let MemoryStats { allocated, reserved, .. } = *allocator.stats();
    let (free, cached, growth) =
        (allocator.unreserved(), reserved - allocated, allocator.growth_for(bytes));
    let cause = if growth <= free {
        "That leaves room, but the real card has less: another program may be using it.".into()
    } else if bytes > allocator.capacity() {
        "The request is larger than the whole card.".into()
    } else if bytes > free + cached {
        "The card is full.".into()
    } else if bytes <= free && bytes > cached {
        format!(
            "The card is too full for the segment of {} that this size comes in.",
            Bytes(growth)
        )
    } else if free + cached < allocator.capacity() / 16 {
        "The card is full, but for a few scraps.".into()
    } else {
        let largest = Bytes(allocator.largest_free_block());
        format!(
            "This is fragmentation: there is enough in all, but the largest cached block is {largest}."
        )
    };
    let message = format!(
        "out of memory. Tried to allocate {}. The device has a capacity of {}, of which {} is \
         free. {} is allocated, and {} is reserved but unallocated. {cause}",
        Bytes(bytes),
        Bytes(allocator.capacity()),
        Bytes(free),
        Bytes(allocated),
        Bytes(cached),
    );
    Error::here(ErrorKind::OutOfMemory, message)
}

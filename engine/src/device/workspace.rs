//! The scratch memory that PyTorch allocates for cuBLAS.

use super::{Device, Notice};
use crate::Result;
use crate::allocator::BlockId;
use crate::call::{Call, Pass};

/// A bare block. A `Storage` would hold its device, and the two would never be freed.
pub(super) struct Workspace {
    /// PyTorch keeps one for each thread, and backward has a thread of its own.
    thread: Pass,
    pub block: BlockId,
    requested: usize,
    made: Call,
    serial: u64,
}

impl Device {
    /// Allocates `bytes` for this thread, unless it has a workspace already.
    pub(crate) fn allocate_workspace(&self, thread: Pass, bytes: usize) -> Result<()> {
        if self.0.workspaces.borrow().iter().any(|workspace| workspace.thread == thread) {
            return Ok(());
        }
        if let Some((block, _)) = self.allocate(bytes)? {
            let (made, serial) = (Call::current(), self.take_serial());
            let workspace = Workspace { thread, block, requested: bytes, made, serial };
            self.0.workspaces.borrow_mut().push(workspace);
            self.notify(Notice::Allocated);
        }
        Ok(())
    }

    /// Each workspace's op and serial number, and the address and size of its block.
    pub(crate) fn workspaces(&self) -> Vec<(Call, u64, (u64, usize))> {
        let describe = |workspace: &Workspace| {
            let extent = self.with_allocator(|allocator| allocator.extent(workspace.block))?;
            Some((workspace.made, workspace.serial, extent))
        };
        self.0.workspaces.borrow().iter().filter_map(describe).collect()
    }

    /// Frees the workspaces of a card that is [keeping them](crate::Card::keeping_workspaces), as
    /// `torch._C._cuda_clearCublasWorkspaces` does. The next matrix product allocates one again.
    #[track_caller]
    pub fn clear_workspaces(&self) {
        let _call = Call::enter("clear_workspaces");
        for workspace in self.0.workspaces.take() {
            self.free(Some(workspace.block), workspace.requested);
        }
    }
}

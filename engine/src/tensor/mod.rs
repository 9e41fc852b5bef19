//! A tensor is a handle to some of a storage's elements, and to the graph that made them.

mod compute;
mod create;
mod promotion;
mod read;
pub(crate) mod registry;
mod shape;

use std::cell::RefCell;
use std::fmt;
use std::rc::Rc;

pub(crate) use promotion::result_type;
pub(crate) use shape::{broadcast_shape, check_shape, resolve_dim};

use crate::autograd::{AutogradMeta, View};
use crate::call::Call;
use crate::device::Storage;
use crate::layout::Layout;
use crate::{DType, Device};
use registry::{HandleKey, Role, TensorKey};

/// A handle to an array on a device, as a Python name is. Memory is freed with its last holder.
///
/// Ops take `self` by value: they use the handle up. To go on using a tensor, give the op a
/// `clone()`, which is one more handle and copies nothing.
///
/// ```
/// # use vramlings_engine::prelude::*;
/// # let device = Device::from_env()?;
/// let x = Tensor::ones(&[512, 512], &device)?;
/// let y = x.clone().exp()?;
/// assert_eq!(device.memory_allocated(), 2 * MIB);
/// let z = x.exp()?; // the last handle to `x` goes
/// assert_eq!(device.memory_allocated(), 2 * MIB);
/// # Ok::<(), Error>(())
/// ```
pub struct Tensor {
    data: Rc<TensorData>,
    key: HandleKey,
}

/// What the handles to one tensor share.
pub(crate) struct TensorData {
    pub storage: Rc<Storage>,
    pub layout: Layout,
    pub view: Option<View>,
    pub autograd_meta: RefCell<AutogradMeta>,
    pub grad: RefCell<Option<Rc<TensorData>>>,
    pub key: TensorKey,
}

impl TensorData {
    /// With no graph and no gradient.
    pub fn new(storage: Rc<Storage>, layout: Layout, view: Option<View>) -> Rc<TensorData> {
        let (autograd_meta, grad) = Default::default();
        Rc::new_cyclic(|own| TensorData {
            storage,
            layout,
            view,
            autograd_meta,
            grad,
            key: TensorKey::new(own.clone()),
        })
    }
}

impl Tensor {
    /// The size of each dimension.
    pub fn shape(&self) -> &[usize] {
        &self.layout().shape
    }

    /// How many elements apart the neighbours along each dimension lie.
    pub fn strides(&self) -> &[usize] {
        &self.layout().strides
    }

    /// The number of dimensions.
    pub fn dim(&self) -> usize {
        self.layout().rank()
    }

    /// The number of elements.
    pub fn numel(&self) -> usize {
        self.layout().numel()
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.storage().dtype
    }

    /// Where the elements are.
    pub fn device(&self) -> &Device {
        &self.storage().device
    }

    /// Whether the elements lie in row-major order without gaps.
    pub fn is_contiguous(&self) -> bool {
        self.layout().is_contiguous()
    }

    /// The size, before rounding, of the storage that this tensor keeps alive. A view keeps all of
    /// its base's.
    pub fn storage_bytes(&self) -> usize {
        self.storage().bytes()
    }

    /// Whether the two use one allocation.
    pub fn shares_storage(&self, other: &Tensor) -> bool {
        Rc::ptr_eq(self.storage(), other.storage())
    }

    /// Names this one handle for [`Device::explain`], which then knows it by this name and line.
    #[must_use]
    #[track_caller]
    pub fn named(self, name: &str) -> Tensor {
        let line = Call::at_caller("named").line;
        self.key.with(|handle| (handle.name, handle.made.line) = (Some(name.into()), line));
        self
    }

    /// Marks this handle as a layer's or an optimizer's own.
    pub(crate) fn in_role(self, role: Role) -> Tensor {
        self.key.with(|handle| handle.role = role);
        self
    }

    pub(crate) fn handle_key(&self) -> usize {
        self.key.0
    }

    pub(crate) fn from_data(data: Rc<TensorData>) -> Tensor {
        Tensor { key: HandleKey::new(&data.key, Call::current()), data }
    }

    pub(crate) fn data(&self) -> &Rc<TensorData> {
        &self.data
    }

    pub(crate) fn layout(&self) -> &Layout {
        &self.data().layout
    }

    pub(crate) fn storage(&self) -> &Rc<Storage> {
        &self.data().storage
    }

    /// The same storage under `layout`, with no link to this tensor or its graph.
    pub(crate) fn alias(&self, layout: Layout) -> Tensor {
        Tensor::from_data(TensorData::new(self.storage().clone(), layout, None))
    }
}

/// One more handle to the same tensor, known by the line that made it.
impl Clone for Tensor {
    #[track_caller]
    fn clone(&self) -> Tensor {
        let caller = Call::at_caller("clone");
        let made = Call::running().unwrap_or_else(|| {
            // Cloning a `Vec` or a tuple gets here from the standard library, whose line tells nothing.
            let is_indirect = caller.line.is_in_standard_library();
            is_indirect.then(|| self.key.with(|handle| handle.made)).flatten().unwrap_or(caller)
        });
        Tensor { key: HandleKey::new(&self.data.key, made), data: self.data.clone() }
    }
}

/// Lets an op take its second operand either by value or borrowed.
impl From<&Tensor> for Tensor {
    #[track_caller]
    fn from(tensor: &Tensor) -> Tensor {
        tensor.clone()
    }
}

/// Shows no values, so it works on `dry` and never waits for a GPU.
impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Tensor({:?}, {}, {}", self.shape(), self.dtype(), self.device())?;
        match self.grad_fn() {
            Some(name) => write!(f, ", grad_fn={name})"),
            None if self.requires_grad() => write!(f, ", requires_grad)"),
            None => write!(f, ")"),
        }
    }
}

//! Saved-tensor hooks that a program sets: its own, or those that move everything to the host.

use std::rc::Rc;

use super::mode::no_grad;
use super::saved::{Hooks, Packed, Value, with_hooks};
use crate::call::Call;
use crate::layout::Dims;
use crate::tensor::TensorData;
use crate::{DType, Device, Result, Tensor};

/// Runs `work` with a say in how its ops save tensors, like PyTorch's `saved_tensors_hooks`.
///
/// `pack` gets each tensor that an op saves, and returns the tensor to keep in its place, with a
/// note. In backward, `unpack` gets the two, and returns a tensor like the first. Only the innermost
/// hooks apply, and [`checkpoint`](super::checkpoint) and [`save_on_cpu`] are hooks too.
///
/// A saved output comes with its `grad_fn`. If `pack` returns it without `detach`, the node holds its
/// own output: a cycle that only a backward through the node breaks.
///
/// ```
/// # use vramlings_engine::{prelude::*, saved_tensors_hooks};
/// # let device = Device::from_env()?;
/// let x = Tensor::zeros(&[512, 512], &device)?.requires_grad_()?;
/// let loss = saved_tensors_hooks(
///     |saved| Ok((saved.clone().detach().to_dtype(DType::Bf16)?, saved.dtype())),
///     |packed, &dtype| packed.to_dtype(dtype),
///     || x.clone().exp()?.sum(),
/// )?;
/// assert_eq!(device.memory_allocated(), MIB + MIB / 2 + 512);
/// loss.backward()?;
/// # Ok::<(), Error>(())
/// ```
pub fn saved_tensors_hooks<Note: 'static, T>(
    pack: impl Fn(Tensor) -> Result<(Tensor, Note)> + 'static,
    unpack: impl Fn(Tensor, &Note) -> Result<Tensor> + 'static,
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    // The two are the user's code, whose ops have lines of their own.
    let pack = move |tensor| {
        let _call = Call::suspend();
        pack(tensor)
    };
    let unpack = move |tensor, note: &Note| {
        let _call = Call::suspend();
        unpack(tensor, note)
    };
    with_hooks(Rc::new(Pair { pack, unpack: Rc::new(unpack) }), work)
}

/// Runs `work` with everything that its ops save moved to the host until backward needs it.
///
/// ```
/// # use vramlings_engine::{prelude::*, save_on_cpu};
/// # let device = Device::from_env()?;
/// let x = Tensor::zeros(&[512, 512], &device)?.requires_grad_()?;
/// let loss = save_on_cpu(|| x.clone().exp()?.exp()?.sum())?;
/// assert_eq!(device.memory_allocated(), MIB + 512);
/// loss.backward()?;
/// # Ok::<(), Error>(())
/// ```
pub fn save_on_cpu<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let pack = |tensor: Tensor| Ok((tensor.clone().detach().cpu()?, tensor.device().clone()));
    let unpack = |copy: Tensor, device: &Device| copy.to(device);
    with_hooks(Rc::new(Pair { pack, unpack: Rc::new(unpack) }), work)
}

type Unpack<Note> = Rc<dyn Fn(Tensor, &Note) -> Result<Tensor>>;

struct Pair<Pack, Note> {
    pack: Pack,
    unpack: Unpack<Note>,
}

struct PackedTensor<Note> {
    data: Rc<TensorData>,
    note: Note,
    unpack: Unpack<Note>,
    /// A tensor that `unpack` returns must have these, or the formula would be wrong.
    original: (Dims, DType),
}

impl<Pack: Fn(Tensor) -> Result<(Tensor, Note)>, Note: 'static> Hooks for Pair<Pack, Note> {
    fn pack(&self, tensor: &Tensor) -> Result<Value> {
        let (packed, note) = no_grad(|| (self.pack)(tensor.clone()))?;
        let (data, unpack) = (packed.data().clone(), self.unpack.clone());
        let original = (tensor.layout().shape, tensor.dtype());
        Ok(Value::Packed(Rc::new(PackedTensor { data, note, unpack, original })))
    }
}

impl<Note: 'static> Packed for PackedTensor<Note> {
    fn unpack(&self) -> Result<Tensor> {
        let tensor = no_grad(|| (self.unpack)(Tensor::from_data(self.data.clone()), &self.note))?;
        let (role, (shape, dtype)) = ("tensor that the unpack hook returns", self.original);
        tensor.require_shape(role, &shape)?;
        tensor.require_dtype(role, dtype)?;
        Ok(tensor.detach())
    }

    fn tensor(&self) -> Option<&Rc<TensorData>> {
        Some(&self.data)
    }
}

//! The steps that ops are made of. They allocate and run kernels, and record no graph.

use super::{Tensor, broadcast_shape, result_type};
use crate::backend::{Kernel, Pointwise};
use crate::device::{Elements, launch};
use crate::layout::{Layout, dims};
use crate::{DType, Result};

impl Tensor {
    pub(crate) fn elements(&self) -> Elements<'_> {
        self.elements_as(*self.layout())
    }

    pub(crate) fn elements_as(&self, layout: Layout) -> Elements<'_> {
        Elements { storage: self.storage(), layout }
    }

    pub(crate) fn broadcast_elements(&self, shape: &[usize]) -> Elements<'_> {
        let own = self.layout();
        if own.has_shape(shape) { self.elements() } else { self.elements_as(own.broadcast(shape)) }
    }

    /// The elements of a contiguous tensor under another shape.
    pub(crate) fn reshaped_elements(&self, shape: &[usize]) -> Elements<'_> {
        self.elements_as(Layout { offset: self.layout().offset, ..Layout::contiguous(shape) })
    }

    /// Applies `function` at every position of the inputs, which broadcast, into a new tensor of a
    /// float type.
    pub(crate) fn map<const N: usize>(function: Pointwise, inputs: [&Tensor; N]) -> Result<Tensor> {
        Tensor::map_as(result_type(&inputs).or_float(), function, inputs)
    }

    /// [`map`](Self::map) into a tensor of any type.
    pub(crate) fn map_as<const N: usize>(
        dtype: DType,
        function: Pointwise,
        inputs: [&Tensor; N],
    ) -> Result<Tensor> {
        let out = Tensor::result_for(dtype, inputs)?;
        out.compute(function, inputs)?;
        Ok(out)
    }

    /// Room for the result of a pointwise op on these inputs.
    pub(crate) fn result_for<const N: usize>(dtype: DType, inputs: [&Tensor; N]) -> Result<Tensor> {
        let device = inputs[0].device();
        inputs[1..].iter().try_for_each(|input| device.require_same(input.device()))?;
        Tensor::allocate(result_layout(inputs)?, dtype, device)
    }

    /// Writes `function` of the inputs into this tensor, which may be the first of them.
    pub(crate) fn compute<const N: usize>(
        &self,
        function: Pointwise,
        inputs: [&Tensor; N],
    ) -> Result<()> {
        let inputs: [_; N] = std::array::from_fn(|i| inputs[i].broadcast_elements(self.shape()));
        launch(Kernel::Map(function), [self.elements()], inputs)
    }

    pub(crate) fn fill(&self, value: f64) -> Result<()> {
        launch(Kernel::Fill(value), [self.elements()], [])
    }

    /// Copies values that broadcast to this shape, from any device and any type.
    pub(crate) fn fill_from(&self, source: &Tensor) -> Result<()> {
        let source = source.alias(source.layout().broadcast(self.shape()));
        if self.device() == source.device() {
            return launch(Kernel::Copy, [self.elements()], [source.elements()]);
        }
        if self.numel() == 0 {
            return Ok(());
        }
        let (to, from) = (self.layout(), source.layout());
        if self.dtype() == source.dtype() && to.is_dense() && to.is_spaced_like(from) {
            return self.storage().receive(to.offset, source.storage(), from.offset, to.span());
        }
        // Only a run of bytes can cross between devices, so each side may need a packed copy.
        let arriving =
            if self.is_contiguous() { self.clone() } else { self.new_empty(self.shape())? };
        let converted =
            if source.dtype() == self.dtype() { source } else { source.converted(self.dtype())? };
        arriving.fill_from(&converted.packed()?)?;
        if self.is_contiguous() { Ok(()) } else { self.fill_from(&arriving) }
    }

    /// A copy on the same device, laid out as given.
    pub(crate) fn copied_as(&self, layout: Layout) -> Result<Tensor> {
        let out = Tensor::allocate(layout, self.dtype(), self.device())?;
        out.fill_from(self)?;
        Ok(out)
    }

    /// A copy of another type.
    pub(crate) fn converted(&self, dtype: DType) -> Result<Tensor> {
        let out = self.empty_like(dtype)?;
        out.fill_from(self)?;
        Ok(out)
    }

    /// This tensor if it is contiguous, or else a copy that is.
    pub(crate) fn packed(&self) -> Result<Tensor> {
        if self.is_contiguous() {
            Ok(self.clone())
        } else {
            self.copied_as(Layout::contiguous(self.shape()))
        }
    }
}

fn result_layout<const N: usize>(inputs: [&Tensor; N]) -> Result<Layout> {
    let first = inputs[0].shape();
    if inputs.iter().all(|input| input.layout().has_shape(first) && input.is_contiguous()) {
        return Ok(Layout::contiguous(first));
    }
    let shape = inputs.iter().try_fold(dims(first), |all, x| broadcast_shape(&all, x.shape()))?;
    Ok(Layout::following(&shape, &inputs.map(|input| input.layout().broadcast(&shape))))
}

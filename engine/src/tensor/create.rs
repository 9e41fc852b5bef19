//! New tensors. Each takes one allocation.

use std::cell::Cell;

use super::{Tensor, TensorData, check_shape};
use crate::autograd::is_inference_mode_enabled;
use crate::backend::{Distribution, HostBuffer, Kernel};
use crate::call::Call;
use crate::device::{Notice, Storage, launch};
use crate::error::ensure;
use crate::layout::Layout;
use crate::{DType, Device, Result};

impl Tensor {
    /// A tensor whose elements are whatever its block held before.
    ///
    /// ```
    /// # use vramlings_engine::prelude::*;
    /// # let device = Device::from_env()?;
    /// let bytes = Tensor::empty(&[513], DType::U8, &device)?;
    /// assert_eq!(device.memory_allocated(), 1024);
    /// # Ok::<(), Error>(())
    /// ```
    #[track_caller]
    pub fn empty(shape: &[usize], dtype: DType, device: &Device) -> Result<Tensor> {
        let _call = Call::enter("empty");
        check_shape(shape)?;
        Tensor::allocate(Layout::contiguous(shape), dtype, device)
    }

    /// Every element is `value`.
    #[track_caller]
    pub fn full(shape: &[usize], value: f64, dtype: DType, device: &Device) -> Result<Tensor> {
        let _call = Call::enter("full");
        let out = Tensor::empty(shape, dtype, device)?;
        out.fill(value)?;
        Ok(out)
    }

    /// Zeros, in `f32`.
    #[track_caller]
    pub fn zeros(shape: &[usize], device: &Device) -> Result<Tensor> {
        let _call = Call::enter("zeros");
        Tensor::full(shape, 0.0, DType::F32, device)
    }

    /// Ones, in `f32`.
    #[track_caller]
    pub fn ones(shape: &[usize], device: &Device) -> Result<Tensor> {
        let _call = Call::enter("ones");
        Tensor::full(shape, 1.0, DType::F32, device)
    }

    /// Zeros with this tensor's shape, type and device.
    #[track_caller]
    pub fn zeros_like(&self) -> Result<Tensor> {
        let _call = Call::enter("zeros_like");
        let out = self.empty_like(self.dtype())?;
        out.fill(0.0)?;
        Ok(out)
    }

    /// The integers from `start` up to, but not including, `end`, `step` apart.
    ///
    /// ```
    /// # use vramlings_engine::prelude::*;
    /// # let device = Device::from_env()?;
    /// assert_eq!(Tensor::arange(0, 5, 2, DType::I64, &device)?.to_indices()?, [0, 2, 4]);
    /// # Ok::<(), Error>(())
    /// ```
    #[track_caller]
    pub fn arange(
        start: i64,
        end: i64,
        step: i64,
        dtype: DType,
        device: &Device,
    ) -> Result<Tensor> {
        let _call = Call::enter("arange");
        // The kernel gets its numbers as `f64`, which is exact up to here.
        let is_exact = [start, end, step].iter().all(|number| number.unsigned_abs() <= 1 << 53);
        ensure!(is_exact, Overflow, "{start}, {end} and {step} must lie within ±2^53");
        ensure!(
            step != 0 && (start == end || (start < end) == (step > 0)),
            Invalid,
            "steps of {step} do not lead from {start} to {end}"
        );
        let count = start.abs_diff(end).div_ceil(step.unsigned_abs());
        let out = Tensor::empty(&[count as usize], dtype, device)?;
        launch(Kernel::Arange { start: start as f64, step: step as f64 }, [out.elements()], [])?;
        Ok(out)
    }

    /// Uniform numbers from 0 up to 1, in `f32`.
    #[track_caller]
    pub fn rand(shape: &[usize], device: &Device) -> Result<Tensor> {
        let _call = Call::enter("rand");
        Tensor::empty(shape, DType::F32, device)?
            .drawn(Distribution::Uniform { low: 0.0, high: 1.0 })
    }

    /// Standard normal numbers, in `f32`.
    ///
    /// ```
    /// # use vramlings_engine::prelude::*;
    /// # let device = Device::from_env()?;
    /// device.manual_seed(7);
    /// let first = Tensor::randn(&[3], &device)?;
    /// device.manual_seed(7);
    /// assert_eq!(Tensor::randn(&[3], &device)?.to_vec()?, first.to_vec()?);
    /// # Ok::<(), Error>(())
    /// ```
    #[track_caller]
    pub fn randn(shape: &[usize], device: &Device) -> Result<Tensor> {
        let _call = Call::enter("randn");
        Tensor::empty(shape, DType::F32, device)?.drawn(Distribution::Normal)
    }

    /// Standard normal numbers with this tensor's shape, type and device.
    #[track_caller]
    pub fn randn_like(&self) -> Result<Tensor> {
        let _call = Call::enter("randn_like");
        self.require_float()?;
        self.empty_like(self.dtype())?.drawn(Distribution::Normal)
    }

    /// Integers from 0 up to, but not including, `high`, in `i64`.
    #[track_caller]
    pub fn randint(high: usize, shape: &[usize], device: &Device) -> Result<Tensor> {
        let _call = Call::enter("randint");
        let count = high as u64;
        ensure!(
            (1..=1 << 32).contains(&count),
            Invalid,
            "high is {high}, but must be from 1 to 2^32"
        );
        Tensor::empty(shape, DType::I64, device)?.drawn(Distribution::Integer { count })
    }

    /// An `f32` tensor with these values, in row-major order.
    ///
    /// ```
    /// # use vramlings_engine::prelude::*;
    /// # let device = Device::from_env()?;
    /// let x = Tensor::from_slice(&[1.0, 2.0, 3.0, 4.0], &[2, 2], &device)?;
    /// assert_eq!(x.select(0, 1)?.to_vec()?, [3.0, 4.0]);
    /// # Ok::<(), Error>(())
    /// ```
    #[track_caller]
    pub fn from_slice(values: &[f32], shape: &[usize], device: &Device) -> Result<Tensor> {
        let _call = Call::enter("from_slice");
        Tensor::upload(
            HostBuffer::F32(values.iter().copied().map(Cell::new).collect()),
            shape,
            device,
        )
    }

    /// An `i64` tensor with these values, in row-major order.
    #[track_caller]
    pub fn from_indices(values: &[i64], shape: &[usize], device: &Device) -> Result<Tensor> {
        let _call = Call::enter("from_indices");
        Tensor::upload(
            HostBuffer::I64(values.iter().copied().map(Cell::new).collect()),
            shape,
            device,
        )
    }

    fn upload(values: HostBuffer, shape: &[usize], device: &Device) -> Result<Tensor> {
        check_shape(shape)?;
        let (given, needed) = (values.len(), shape.iter().product::<usize>());
        ensure!(given == needed, Shape, "shape {shape:?} takes {needed} values, but got {given}");
        let out = Tensor::empty(shape, values.dtype(), device)?;
        out.storage().write(0, &values)?;
        Ok(out)
    }

    /// Every tensor's storage is allocated here. The layout starts at offset 0.
    pub(crate) fn allocate(layout: Layout, dtype: DType, device: &Device) -> Result<Tensor> {
        let storage = Storage::new(layout.span(), dtype, device)?;
        storage.is_inference.set(is_inference_mode_enabled());
        let tensor = Tensor::from_data(TensorData::new(storage, layout, None));
        device.notify(Notice::Allocated);
        Ok(tensor)
    }

    /// With this tensor's shape and order of dimensions.
    pub(crate) fn empty_like(&self, dtype: DType) -> Result<Tensor> {
        Tensor::allocate(self.layout().compacted(), dtype, self.device())
    }

    /// Contiguous, with this tensor's type and device.
    pub(crate) fn new_empty(&self, shape: &[usize]) -> Result<Tensor> {
        Tensor::empty(shape, self.dtype(), self.device())
    }

    pub(crate) fn new_zeros(&self, shape: &[usize]) -> Result<Tensor> {
        Tensor::full(shape, 0.0, self.dtype(), self.device())
    }

    /// Fills a tensor that was just allocated with random numbers.
    pub(crate) fn drawn(self, distribution: Distribution) -> Result<Tensor> {
        let kernel = self.device().draw(distribution, self.numel());
        launch(kernel, [self.elements_as(Layout::contiguous(&[self.numel()]))], [])?;
        Ok(self)
    }
}

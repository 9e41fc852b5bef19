//! Reading values on the host. It allocates nothing on the device, and keeps no graph.

use super::Tensor;
use crate::backend::HostBuffer;
use crate::call::Call;
use crate::device::{Notice, Storage};
use crate::error::{bail, ensure};
use crate::layout::{Layout, coalesce};
use crate::{DType, Result};

impl Tensor {
    /// The value of a tensor that has one element.
    ///
    /// ```
    /// # use vramlings_engine::prelude::*;
    /// # let device = Device::from_env()?;
    /// assert_eq!(Tensor::ones(&[2, 3], &device)?.sum()?.item()?, 6.0);
    /// # Ok::<(), Error>(())
    /// ```
    #[track_caller]
    pub fn item(&self) -> Result<f32> {
        let _call = Call::enter("item");
        ensure!(
            self.numel() == 1,
            Shape,
            "this needs one element, but the shape is {:?}",
            self.shape()
        );
        Ok(self.to_vec()?[0])
    }

    /// The values in row-major order, converted to `f32`.
    #[track_caller]
    pub fn to_vec(&self) -> Result<Vec<f32>> {
        let _call = Call::enter("to_vec");
        self.device().notify(Notice::ValuesRead(self.numel()));
        self.values(Storage::read, HostBuffer::get)
    }

    /// The values of an integer or `bool` tensor, in row-major order.
    #[track_caller]
    pub fn to_indices(&self) -> Result<Vec<i64>> {
        let _call = Call::enter("to_indices");
        ensure!(
            !self.dtype().is_floating_point(),
            DType,
            "this needs integers or bool, but got {}",
            self.dtype()
        );
        self.device().notify(Notice::ValuesRead(self.numel()));
        self.values(Storage::read, HostBuffer::get_integer)
    }

    pub(crate) fn values<T>(
        &self,
        read: fn(&Storage, usize, usize) -> Result<HostBuffer>,
        get: impl Fn(&HostBuffer, usize) -> T,
    ) -> Result<Vec<T>> {
        let stored = read(self.storage(), self.layout().offset, self.layout().span())?;
        let [layout] = coalesce([Layout { offset: 0, ..*self.layout() }]);
        let mut values = Vec::new();
        if values.try_reserve_exact(self.numel()).is_err() {
            bail!(Overflow, "the host has no room for the values of shape {:?}", self.shape());
        }
        values.extend((0..self.numel()).map(|index| get(&stored, layout.position(index))));
        Ok(values)
    }

    /// Checks indices on the host, where a bad one can be an error and not a crashed kernel.
    pub(crate) fn require_indices_below(
        &self,
        role: &str,
        limit: usize,
        except: Option<i64>,
    ) -> Result<()> {
        self.require_dtype(role, DType::I64)?;
        if self.storage().has_values() {
            let is_outside = |&(_, &index): &(usize, &i64)| {
                Some(index) != except && (index < 0 || index as u64 >= limit as u64)
            };
            let indices = self.values(Storage::read_uncounted, HostBuffer::get_integer)?;
            if let Some((at, index)) = indices.iter().enumerate().find(is_outside) {
                bail!(
                    OutOfRange,
                    "element {at} of the {role} is {index}, which is not in 0..{limit}"
                );
            }
        }
        Ok(())
    }
}

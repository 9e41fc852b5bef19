//! Opening a device. It stands above the layers, because it connects `device` to `explain`.

use crate::call::Call;
use crate::explain::with_holders;
use crate::{Device, DeviceBuilder, Result};

impl DeviceBuilder {
    /// Opens the device, with nothing allocated and the random seed 0.
    #[track_caller]
    pub fn open(self) -> Result<Device> {
        let _call = Call::enter("open");
        self.build(with_holders)
    }
}

impl Device {
    /// Opens a new device on the backend that `VRAMLINGS_DEVICE` names, with a capacity of 2 GiB.
    #[track_caller]
    pub fn from_env() -> Result<Device> {
        let _call = Call::enter("Device::from_env");
        Device::builder().open()
    }
}

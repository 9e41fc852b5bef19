//! The settings string that PyTorch reads from `PYTORCH_CUDA_ALLOC_CONF`.

use super::LARGE_SEGMENT;
use crate::MIB;
use crate::error::bail;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Settings {
    /// Blocks of this size or more are neither split nor given to smaller requests.
    pub max_split_size: usize,
    pub expandable_segments: bool,
}

impl Settings {
    pub fn parse(text: &str) -> crate::Result<Settings> {
        Settings::read(text)
            .or_else(|reason| bail!(Invalid, "bad allocator settings {text:?}: {reason}"))
    }

    fn read(text: &str) -> Result<Settings, String> {
        let mut settings = Settings { max_split_size: usize::MAX, expandable_segments: false };
        for entry in text.split(',').map(str::trim).filter(|entry| !entry.is_empty()) {
            let Some((key, value)) = entry.split_once(':') else {
                return Err(format!("{entry:?} is not of the form name:value"));
            };
            match (key.trim(), value.trim()) {
                ("max_split_size_mb", value) => settings.max_split_size = max_split_size(value)?,
                ("expandable_segments", "True") => settings.expandable_segments = true,
                ("expandable_segments", "False") => settings.expandable_segments = false,
                ("expandable_segments", value) => {
                    return Err(format!("expandable_segments is True or False, not {value:?}"));
                }
                (key, _) => {
                    return Err(format!(
                        "{key:?} is not a setting here; use max_split_size_mb or expandable_segments"
                    ));
                }
            }
        }
        Ok(settings)
    }
}

fn max_split_size(text: &str) -> Result<usize, String> {
    let least = LARGE_SEGMENT / MIB;
    match text.parse::<usize>() {
        Ok(mib) if mib >= least => Ok(mib.saturating_mul(MIB)),
        _ => Err(format!("max_split_size_mb is a whole number from {least} up, not {text:?}")),
    }
}

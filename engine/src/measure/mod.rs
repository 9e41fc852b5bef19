//! What the checks and the pictures measure a program with. Nothing below depends on it.

mod changes;
mod history;
mod watch;

pub use changes::Changes;
pub use history::{Event, History};
pub use watch::Watch;

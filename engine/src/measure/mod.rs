//! What the checks and the pictures measure a program with. Nothing below depends on it.

mod census;
mod changes;
mod history;
mod watch;

pub use census::{Census, Held};
pub use changes::Changes;
pub use history::{Event, History};
pub use watch::Watch;

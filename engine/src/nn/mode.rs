//! Training mode and eval mode.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

thread_local! {
    static ALL: RefCell<Vec<Weak<Cell<bool>>>> = const { RefCell::new(Vec::new()) };
}

/// The switch between training and eval, for a layer that acts differently in the two.
#[derive(Clone, Debug)]
pub struct Mode(Rc<Cell<bool>>);

impl Mode {
    /// True at first, and after `train`.
    pub fn is_training(&self) -> bool {
        self.0.get()
    }

    pub(crate) fn set(&self, is_training: bool) {
        self.0.set(is_training);
    }

    /// Those of this thread's modules, for the checks.
    pub(crate) fn all() -> Vec<Mode> {
        ALL.with_borrow(|all| all.iter().filter_map(Weak::upgrade).map(Mode).collect())
    }
}

impl Default for Mode {
    fn default() -> Mode {
        let switch = Rc::new(Cell::new(true));
        ALL.with_borrow_mut(|all| {
            if all.len() == all.capacity() {
                all.retain(|old| old.strong_count() > 0);
                all.reserve(all.len());
            }
            all.push(Rc::downgrade(&switch));
        });
        Mode(switch)
    }
}

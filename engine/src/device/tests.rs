//! The tests that need more than the public API.

use std::cell::Cell;

use crate::call::Pass;
use crate::prelude::*;
use crate::{is_grad_enabled, live_graph_nodes};

#[allow(dead_code)]
#[path = "../../tests/engine/support.rs"]
mod support;
use support::{Training, sim};

thread_local! {
    /// How many allocations succeed before the one that fails.
    static COUNTDOWN: Cell<Option<usize>> = const { Cell::new(None) };
}

pub fn failure_is_due() -> bool {
    COUNTDOWN.replace(COUNTDOWN.get().and_then(|left| left.checked_sub(1))) == Some(0)
}

/// Fails each allocation of training in turn. A small capacity cannot do that: it stops only those
/// that set a new peak.
#[test]
fn out_of_memory_at_every_allocation_loses_no_byte() -> Result<()> {
    // The optimizer makes its state in the first step, so a later one allocates differently.
    for steps_before in [0, 1] {
        let device = sim();
        let prepare = || -> Result<Training> {
            let mut training = Training::new(&device)?;
            (0..steps_before).try_for_each(|_| training.step().map(drop))?;
            Ok(training)
        };
        let (mut training, watch) = (prepare()?, device.watch());
        training.step()?;
        let allocations = watch.events().iter().filter(|&&bytes| bytes > 0).count();
        let at_rest = device.memory_allocated();
        assert!(allocations > 100);
        drop(training);
        let nodes = live_graph_nodes();

        for failing in 0..allocations {
            let mut training = prepare()?;
            COUNTDOWN.set(Some(failing));
            let error = training.step().expect_err("the failure was swallowed");
            assert_eq!(error.kind(), ErrorKind::OutOfMemory, "{error}");
            assert!(is_grad_enabled(), "{error}");
            assert!(steps_before == 0 || device.memory_allocated() == at_rest, "{error}");

            assert!(training.step()?.item()?.is_finite(), "after {error}");
            assert_eq!(device.memory_allocated(), at_rest, "after {error}");
            drop(training);
            assert_eq!((device.memory_allocated(), live_graph_nodes()), (0, nodes), "{error}");
        }
    }
    Ok(())
}

#[test]
fn each_thread_allocates_once_until_the_workspaces_are_cleared() -> Result<()> {
    let device = Device::builder().backend(Backend::Dry).open()?;
    let watch = device.watch();
    for pass in [Pass::Forward, Pass::Backward, Pass::Forward] {
        device.allocate_workspace(pass, MIB)?;
    }
    device.clear_workspaces();
    device.allocate_workspace(Pass::Forward, MIB)?;
    assert_eq!(watch.events(), [1, 1, -1, -1, 1].map(|sign| sign * MIB as isize));

    let state = std::rc::Rc::downgrade(&device.0);
    drop((watch, device));
    assert!(state.upgrade().is_none(), "a workspace must not keep its device open");
    Ok(())
}

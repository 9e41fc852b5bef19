//! Doing the same work on many items, a few at a time.

use std::collections::BTreeMap;
use std::sync::{Mutex, mpsc};
use std::thread;

use anyhow::Result;

/// Hands each result to `take` in the order of the items, as soon as those before it are done. The
/// first error ends the work.
pub fn in_order<T: Sync, R: Send>(
    items: &[T],
    at_once: usize,
    work: impl Fn(&T) -> Result<R> + Sync,
    mut take: impl FnMut(R),
) -> Result<()> {
    let queue = Mutex::new(items.iter().enumerate());
    let next = || queue.lock().expect("nothing panics while it has the queue").next();
    thread::scope(|scope| {
        let (sender, results) = mpsc::channel();
        for sender in std::iter::repeat_n(sender, at_once) {
            let (next, work) = (&next, &work);
            scope.spawn(move || {
                while let Some((index, item)) = next()
                    && sender.send((index, work(item))).is_ok()
                {}
            });
        }
        let (mut early, mut due) = (BTreeMap::new(), 0);
        for (index, result) in results {
            early.insert(index, result);
            while let Some(result) = early.remove(&due) {
                take(result?);
                due += 1;
            }
        }
        Ok(())
    })
}

#[test]
fn results_come_in_order_up_to_the_first_error() {
    let (items, mut taken) = (Vec::from_iter(0..100), Vec::new());
    let work = |&item: &u32| {
        thread::yield_now();
        anyhow::ensure!(item < 60, "at {item}");
        Ok(item)
    };
    let error = in_order(&items, 4, work, |item| taken.push(item)).unwrap_err();
    assert_eq!((&taken[..], &*error.to_string()), (&items[..60], "at 60"));
}

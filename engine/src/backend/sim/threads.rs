//! Sharing a large kernel out among the processor's cores.

#![allow(unsafe_code, reason = "threads write to separate cells of one buffer")]

use std::ops::Range;
use std::sync::LazyLock;
use std::thread;

/// Each thread has scratch of its own, so this bounds the scratch too.
const MAX_THREADS: usize = 4;
/// Fewer multiplications than this take less time than starting a thread.
const WORTH_A_THREAD: usize = 1 << 23;
/// Reading an element from memory takes about as long as this many of a product's multiplications.
pub(super) const PER_ELEMENT: usize = 32;

static THREADS: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS));

struct Shared<'a>(&'a dyn Fn(Range<usize>));

// SAFETY: the caller of `in_parts` promises that the threads do not race.
unsafe impl Sync for Shared<'_> {}

impl Shared<'_> {
    fn run(&self, part: Range<usize>) {
        self.0(part);
    }
}

/// Cuts `0..count` into parts, and runs `work` on them side by side.
///
/// # Safety
///
/// What `work` writes for one part, it must neither read nor write for another.
pub(super) unsafe fn in_parts(count: usize, multiplications: usize, work: &dyn Fn(Range<usize>)) {
    let parts = (multiplications / WORTH_A_THREAD).min(count);
    if parts <= 1 {
        return work(0..count);
    }
    let (parts, work) = (parts.min(*THREADS), &Shared(work));
    let run = move |part: usize| work.run(count * part / parts..count * (part + 1) / parts);
    thread::scope(|scope| {
        for part in 1..parts {
            if thread::Builder::new().spawn_scoped(scope, move || run(part)).is_err() {
                run(part);
            }
        }
        run(0);
    });
}

/// Visits each of `0..count`, on several threads if they have many `elements` in all.
///
/// # Safety
///
/// What `visit` writes for one index, it must neither read nor write for another.
pub(super) unsafe fn side_by_side(count: usize, elements: usize, visit: &dyn Fn(usize)) {
    // SAFETY: what holds for each index holds for each part.
    unsafe { in_parts(count, elements.saturating_mul(PER_ELEMENT), &|part| part.for_each(visit)) }
}

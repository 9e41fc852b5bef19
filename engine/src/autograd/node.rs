//! One op in the graph.

use std::cell::{Cell, RefCell};
use std::mem::take;
use std::rc::Rc;

use smallvec::SmallVec;

use super::formula::Formula;
use super::mode::is_in_backward;
use super::saved::Saved;
use crate::call::Call;
use crate::layout::Dims;
use crate::tensor::TensorData;
use crate::{DType, Tensor};

thread_local! {
    static MADE: Cell<u64> = const { Cell::new(0) };
    static LIVE: Cell<usize> = const { Cell::new(0) };
    /// What dropped nodes held. `Some` while a drop further up the stack is working through it.
    static TO_DROP: RefCell<Option<Vec<Contents>>> = const { RefCell::new(None) };
}

/// How many graph nodes exist on this thread. They take host memory, and no device memory.
pub fn live_graph_nodes() -> usize {
    LIVE.get()
}

/// How many nodes this thread has ever made.
pub(crate) fn nodes_made() -> u64 {
    MADE.get()
}

/// A list that stays off the heap while it is as short as most ops' lists are.
pub(crate) type Few<T> = SmallVec<[T; 2]>;

pub(crate) struct Node {
    pub name: &'static str,
    pub call: Call,
    /// Counts up, so a node's is higher than those of the nodes that made its inputs.
    pub sequence_nr: u64,
    pub priority: Priority,
    /// What the op's outputs, and so their gradients, look like.
    pub outputs: SmallVec<[Output; 1]>,
    pub contents: Contents,
}

/// Among the nodes that are ready, backward runs the highest. The number is the `sequence_nr`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Priority {
    /// Made by `create_graph`. PyTorch counts these on its backward thread, whose count is behind.
    MadeInBackward(u64),
    MadeInForward(u64),
    /// A leaf takes its gradient as soon as that is complete.
    Leaf,
}

/// Everything that a node keeps alive.
#[derive(Default)]
pub(crate) struct Contents {
    /// For each input of the op, where its gradient goes, if it needs one.
    pub next: Few<Option<Edge>>,
    /// Backward releases these, unless the graph is retained.
    pub saved: RefCell<SmallVec<[Saved; 1]>>,
    /// What a custom op asked to keep. Backward does not release these.
    pub kept: Box<[Rc<TensorData>]>,
    pub task: Task,
}

pub(crate) enum Task {
    /// Turns the outputs' gradients into the inputs'.
    Differentiate(Formula),
    /// Adds the gradient to a leaf's `grad`. This is how a graph owns its leaves.
    Accumulate(Rc<TensorData>),
}

/// Left behind when a node is dropped.
impl Default for Task {
    fn default() -> Task {
        Task::Differentiate(Box::new(|_| Ok(())))
    }
}

/// Points to one output of a node.
#[derive(Clone)]
pub(crate) struct Edge {
    pub node: Rc<Node>,
    pub output: usize,
}

impl PartialEq for Edge {
    fn eq(&self, other: &Edge) -> bool {
        Rc::ptr_eq(&self.node, &other.node) && self.output == other.output
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Output {
    pub shape: Dims,
    pub dtype: DType,
}

impl Node {
    pub fn new(name: &'static str, outputs: &[&Tensor], contents: Contents) -> Rc<Node> {
        MADE.set(MADE.get() + 1);
        LIVE.set(LIVE.get() + 1);
        let priority = match contents.task {
            Task::Accumulate(_) => Priority::Leaf,
            Task::Differentiate(_) if is_in_backward() => Priority::MadeInBackward(MADE.get()),
            Task::Differentiate(_) => Priority::MadeInForward(MADE.get()),
        };
        let describe = |out: &Tensor| Output { shape: out.layout().shape, dtype: out.dtype() };
        // Collecting is slower, and nearly every op has one output.
        let outputs = match outputs {
            [only] => SmallVec::from_buf([describe(only)]),
            several => several.iter().copied().map(describe).collect(),
        };
        let (call, sequence_nr) = (Call::current(), MADE.get());
        Rc::new(Node { name, call, sequence_nr, priority, outputs, contents })
    }
}

/// Dropping a chain of nodes by recursion would overflow the stack, so the first drop does it all.
impl Drop for Node {
    fn drop(&mut self) {
        LIVE.set(LIVE.get() - 1);
        let contents = take(&mut self.contents);
        let is_first = TO_DROP.try_with(|queue| {
            let mut queue = queue.borrow_mut();
            let is_first = queue.is_none();
            queue.get_or_insert_default().push(contents);
            is_first
        });
        if is_first == Ok(true) {
            while let Some(contents) = TO_DROP.with_borrow_mut(|queue| queue.as_mut()?.pop()) {
                drop(contents);
            }
            TO_DROP.set(None);
        }
    }
}

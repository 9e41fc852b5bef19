//! What keeps blocks alive, and what it is called.

use std::fmt;
use std::rc::Rc;

use super::origin::{Origin, printable};
use super::ownership::Elsewhere;
use super::source::Source;
use super::statement::Binding;
use crate::tensor::registry::Role;

/// The handles that were made at one line under one name, a cycle, the autocast cache or cuBLAS.
#[derive(Clone, Debug)]
pub struct Holder {
    pub(super) kind: HolderKind,
    pub(super) origin: Origin,
    pub(super) name: Option<Rc<str>>,
    pub(super) count: usize,
    pub(super) elsewhere: Option<Elsewhere>,
    /// Whether the program was inside the call that made the handles, maybe for a later time.
    pub(super) is_at_running_call: bool,
}

/// A holder is the same holder at a later moment.
impl PartialEq for Holder {
    fn eq(&self, other: &Holder) -> bool {
        (self.kind, self.origin, &self.name, self.count)
            == (other.kind, other.origin, &other.name, other.count)
    }
}

impl Eq for Holder {}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum HolderKind {
    Handles(Role),
    /// A node holds a tensor whose graph leads back to that node.
    Cycle,
    /// A leaf's gradient has a graph, and that graph holds the leaf.
    GradientCycle,
    /// The library that workspaces are allocated for.
    Cublas,
}

/// What a holder goes by.
enum Label {
    /// The name that `named` gave the handles, or that their statement binds.
    Name(Binding),
    /// A call such as `forward`, which has not returned yet.
    RunningCall(String),
    /// Only the op and the line.
    Origin,
}

impl Holder {
    pub(super) fn new(kind: HolderKind, origin: Origin, count: usize) -> Holder {
        Holder { kind, origin, name: None, count, elsewhere: None, is_at_running_call: false }
    }

    /// What [`Tensor::named`](crate::Tensor::named) was given.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The op that returned the handles, or whose node or leaf is in the cycle. For the autocast
    /// cache and cuBLAS, the op that gave them their first block. A handle that was given a name
    /// has the line of that call to `named`.
    pub fn origin(&self) -> Origin {
        self.origin
    }

    /// How many handles, cycles or workspaces it stands for.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Whether it is tensors and nodes that hold each other, which no `drop` can free.
    pub(super) fn is_cycle(&self) -> bool {
        matches!(self.kind, HolderKind::Cycle | HolderKind::GradientCycle)
    }

    /// Whether it is the op that was running at a peak or a failed allocation, with its temporaries.
    pub fn is_running_op(&self) -> bool {
        self.kind == HolderKind::Handles(Role::Temporary)
    }

    /// The line that its text names, in the file of its [`origin`](Self::origin): where the handles
    /// were put into their variable, or else where they were made.
    pub fn line(&self) -> u32 {
        match self.label() {
            Label::Name(binding) => binding.line,
            Label::RunningCall(_) | Label::Origin => self.origin.location().line(),
        }
    }

    fn label(&self) -> Label {
        let (place, op) = (self.origin.location(), self.origin.op());
        if let Some(name) = self.name() {
            let (name, line) = (name.into(), place.line());
            return Label::Name(Binding { name, line, is_collection: false });
        }
        let Some(statement) = self.source().and_then(|source| source.statement_at(place)) else {
            return Label::Origin;
        };
        // A `forward` gives its caller's line to every handle that is made in it, and not only to
        // its result. While it runs, it has intermediate ones, and it may keep a clone for itself.
        let is_op = op.rsplit("::").next() == Some(&statement.callee);
        let is_running = !is_op && self.is_at_running_call;
        let may_be_kept = !is_op && matches!(op, "clone" | "detach");
        match statement.binding {
            Some(binding) if !is_running && !may_be_kept => Label::Name(binding),
            None if is_running && statement.is_chained => Label::RunningCall(statement.callee),
            _ => Label::Origin,
        }
    }

    /// For the program's handles that have no name: their line, as `main.rs:9 │ its text`.
    pub(super) fn quote(&self) -> Option<String> {
        let source = self.source().filter(|_| matches!(self.label(), Label::Origin))?;
        Some(format!("{} │ {}", self.origin.place(), printable(source.line(self.line())?)))
    }

    fn source(&self) -> Option<Rc<Source>> {
        let is_of_program = self.kind == HolderKind::Handles(Role::Program);
        is_of_program.then(|| Source::as_built(self.origin.location().file()))?
    }

    /// The first word of a path.
    pub(super) fn short_name(&self) -> String {
        let unnamed = match self.kind {
            HolderKind::Handles(Role::Parameter | Role::Trained) => "parameter",
            HolderKind::Handles(Role::Buffer) => "buffer",
            HolderKind::Handles(Role::OptimizerState) => "optimizer state",
            HolderKind::Handles(Role::AutocastCache) => "autocast cache",
            HolderKind::Handles(Role::Program) => "handle",
            HolderKind::Handles(Role::Temporary) => "temporary",
            HolderKind::Cycle => "cycle",
            HolderKind::GradientCycle => "leaf",
            HolderKind::Cublas => "cuBLAS",
        };
        match self.label() {
            Label::Name(binding) => printable(&binding.name),
            Label::RunningCall(_) | Label::Origin => unnamed.into(),
        }
    }

    fn write_name(&self, f: &mut fmt::Formatter<'_>, binding: &Binding) -> fmt::Result {
        if binding.is_collection {
            write!(f, "{} in ", counted(self.count, "handle"))?;
        } else if self.count > 1 {
            write!(f, "{} handles named ", self.count)?;
        }
        write!(f, "`{}`", printable(&binding.name))?;
        // `named` may have been given a variable, or have been called inside a `forward`.
        let lacks_name = |source: Rc<Source>| {
            source.line(binding.line).is_some_and(|line| !line.contains(&binding.name))
        };
        if self.source().is_some_and(lacks_name) {
            return Ok(());
        }
        write!(f, " ({})", self.origin.place_of(binding.line))
    }

    fn write_origin(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (count, origin) = (self.count, self.origin);
        match self.kind {
            HolderKind::Handles(Role::Program | Role::Parameter | Role::Buffer) => {
                write!(f, "{} from {origin}", counted(count, &self.short_name()))
            }
            HolderKind::Handles(Role::Trained) => {
                write!(f, "an optimizer's {} from {origin}", counted(count, "parameter"))
            }
            HolderKind::Handles(Role::OptimizerState) => {
                write!(f, "the optimizer's state from {origin}")
            }
            HolderKind::Handles(Role::AutocastCache) => f.write_str("the autocast cache"),
            HolderKind::Handles(Role::Temporary) => write!(f, "temporaries of {origin}"),
            HolderKind::Cycle => write!(f, "{} through {origin}", counted(count, "cycle")),
            HolderKind::GradientCycle => write!(
                f,
                "{} through a gradient with a graph, on a leaf from {origin}",
                counted(count, "cycle")
            ),
            HolderKind::Cublas => f.write_str("cuBLAS"),
        }
    }
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.label() {
            Label::Name(binding) => self.write_name(f, &binding)?,
            Label::RunningCall(callee) => {
                write!(f, "the running `{callee}` ({})", self.origin.place())?;
            }
            Label::Origin => self.write_origin(f)?,
        }
        match self.elsewhere {
            Some(Elsewhere::Host) => f.write_str(" on the host"),
            Some(Elsewhere::Gpu(index)) => write!(f, " on GPU {index}"),
            None => Ok(()),
        }
    }
}

pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

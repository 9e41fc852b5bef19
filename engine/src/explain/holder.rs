//! What keeps blocks alive, and what it is called.

use std::fmt;
use std::rc::Rc;

use super::origin::{Origin, printable};
use super::ownership::Elsewhere;
use super::source;
use super::variable::{Handles, Variable};
use crate::call::Line;
use crate::tensor::registry::Role;

/// The handles that were made at one line under one name, a cycle, the autocast cache or cuBLAS.
#[derive(Clone, Debug)]
pub struct Holder {
    pub(super) kind: HolderKind,
    pub(super) origin: Origin,
    pub(super) name: Option<Rc<str>>,
    pub(super) count: usize,
    pub(super) elsewhere: Option<Elsewhere>,
    /// Where the program was, which tells which of its variables were alive.
    pub(super) now: Option<Line>,
    /// The line of the oldest live handle that is newer than these.
    pub(super) next: Option<Line>,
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
    /// A node holds a tensor whose history leads back to that node.
    Cycle,
    /// A leaf's gradient has a graph, and that graph holds the leaf.
    GradientCycle,
    /// The library that workspaces are allocated for.
    Cublas,
}

impl Holder {
    pub(super) fn new(kind: HolderKind, origin: Origin, count: usize) -> Holder {
        Holder { kind, origin, name: None, count, elsewhere: None, now: None, next: None }
    }

    /// What [`Tensor::named`](crate::Tensor::named) was given.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The op that returned the handles, or whose node or leaf is in the cycle. For the autocast
    /// cache and cuBLAS, the op that gave them their first block.
    pub fn origin(&self) -> Origin {
        self.origin
    }

    /// How many handles, cycles or workspaces it stands for.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Whether it is tensors and nodes that hold each other, which no `drop` can free.
    pub fn is_cycle(&self) -> bool {
        matches!(self.kind, HolderKind::Cycle | HolderKind::GradientCycle)
    }

    /// Whether it is the op that was running at a peak or a failed allocation, with its temporaries.
    pub fn is_running_op(&self) -> bool {
        self.kind == HolderKind::Handles(Role::Temporary)
    }

    /// The line that its text names, in the file of its [`origin`](Self::origin): where the handles
    /// were put into their variable, or else where they were made.
    pub fn line(&self) -> u32 {
        self.variable().map_or(self.origin.location().line(), |variable| variable.line)
    }

    /// What the source calls handles that the program has not named.
    fn variable(&self) -> Option<Variable> {
        if self.kind != HolderKind::Handles(Role::Program) || self.name.is_some() {
            return None;
        }
        let call = self.origin.location();
        let position = |line: Option<Line>| {
            let place = line?.0;
            (place.file() == call.file()).then(|| (place.line(), place.column()))
        };
        source::as_built(call.file())?.variable(&Handles {
            call: (call.line(), call.column()),
            op: self.origin.op(),
            count: self.count,
            is_on_host: self.elsewhere == Some(Elsewhere::Host),
            now: position(self.now),
            next: position(self.next),
        })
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
        let variable = self.variable().filter(|variable| variable.names.len() == 1);
        let variable = variable.as_ref().map(|variable| variable.names[0].as_str());
        printable(self.name().or(variable).unwrap_or(unnamed))
    }

    fn write_variable(&self, f: &mut fmt::Formatter<'_>, variable: &Variable) -> fmt::Result {
        if self.count > 1 || variable.is_collection {
            write!(f, "{} in ", counted(self.count, "handle"))?;
        }
        write!(f, "`{}`", variable.names.join("` or `"))?;
        if let Some(function) = &variable.returned_by {
            write!(f, ", which `{function}` returns")?;
        }
        if let Some(function) = &variable.or_inside {
            write!(f, " or the running `{function}`")?;
        }
        write!(f, " ({})", self.origin.place_of(variable.line))
    }

    fn write_origin(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (count, origin) = (self.count, self.origin);
        match (self.name().map(printable), self.kind) {
            (Some(name), _) if count == 1 => write!(f, "`{name}` ({})", origin.place()),
            (Some(name), _) => write!(f, "{count} handles named `{name}` ({})", origin.place()),
            (None, HolderKind::Handles(Role::Program | Role::Parameter | Role::Buffer)) => {
                write!(f, "{} from {origin}", counted(count, &self.short_name()))
            }
            (None, HolderKind::Handles(Role::Trained)) => {
                write!(f, "an optimizer's {} from {origin}", counted(count, "parameter"))
            }
            (None, HolderKind::Handles(Role::OptimizerState)) => {
                write!(f, "the optimizer's state from {origin}")
            }
            (None, HolderKind::Handles(Role::AutocastCache)) => f.write_str("the autocast cache"),
            (None, HolderKind::Handles(Role::Temporary)) => write!(f, "temporaries of {origin}"),
            (None, HolderKind::Cycle) => write!(f, "{} through {origin}", counted(count, "cycle")),
            (None, HolderKind::GradientCycle) => write!(
                f,
                "{} through a gradient with a graph, on a leaf from {origin}",
                counted(count, "cycle")
            ),
            (None, HolderKind::Cublas) => f.write_str("cuBLAS"),
        }
    }
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.variable() {
            Some(variable) => self.write_variable(f, &variable)?,
            None => self.write_origin(f)?,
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

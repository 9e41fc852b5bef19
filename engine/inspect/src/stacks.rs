//! Reduces stack traces to the line of the user's program that each came through.

use std::rc::Rc;

use rustc_hash::FxHashMap;

/// A frame of Python, or of Rust in one of the engine's own snapshots.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Frame {
    pub file: Rc<str>,
    pub line: u32,
    pub function: Rc<str>,
}

/// A place in [`Stacks::frames`].
pub type FrameId = usize;
/// A place in [`Stacks::stacks`].
pub type StackId = usize;

/// What an allocation is counted under.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Site {
    Line(FrameId),
    /// No Python was running, as in backward, or stacks were not recorded.
    NoStack,
    /// The block is older than the history, and the snapshot has no stack for it.
    BeforeHistory,
}

/// The part of a program that a stack is in. Those that mark a step best come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Optimizer,
    Backward,
    Model,
    /// The user's own code, outside all of those.
    Plain,
    /// A library's or a constructor's code, such as loads a model. Its loops are not steps.
    Other,
}

#[derive(Clone, Copy, Debug)]
pub struct Stack {
    pub site: Site,
    pub role: Role,
    /// Numbers the place from which the outermost model, backward or optimizer was called. Loops
    /// inside such a call are over layers or parameters.
    pub call: Option<usize>,
    /// It is in a layer of PyTorch's that has a weight.
    pub uses_a_weight: bool,
    /// It begins where a Python thread does. That of a hook, on backward's thread, does not.
    pub is_from_python: bool,
    pub is_empty_cache: bool,
}

/// Each distinct frame and stack, stored once.
pub struct Stacks {
    pub frames: Vec<Frame>,
    pub stacks: Vec<Stack>,
    is_library: Vec<bool>,
    frame_ids: FxHashMap<Frame, FrameId>,
    stack_ids: FxHashMap<Vec<FrameId>, StackId>,
    calls: FxHashMap<Vec<FrameId>, usize>,
}

impl Stacks {
    pub const EMPTY: StackId = 0;
    pub const BEFORE_HISTORY: StackId = 1;

    pub fn new() -> Stacks {
        let stack = |site| Stack {
            site,
            role: Role::Other,
            call: None,
            uses_a_weight: false,
            is_from_python: false,
            is_empty_cache: false,
        };
        Stacks {
            frames: Vec::new(),
            stacks: vec![stack(Site::NoStack), stack(Site::BeforeHistory)],
            is_library: Vec::new(),
            frame_ids: FxHashMap::default(),
            stack_ids: [(Vec::new(), Stacks::EMPTY)].into_iter().collect(),
            calls: FxHashMap::default(),
        }
    }

    /// `None` for a frame of C or C++.
    pub fn add_frame(&mut self, frame: Frame) -> Option<FrameId> {
        let is_source = [".py", ".ipynb", ".rs"].iter().any(|ending| frame.file.ends_with(ending));
        // A notebook's cell is `<ipython-input-3>`, and a script need not end in `.py`.
        let is_script = frame.file.starts_with('<') || &*frame.function == "<module>";
        (is_source || is_script).then(|| {
            *self.frame_ids.entry(frame).or_insert_with_key(|frame| {
                self.is_library.push(is_library(&frame.file));
                self.frames.push(frame.clone());
                self.frames.len() - 1
            })
        })
    }

    /// The frames are innermost first.
    pub fn add_stack(&mut self, frames: &[FrameId]) -> StackId {
        if let Some(&id) = self.stack_ids.get(frames) {
            return id;
        }
        let call = self.call(frames);
        let any = |test: fn(&Frame) -> bool| frames.iter().any(|&frame| test(&self.frames[frame]));
        // A program that is itself installed as a package has only library frames.
        let line = (frames.iter().find(|&&frame| !self.is_library[frame]))
            .or_else(|| frames.iter().find(|&&frame| !is_pytorch(&self.frames[frame].file)))
            .or(frames.first());
        self.stacks.push(Stack {
            site: line.map_or(Site::NoStack, |&frame| Site::Line(frame)),
            role: self.role(frames),
            call,
            uses_a_weight: any(|frame| {
                frame.is_in("nn/modules/linear.py") || frame.is_in("nn/modules/conv.py")
            }),
            is_from_python: frames.last().is_some_and(|&root| {
                ["<module>", "_run_module_as_main", "_bootstrap"]
                    .contains(&&*self.frames[root].function)
            }),
            is_empty_cache: any(|frame| &*frame.function == "empty_cache" && frame.is_in("")),
        });
        self.stack_ids.insert(frames.to_vec(), self.stacks.len() - 1);
        self.stacks.len() - 1
    }

    pub fn site(&self, stack: StackId) -> Site {
        self.stacks[stack].site
    }

    fn role(&self, frames: &[FrameId]) -> Role {
        let is_plain = frames.first().is_some_and(|&innermost| {
            let frame = &self.frames[innermost];
            let is_op =
                ["nn/functional.py", "functional.py", "_tensor.py"].map(|it| frame.is_in(it));
            !self.is_library[innermost] || is_op.contains(&true)
        });
        // A constructor further out may run the whole program, as that of a forked process does.
        // The engine's are named like `Linear::new`.
        let mut innermost = frames.iter().take(3).map(|&frame| &*self.frames[frame].function);
        let constructs = innermost.any(|name| name == "__init__" || name.contains("::"));
        match frames.iter().filter_map(|&frame| self.frames[frame].enters()).max() {
            Some(role) => role,
            None if is_plain && !constructs => Role::Plain,
            None => Role::Other,
        }
    }

    fn call(&mut self, frames: &[FrameId]) -> Option<usize> {
        let entry = frames.iter().rposition(|&frame| self.frames[frame].enters().is_some())?;
        // What is freed with nothing running inside `_call_impl` shows that `forward` has returned.
        if entry == 0 && &*self.frames[frames[0]].function == "_call_impl" {
            return None;
        }
        let next = self.calls.len();
        Some(*self.calls.entry(frames[entry + 1..].to_vec()).or_insert(next))
    }
}

impl Frame {
    fn enters(&self) -> Option<Role> {
        match &*self.function {
            "_call_impl" | "forward" => Some(Role::Model),
            "backward" => Some(Role::Backward),
            "wrapper" if self.is_in("optim/") => Some(Role::Optimizer),
            _ => None,
        }
    }

    /// Whether its path inside PyTorch starts with `start`.
    fn is_in(&self, start: &str) -> bool {
        let inside = |path: &str| path.split("torch/").skip(1).any(|rest| rest.starts_with(start));
        self.file.contains("torch")
            && inside(&self.file.replace('\\', "/"))
            && is_pytorch(&self.file)
    }
}

/// Whether a file is an installed package's, the standard library's, or generated code.
fn is_library(file: &str) -> bool {
    let path = file.replace('\\', "/");
    let folders = ["site-packages/", "dist-packages/", "/lib/python3", "/Lib/", "/torchinductor_"];
    folders.iter().any(|folder| path.contains(folder))
        || ["<frozen ", "<eval_with_key>"].iter().any(|start| path.starts_with(start))
        || is_pytorch(file)
}

/// PyTorch may be installed or run from a checkout, but a user's folder may be called `torch` too.
fn is_pytorch(file: &str) -> bool {
    let path = format!("/{}", file.replace('\\', "/"));
    let parts = ["_", "amp/", "autograd/", "cuda/", "distributed/", "nn/", "optim/", "utils/"];
    let is_inside = |rest: &str| parts.iter().any(|part| rest.starts_with(part));
    path.contains("-packages/torch/") || path.split("/torch/").skip(1).any(is_inside)
}

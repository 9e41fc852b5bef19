//! A copy of the graph of who owns whom on this thread. It has numbers in place of pointers, so it
//! keeps nothing alive.

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::autograd::{Link, Object};
use crate::call::Call;
use crate::tensor::registry;
use crate::{Backend, Device, live_graph_nodes};

pub(super) struct Ownership {
    pub vertices: Vec<ObjectInfo>,
    /// The edges of vertex `v` are `edges[starts[v]..starts[v + 1]]`.
    edges: Vec<(Link, usize)>,
    starts: Vec<usize>,
}

/// What an explanation remembers of an [`Object`].
#[derive(Clone, Copy)]
pub(super) enum ObjectInfo {
    /// With its key in the registry, and the call and serial number of its storage.
    Tensor {
        key: usize,
        made: Call,
        serial: u64,
        /// Set if it is not on the device that is being explained.
        elsewhere: Option<Elsewhere>,
    },
    Node {
        name: &'static str,
        made: Call,
    },
    /// A storage on the device that is being explained, or one of its workspaces.
    Block {
        made: Call,
        serial: u64,
        address: u64,
        bytes: usize,
        is_workspace: bool,
    },
    /// Anything else only passes ownership on.
    Other,
}

/// A tensor on one device can hold memory on another, through its graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Elsewhere {
    Host,
    Gpu(usize),
}

impl Ownership {
    pub fn of(device: &Device) -> Ownership {
        let mut found: Vec<Object> =
            registry::live_tensors().into_iter().map(Object::Tensor).collect();
        // Sized in advance, as growing a large table step by step takes longer than the walk.
        let expected = 2 * found.len() + live_graph_nodes();
        let mut numbers = FxHashMap::with_capacity_and_hasher(expected, FxBuildHasher);
        numbers.extend(found.iter().enumerate().map(|(vertex, object)| (object.address(), vertex)));
        found.reserve(expected - found.len());

        let mut graph = Ownership { vertices: Vec::new(), edges: Vec::new(), starts: vec![0] };
        while let Some(object) = found.get(graph.vertices.len()).cloned() {
            object.for_each_held(&mut |link, held| {
                let vertex = *numbers.entry(held.address()).or_insert_with(|| {
                    found.push(held);
                    found.len() - 1
                });
                graph.edges.push((link, vertex));
            });
            graph.finish_vertex(ObjectInfo::of(&object, device));
        }
        for (made, serial, (address, bytes)) in device.workspaces() {
            let is_workspace = true;
            graph.finish_vertex(ObjectInfo::Block { made, serial, address, bytes, is_workspace });
        }
        graph
    }

    /// Adds the vertex that owns the edges added since the previous one.
    fn finish_vertex(&mut self, info: ObjectInfo) {
        self.starts.push(self.edges.len());
        self.vertices.push(info);
    }

    /// What a vertex owns directly, and why.
    pub fn edges(&self, vertex: usize) -> &[(Link, usize)] {
        &self.edges[self.starts[vertex]..self.starts[vertex + 1]]
    }

    /// The vertex that this one owns through a link of one kind.
    pub fn follow(&self, vertex: usize, wanted: Link) -> Option<usize> {
        self.edges(vertex).iter().find(|(link, _)| *link == wanted).map(|&(_, held)| held)
    }

    /// For each vertex, how many edges lead to it: the count in its `Rc`, without handles.
    pub fn reference_counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.vertices.len()];
        self.edges.iter().for_each(|&(_, held)| counts[held] += 1);
        counts
    }

    /// A depth-first search, which follows a vertex's edges only if `enter` returns true for it.
    pub fn walk(
        &self,
        starts: impl IntoIterator<Item = usize>,
        mut enter: impl FnMut(usize) -> bool,
    ) {
        let mut unvisited: Vec<usize> = starts.into_iter().collect();
        while let Some(vertex) = unvisited.pop() {
            if enter(vertex) {
                unvisited.extend(self.edges(vertex).iter().map(|&(_, held)| held));
            }
        }
    }

    /// For each vertex, whether one of the starts leads to it.
    pub fn reachable_from(&self, starts: impl IntoIterator<Item = usize>) -> Vec<bool> {
        let mut is_reached = vec![false; self.vertices.len()];
        self.walk(starts, |vertex| !std::mem::replace(&mut is_reached[vertex], true));
        is_reached
    }
}

impl ObjectInfo {
    fn of(object: &Object, device: &Device) -> ObjectInfo {
        match object {
            Object::Tensor(tensor) => ObjectInfo::Tensor {
                key: tensor.key.0,
                made: tensor.storage.made,
                serial: tensor.storage.serial,
                elsewhere: match &tensor.storage.device {
                    own if own == device => None,
                    own if own.backend() == Backend::Cpu => Some(Elsewhere::Host),
                    own => Some(Elsewhere::Gpu(own.index())),
                },
            },
            Object::Node(node) => ObjectInfo::Node { name: node.name, made: node.call },
            Object::Storage(storage) if storage.device == *device => {
                let (made, serial, is_workspace) = (storage.made, storage.serial, false);
                storage.extent().map_or(ObjectInfo::Other, |(address, bytes)| ObjectInfo::Block {
                    made,
                    serial,
                    address,
                    bytes,
                    is_workspace,
                })
            }
            _ => ObjectInfo::Other,
        }
    }

    pub fn made(&self) -> Option<Call> {
        match *self {
            ObjectInfo::Tensor { made, .. }
            | ObjectInfo::Node { made, .. }
            | ObjectInfo::Block { made, .. } => Some(made),
            ObjectInfo::Other => None,
        }
    }

    /// Orders tensors and blocks by when they were allocated.
    pub fn serial(&self) -> Option<u64> {
        match *self {
            ObjectInfo::Tensor { serial, .. } | ObjectInfo::Block { serial, .. } => Some(serial),
            ObjectInfo::Node { .. } | ObjectInfo::Other => None,
        }
    }

    /// What it adds to `memory_allocated`.
    pub fn bytes(&self) -> usize {
        if let ObjectInfo::Block { bytes, .. } = *self { bytes } else { 0 }
    }
}

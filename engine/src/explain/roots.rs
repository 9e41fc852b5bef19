//! Where ownership starts: at handles, at workspaces and at cycles.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::cycles;
use super::holder::{Holder, HolderKind};
use super::origin::Origin;
use super::ownership::{ObjectInfo, Ownership};
use crate::autograd::Link;
use crate::call::Call;
use crate::tensor::registry::{self, Role};

/// A holder, and the vertices that it owns directly.
pub(super) struct Root {
    pub holder: Holder,
    pub targets: Vec<Target>,
}

#[derive(Clone, Copy)]
pub(super) struct Target {
    pub vertex: usize,
    /// The key of the handle that points to it, if a handle does.
    pub handle: Option<usize>,
}

impl Root {
    pub fn vertices(&self) -> impl Iterator<Item = usize> {
        self.targets.iter().map(|target| target.vertex)
    }
}

/// Every vertex that leads to a block can be reached from one of these.
pub(super) fn find(graph: &Ownership) -> Vec<Root> {
    let mut roots = handles(graph);
    let with_handle: FxHashSet<usize> = roots.iter().flat_map(Root::vertices).collect();
    let counts = graph.reference_counts();
    let (mut workspaces, temporaries): (Vec<usize>, Vec<usize>) = (0..counts.len())
        .filter(|vertex| counts[*vertex] == 0 && !with_handle.contains(vertex))
        .partition(|&vertex| {
            matches!(graph.vertices[vertex], ObjectInfo::Block { is_workspace: true, .. })
        });

    // A tensor with no owner and no handle is in a local variable of the running op.
    let running_op = HolderKind::Handles(Role::Temporary);
    roots.extend(by_origin(graph, temporaries.into_iter().map(|vertex| (running_op, vertex))));

    workspaces.sort_by_key(|&vertex| graph.vertices[vertex].serial());
    let workspaces = workspaces.into_iter().map(|vertex| Target { vertex, handle: None });
    roots.extend(as_one(graph, HolderKind::Cublas, workspaces.collect()));

    let mut cycles = cycles::find(graph);
    cycles.sort_by_key(|cycle| Reverse(graph.vertices[cycle.vertex].serial()));
    let cycles = cycles.iter().map(|cycle| match cycle.is_through_grad {
        true => (HolderKind::GradientCycle, cycle.vertex),
        false => (HolderKind::Cycle, cycle.vertex),
    });
    roots.extend(by_origin(graph, cycles));
    roots
}

/// The handles that one line made count as one root, so that a loop does not make thousands.
fn handles(graph: &Ownership) -> Vec<Root> {
    let tensors = graph.vertices.iter().enumerate().filter_map(|(vertex, info)| match info {
        ObjectInfo::Tensor { key, .. } => Some((*key, vertex)),
        _ => None,
    });
    let vertex_of: FxHashMap<usize, usize> = tensors.collect();
    let (mut groups, mut cached) = (FxHashMap::<_, Vec<Target>>::default(), Vec::new());
    for (key, handle) in registry::live_handles() {
        let Some(&vertex) = vertex_of.get(&handle.tensor) else { continue };
        let target = Target { vertex, handle: Some(key) };
        match handle.role {
            Role::AutocastCache => cached.push(target),
            role => groups.entry((role, handle.made, handle.name)).or_default().push(target),
        }
    }
    // Sorted, so that the report does not depend on the order of the registry's slots.
    let serial = |target: &Target| graph.vertices[target.vertex].serial();
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by(|a, b| a.0.cmp(&b.0));
    cached.sort_by_key(serial);
    let running = Call::running().filter(|call| !call.is_backward());
    let roots = groups.into_iter().map(|((role, made, name), mut targets)| {
        targets.sort_by_key(serial);
        let (kind, count) = (HolderKind::Handles(role), targets.len());
        let place = |target: &Target| match graph.vertices[target.vertex] {
            ObjectInfo::Tensor { elsewhere, .. } => elsewhere,
            _ => None,
        };
        let elsewhere =
            place(&targets[0]).filter(|&first| targets.iter().all(|one| place(one) == Some(first)));
        let is_at_running_call = running.is_some_and(|call| call.line == made.line);
        let holder = Holder::new(kind, Origin(made), count);
        Root { holder: Holder { name, elsewhere, is_at_running_call, ..holder }, targets }
    });
    let cache = as_one(graph, HolderKind::Handles(Role::AutocastCache), cached);
    cache.into_iter().chain(roots).collect()
}

/// One root for all the targets, whatever lines made them.
fn as_one(graph: &Ownership, kind: HolderKind, targets: Vec<Target>) -> Option<Root> {
    let origin = Origin(graph.vertices[targets.first()?.vertex].made()?);
    Some(Root { holder: Holder::new(kind, origin, targets.len()), targets })
}

/// A root for each kind and line. A tensor's line is that of its node, if it has one.
fn by_origin(
    graph: &Ownership,
    vertices: impl Iterator<Item = (HolderKind, usize)>,
) -> impl Iterator<Item = Root> {
    let mut groups = BTreeMap::<_, Vec<Target>>::new();
    for (kind, vertex) in vertices {
        let maker = graph.follow(vertex, Link::GradFn).unwrap_or(vertex);
        if let Some(made) = graph.vertices[maker].made() {
            groups.entry((kind, made)).or_default().push(Target { vertex, handle: None });
        }
    }
    groups.into_iter().map(|((kind, made), targets)| Root {
        holder: Holder::new(kind, Origin(made), targets.len()),
        targets,
    })
}

//! Finds the program's outer loops. A snapshot does not mark their steps.
//!
//! A step is a call of the optimizer, or else of backward, or else of a model. Loops over layers or
//! parameters repeat too, and memory rises in them, so they must never be taken for steps.

use std::cmp::Reverse;
use std::ops::RangeInclusive;

use crate::caveat::{Caveat, applying};
use crate::history::History;
use crate::stacks::{Role, StackId, Stacks};
use crate::visits::{self, Request};

pub const MIN_STEPS: usize = 3;
/// Each costs a pass over the history. The longest are kept.
const MAX_LOOPS: usize = 8;

/// One loop.
pub struct Steps {
    /// The stack whose visits divide it.
    pub marker: StackId,
    /// The moment before each visit.
    pub starts: Vec<usize>,
    /// What it calls once in each step.
    pub role: Role,
    pub caveats: Vec<Caveat>,
}

/// The visits to one stack.
struct Visits {
    role: Role,
    all: Vec<Request>,
    /// Whether only a repeating pattern of requests shows where a visit ends.
    is_estimate: bool,
}

impl Visits {
    fn first(&self) -> Request {
        self.all[0]
    }

    fn span(&self) -> RangeInclusive<usize> {
        self.first().moment..=self.all[self.all.len() - 1].moment
    }

    fn length(&self) -> usize {
        self.span().end() - self.span().start()
    }

    /// Whether it comes back all through the loop that `longest` is in.
    fn covers(&self, longest: &Visits) -> bool {
        let (own, whole) = (self.span(), longest.span());
        let shared = own.end().min(whole.end()).saturating_sub(*own.start().max(whole.start()));
        // From its first visit to its last, and one step more.
        let covered = self.length() * self.all.len() / (self.all.len() - 1);
        2 * shared >= self.length() && 10 * covered >= 9 * longest.length()
    }

    fn steps(&self, role: Role) -> Steps {
        let starts = self.all.iter().map(|visit| visit.moment).collect();
        let caveats = applying([
            (self.is_estimate, Caveat::UnmarkedSteps),
            (role == Role::Plain && self.all.len() <= self.first().blocks, Caveat::MayBeLayers),
        ]);
        Steps { marker: self.first().stack, starts, role, caveats: caveats.collect() }
    }
}

/// Longest first. There are none if the history is too short to show an outer loop.
pub fn find(history: &History, stacks: &Stacks) -> Vec<Steps> {
    let requests = visits::requests(history, stacks);
    let visits = visits::by_stack(&requests).into_iter().filter_map(|(stack, requests)| {
        let role = stacks.stacks[stack].role;
        let is_estimate = role == Role::Plain && visits::is_one_run(&requests);
        (role != Role::Other).then(|| Visits {
            role,
            all: visits::visits(&requests, role),
            is_estimate,
        })
    });
    let mut all: Vec<Visits> = visits.collect();
    all.sort_by_key(|visits| (Reverse(visits.length()), visits.first().moment));
    let repeated: Vec<&Visits> =
        all.iter().filter(|visits| visits.all.len() >= MIN_STEPS).collect();

    let backwards = || all.iter().filter(|visits| visits.role == Role::Backward);
    let mut loops = loops_around(&repeated, |visits| visits.role <= Role::Model);
    loops.retain(|steps| backwards().next().is_some() || !may_be_layers(steps, &requests, stacks));
    loops.extend(loops_of_bare_calls(&requests, &all, stacks));
    loops.extend(plain_loops(&repeated, &all));
    // What leads up to one or two backward passes is their forward pass.
    let lone = backwards().filter(|visits| visits.all.len() < MIN_STEPS);
    let last_lone = lone.map(|visits| *visits.span().end()).max();
    loops.retain(|steps| steps.role < Role::Model || last_lone < Some(steps.starts[0]));
    loops.sort_by_key(|steps| Reverse(steps.starts[steps.starts.len() - 1] - steps.starts[0]));
    loops.truncate(MAX_LOOPS);
    loops
}

/// The loops that the stacks which are `wanted` lie in. `repeated` has the longest first.
fn loops_around(repeated: &[&Visits], wanted: impl Fn(&Visits) -> bool) -> Vec<Steps> {
    let mut left: Vec<&Visits> = repeated.iter().copied().filter(|visits| wanted(visits)).collect();
    let mut loops = Vec::new();
    while let Some(&longest) = left.first().filter(|_| loops.len() < MAX_LOOPS) {
        let body: Vec<&Visits> = repeated.iter().copied().filter(|it| it.covers(longest)).collect();
        let counted = body.iter().filter(|visits| wanted(visits));
        let Some((role, count)) = counted.map(|it| (it.role, it.all.len())).min() else { break };
        // If the last step is unfinished, the top of the loop has one visit more than its end.
        let once_a_step =
            body.iter().filter(|visits| (count..=count + 1).contains(&visits.all.len()));
        loops.extend(once_a_step.min_by_key(|it| it.first().moment).map(|top| top.steps(role)));
        let start = body.iter().map(|visits| *visits.span().start()).min();
        let end = body.iter().map(|visits| *visits.span().end()).max();
        left.retain(|it| Some(*it.span().start()) < start || Some(*it.span().end()) > end);
    }
    loops
}

/// Whether a loop may call a model's layers one by one: it fetches no input, and there are tensors
/// enough for each use of a weight to have had its own.
fn may_be_layers(steps: &Steps, requests: &[Request], stacks: &Stacks) -> bool {
    let from = |moment: usize| requests.partition_point(|request| request.moment < moment);
    let inside = &requests[from(steps.starts[0])..=from(steps.starts[steps.starts.len() - 1])];
    stacks.stacks[steps.marker].role == Role::Model
        && (1..=inside[0].blocks).contains(&uses_of_weights(inside, stacks))
}

fn uses_of_weights(requests: &[Request], stacks: &Stacks) -> usize {
    let layers = visits::by_stack(requests).into_iter();
    let layers = layers.filter(|&(stack, _)| stacks.stacks[stack].uses_a_weight);
    layers.map(|(_, requests)| visits::turns(&requests).len()).sum()
}

/// Calls of a model with no event between them look like a single call. They are several if that
/// call repeats from its start to its end, and uses more weights than there are tensors.
fn loops_of_bare_calls(requests: &[Request], all: &[Visits], stacks: &Stacks) -> Vec<Steps> {
    let is_bare = |visits: &&Visits| visits.role == Role::Model && visits.all.len() == 1;
    let calls = all.iter().filter(is_bare).filter_map(|visits| {
        let from = |pass: usize| requests.partition_point(|request| request.pass < pass);
        let pass = &requests[from(visits.first().pass)..from(visits.first().pass + 1)];
        (pass[0].stack == visits.first().stack).then_some(pass)
    });
    let steps = |pass: &[Request]| {
        let turns = visits::by_stack(pass).into_values().map(|requests| visits::turns(&requests));
        let turns = turns.filter(|all| all.len() >= MIN_STEPS);
        let turns: Vec<Visits> =
            turns.map(|all| Visits { role: Role::Model, all, is_estimate: true }).collect();
        let repeats = |request: Request| turns.iter().any(|it| it.first().stack == request.stack);
        let is_loop = repeats(pass[0])
            && repeats(pass[pass.len() - 1])
            && uses_of_weights(pass, stacks) > pass[0].blocks;
        let rarest = turns.iter().min_by_key(|it| (it.all.len(), it.first().moment));
        rarest.filter(|_| is_loop).map(|visits| visits.steps(Role::Model))
    };
    calls.filter_map(steps).collect()
}

/// The loops that call no model, backward or optimizer.
fn plain_loops(repeated: &[&Visits], all: &[Visits]) -> Vec<Steps> {
    let calls = all.iter().filter(|visits| visits.role <= Role::Model);
    match calls.map(|visits| *visits.span().end()).max() {
        // Beside a model, a loop is over its parameters, unless it has too many turns for that.
        Some(last_call) => loops_around(repeated, |visits| {
            visits.first().moment > last_call && visits.all.len() > visits.first().blocks
        }),
        // Those before the longest make its data.
        None => {
            let mut loops = loops_around(repeated, |_| true);
            let main_start = loops.first().map(|steps| steps.starts[0]);
            loops.retain(|steps| Some(steps.starts[0]) >= main_start);
            loops
        }
    }
}

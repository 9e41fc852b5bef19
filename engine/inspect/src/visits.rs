//! Counts how often the program came back to each stack.
//!
//! Requests are not visits: one line can make several, and one call of a model passes the same
//! stack in each of its layers.

use rustc_hash::FxHashMap;

use crate::history::{Event, History};
use crate::stacks::{Role, StackId, Stacks};

/// The most requests that a loop of a single line is taken to make in one turn.
const MAX_PERIOD: usize = 16;

#[derive(Clone, Copy)]
pub struct Request {
    /// The moment before it.
    pub moment: usize,
    pub stack: StackId,
    /// It is the same for all requests of one call of a model, of backward or of an optimizer.
    pub pass: usize,
    /// How many blocks were allocated then.
    pub blocks: usize,
    /// How many requests came before it.
    number: usize,
    size: usize,
}

/// The requests that came from the program's own threads, in order.
pub fn requests(history: &History, stacks: &Stacks) -> Vec<Request> {
    let has_python = history.blocks.iter().any(|block| stacks.stacks[block.stack].is_from_python);
    let is_own = |stack: StackId| {
        stack != Stacks::EMPTY && stacks.stacks[stack].is_from_python == has_python
    };
    let mut blocks = history.blocks.iter().filter(|block| block.lifetime.contains(&0)).count();
    let (mut requests, mut number, mut pass, mut call) = (Vec::new(), 0, 0, None);
    // A call is over once anything happens outside it.
    let mut pass_at = |stack: StackId| {
        let now = stacks.stacks[stack].call;
        pass += usize::from(now.is_none() || now != call);
        call = now;
        pass
    };
    for (moment, &event) in history.events.iter().enumerate() {
        match event {
            Event::Allocate(id) => {
                let (stack, size) = (history.blocks[id].stack, history.blocks[id].requested);
                let request = Request { moment, stack, pass: pass_at(stack), blocks, number, size };
                requests.extend(is_own(stack).then_some(request));
                (number, blocks) = (number + 1, blocks + 1);
            }
            Event::Free(id) => {
                blocks -= 1;
                if is_own(history.blocks[id].freed_by) {
                    pass_at(history.blocks[id].freed_by);
                }
            }
            _ => {}
        }
    }
    requests
}

pub fn by_stack(requests: &[Request]) -> FxHashMap<StackId, Vec<Request>> {
    let mut all: FxHashMap<StackId, Vec<Request>> = FxHashMap::default();
    requests.iter().for_each(|&request| all.entry(request.stack).or_default().push(request));
    all
}

/// Of one stack's requests, the first of each visit.
pub fn visits(requests: &[Request], role: Role) -> Vec<Request> {
    match role {
        Role::Plain | Role::Other => turns(requests),
        _ => requests.chunk_by(|a, b| a.pass == b.pass).map(|pass| pass[0]).collect(),
    }
}

/// Of one stack's requests, the first in each turn of the innermost loop around it.
pub fn turns(requests: &[Request]) -> Vec<Request> {
    let runs: Vec<Request> =
        requests.chunk_by(|a, b| a.number + 1 == b.number).map(|run| run[0]).collect();
    if !is_one_run(requests) {
        return runs;
    }
    // Nothing else allocated in between, so only a pattern that repeats can show a loop. The first
    // turn is left out, as it has no earlier turn's tensors to free.
    let freed = |at: usize| requests[at].blocks + 1 - requests[at + 1].blocks;
    let period = |turns: usize, are_alike: &dyn Fn(&Request, &Request) -> bool| {
        (1..=MAX_PERIOD.min(requests.len() / turns)).find(|&period| {
            (2 * period..requests.len() - 1).all(|at| freed(at) == freed(at - period))
                && requests.iter().zip(&requests[period..]).all(|(a, b)| are_alike(a, b))
        })
    };
    // Where the sizes vary, it takes more turns to show one.
    let period = period(3, &|a, b| a.size == b.size).or_else(|| period(4, &|_, _| true));
    period.map_or(runs, |period| requests.iter().step_by(period).copied().collect())
}

/// Whether no other stack allocated between one stack's requests.
pub fn is_one_run(requests: &[Request]) -> bool {
    requests[requests.len() - 1].number - requests[0].number < requests.len()
}

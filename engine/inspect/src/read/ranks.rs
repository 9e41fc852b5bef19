//! Finds the snapshots in a file that holds several: one after another, in a list, or in a dict.

use anyhow::{Result, ensure};
use rustc_hash::FxHashSet;

use super::fields::text;
use super::tree::{Tree, Value};

/// Snapshots and whatever lies beside them.
const MAX_PARTS: usize = 4096;
/// As in a list of dicts that each have a rank's number and its snapshot.
const MAX_DEPTH: usize = 2;

/// One of a file's snapshots.
#[derive(Clone)]
pub struct Rank {
    /// The number that the file gives it, or else its place among the others.
    pub number: usize,
    /// How Python would reach it, such as `[1]` or `["rank1"]`.
    pub place: String,
}

type Found = Vec<(Option<Rank>, Value)>;

/// The snapshots, and the places of what else there is.
pub fn find(tree: &Tree, roots: &[Value]) -> Result<(Found, Vec<String>)> {
    let mut search = Search { tree, found: Vec::new(), left_out: Vec::new() };
    match *roots {
        [only] if search.is_snapshot(only) => {}
        [only] => search.visit(only, String::new(), None, 0)?,
        _ => search.visit_list(roots, "", 0)?,
    }
    let Search { found, left_out, .. } = search;
    if found.is_empty() {
        // Reading it as one snapshot tells what it lacks.
        return Ok((vec![(None, roots[0])], Vec::new()));
    }
    let numbers: FxHashSet<usize> = found.iter().filter_map(|&(number, ..)| number).collect();
    let has_numbers = numbers.len() == found.len();
    let ranks = found.into_iter().enumerate().map(|(order, (number, place, value))| {
        (Some(Rank { number: number.filter(|_| has_numbers).unwrap_or(order), place }), value)
    });
    Ok((ranks.collect(), left_out))
}

struct Search<'a> {
    tree: &'a Tree<'a>,
    found: Vec<(Option<usize>, String, Value)>,
    left_out: Vec<String>,
}

impl Search<'_> {
    fn visit(
        &mut self,
        value: Value,
        place: String,
        number: Option<usize>,
        depth: usize,
    ) -> Result<()> {
        let parts = self.found.len() + self.left_out.len();
        ensure!(parts < MAX_PARTS, "it is past the limit of {MAX_PARTS} snapshots and other parts");
        let own_number = self.field(value, "rank").and_then(|rank| self.number(rank));
        if self.is_snapshot(value) {
            self.found.push((own_number.or(number), place, value));
        } else if depth == MAX_DEPTH || !self.holds_a_snapshot(value, MAX_DEPTH - depth) {
            self.left_out.push(place);
        } else if let Some(items) = self.tree.list(value) {
            self.visit_list(items, &place, depth + 1)?;
        } else {
            for item in self.tree.dict(value).unwrap_or_default().chunks_exact(2) {
                let key = match self.tree.int(item[0]) {
                    Some(key) => key.to_string(),
                    None => format!("{:?}", text(self.tree, item[0])),
                };
                if key != "\"rank\"" || own_number.is_none() {
                    let number = own_number.or(self.number(item[0])).or(number);
                    self.visit(item[1], format!("{place}[{key}]"), number, depth + 1)?;
                }
            }
        }
        Ok(())
    }

    fn visit_list(&mut self, items: &[Value], place: &str, depth: usize) -> Result<()> {
        let mut items = items.iter().enumerate();
        items
            .try_for_each(|(at, &item)| self.visit(item, format!("{place}[{at}]"), Some(at), depth))
    }

    /// `torch.cuda.memory_snapshot()` gives only a list of segments.
    fn is_snapshot(&self, value: Value) -> bool {
        let first = self.tree.list(value).and_then(<[Value]>::first);
        self.field(value, "segments")
            .or(first.and_then(|&it| self.field(it, "total_size")))
            .is_some()
    }

    fn holds_a_snapshot(&self, value: Value, levels: usize) -> bool {
        let holds = |&item: &Value| {
            self.is_snapshot(item) || levels > 1 && self.holds_a_snapshot(item, levels - 1)
        };
        self.items(value).iter().any(holds)
    }

    /// Only as many as could be read, so that a large file of something else is soon refused.
    fn items(&self, value: Value) -> &[Value] {
        let items = self.tree.list(value).or(self.tree.dict(value)).unwrap_or_default();
        &items[..items.len().min(2 * MAX_PARTS)]
    }

    fn field(&self, dict: Value, name: &str) -> Option<Value> {
        let mut items = self.tree.dict(dict)?.chunks_exact(2).take(super::fields::MAX_FIELDS);
        items.find(|item| self.tree.string(item[0]) == Some(name.as_bytes())).map(|item| item[1])
    }

    /// Such as 3, for `3`, `"3"` or `"rank_3"`.
    fn number(&self, key: Value) -> Option<usize> {
        match self.tree.int(key) {
            Some(number) => number.try_into().ok(),
            None => text(self.tree, key).trim_matches(|it: char| !it.is_ascii_digit()).parse().ok(),
        }
    }
}

//! Reads a snapshot that was saved with `json.dump`.
//!
//! JSON spells out each stack at every event, so equal strings and stacks are stored once, as they
//! are in a pickle. A `serde_json::Value` would take ten times the size of the file.

use std::borrow::Cow;
use std::fmt;

use anyhow::{Context, Result};
use rustc_hash::FxHashMap;
use serde_core::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

use super::tree::{Tree, Value, check_count};

/// The tables, and each of the values that follow one another in the file.
pub fn read(bytes: &[u8]) -> Result<(Tree<'_>, Vec<Value>)> {
    let (mut builder, mut roots) = (Builder::default(), Vec::new());
    let mut parser = serde_json::Deserializer::from_slice(bytes);
    while parser.end().is_err() {
        check_count(roots.len())?;
        roots.push(builder.deserialize(&mut parser).context("its JSON is damaged or cut short")?);
    }
    Ok((builder.tree, roots))
}

#[derive(Default)]
struct Builder<'a> {
    tree: Tree<'a>,
    strings: FxHashMap<Cow<'a, str>, Value>,
    /// The lists and dicts of stacks, by whether each is a dict, and by its items.
    shared: [FxHashMap<Vec<Value>, u32>; 2],
    is_in_stack: bool,
}

impl<'a> Builder<'a> {
    fn string(&mut self, text: Cow<'a, str>) -> Value {
        *self.strings.entry(text).or_insert_with_key(|text| {
            self.tree.add_string(match text {
                Cow::Borrowed(text) => text.as_bytes().into(),
                Cow::Owned(text) => text.clone().into_bytes().into(),
            })
        })
    }

    fn container<E: Error>(&mut self, is_dict: bool, items: Vec<Value>) -> Result<u32, E> {
        let shared = &mut self.shared[usize::from(is_dict)];
        if let Some(&number) = self.is_in_stack.then(|| shared.get(&items)).flatten() {
            return Ok(number);
        }
        let number = self.tree.add_container().map_err(E::custom)?;
        self.tree.extend(number, &items).map_err(E::custom)?;
        shared.extend(self.is_in_stack.then_some((items, number)));
        Ok(number)
    }
}

impl<'a> DeserializeSeed<'a> for &mut Builder<'a> {
    type Value = Value;

    fn deserialize<D: Deserializer<'a>>(self, parser: D) -> Result<Value, D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'a> Visitor<'a> for &mut Builder<'a> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Other)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Value, E> {
        Ok(Value::Other)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(Value::Bool(value))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(self.tree.add_int(number.into()))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(self.tree.add_int(number.into()))
    }

    fn visit_borrowed_str<E>(self, text: &'a str) -> Result<Value, E> {
        Ok(self.string(text.into()))
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(self.string(text.to_owned().into()))
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut list: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = list.next_element_seed(&mut *self)? {
            check_count(items.len()).map_err(Error::custom)?;
            items.push(item);
        }
        self.container(false, items).map(Value::List)
    }

    fn visit_map<A: MapAccess<'a>>(self, mut dict: A) -> Result<Value, A::Error> {
        let (mut items, was_in_stack) = (Vec::new(), self.is_in_stack);
        while let Some(key) = dict.next_key_seed(&mut *self)? {
            check_count(items.len()).map_err(Error::custom)?;
            self.is_in_stack |= self.tree.string(key) == Some(b"frames");
            items.extend([key, dict.next_value_seed(&mut *self)?]);
            self.is_in_stack = was_in_stack;
        }
        self.container(true, items).map(Value::Dict)
    }
}

//! Plain data: numbers, strings, lists and dicts. Both a pickle and JSON are read into this.
//!
//! A snapshot refers to each stack frame thousands of times. Here an object is stored once, and a
//! reference is its number.

use std::borrow::Cow;

use anyhow::{Result, ensure};

/// A snapshot is nested eight deep.
const MAX_NESTING: usize = 32;
/// Both the lists and dicts in all, and the values that wait to be put in one.
const MAX_OBJECTS: usize = 30_000_000;

/// The numbers are places in the [`Tree`]'s tables, which keeps a value at 8 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Bool(bool),
    SmallInt(i32),
    Int(u32),
    Str(u32),
    /// A list or a tuple.
    List(u32),
    Dict(u32),
    /// `None`, a float, bytes or a huge integer. Nothing that we read is one of these.
    Other,
}

#[derive(Default)]
pub struct Tree<'a> {
    ints: Vec<i128>,
    strings: Vec<Cow<'a, [u8]>>,
    /// A dict's items are its keys and values in turn.
    containers: Vec<Vec<Value>>,
    depths: Vec<u8>,
}

impl<'a> Tree<'a> {
    /// How many lists and dicts there are. They are numbered from 0.
    pub fn container_count(&self) -> usize {
        self.containers.len()
    }

    pub fn int(&self, value: Value) -> Option<i128> {
        match value {
            Value::SmallInt(number) => Some(number.into()),
            Value::Int(index) => Some(self.ints[index as usize]),
            _ => None,
        }
    }

    /// In UTF-8, if the file is sound.
    pub fn string(&self, value: Value) -> Option<&[u8]> {
        if let Value::Str(index) = value { Some(&self.strings[index as usize]) } else { None }
    }

    pub fn list(&self, value: Value) -> Option<&[Value]> {
        if let Value::List(index) = value { Some(&self.containers[index as usize]) } else { None }
    }

    /// The keys and values in turn.
    pub fn dict(&self, value: Value) -> Option<&[Value]> {
        if let Value::Dict(index) = value { Some(&self.containers[index as usize]) } else { None }
    }

    pub fn add_int(&mut self, number: i128) -> Value {
        i32::try_from(number).map(Value::SmallInt).unwrap_or_else(|_| {
            self.ints.push(number);
            Value::Int(self.ints.len() as u32 - 1)
        })
    }

    pub fn add_string(&mut self, text: Cow<'a, [u8]>) -> Value {
        self.strings.push(text);
        Value::Str(self.strings.len() as u32 - 1)
    }

    /// The number of a new list or dict.
    pub fn add_container(&mut self) -> Result<u32> {
        check_count(self.containers.len())?;
        self.containers.push(Vec::new());
        self.depths.push(1);
        Ok(self.containers.len() as u32 - 1)
    }

    pub fn extend(&mut self, container: u32, items: &[Value]) -> Result<()> {
        let depth_of = |value: &Value| match *value {
            Value::List(index) | Value::Dict(index) => self.depths[index as usize],
            _ => 0,
        };
        let depth = 1 + items.iter().map(depth_of).max().unwrap_or(0);
        check_nesting(depth.into())?;
        self.depths[container as usize] = depth.max(self.depths[container as usize]);
        self.containers[container as usize].extend_from_slice(items);
        Ok(())
    }
}

pub fn check_count(objects: usize) -> Result<()> {
    ensure!(objects < MAX_OBJECTS, "it is past the limit of {MAX_OBJECTS} objects");
    Ok(())
}

pub fn check_nesting(depth: usize) -> Result<()> {
    ensure!(depth <= MAX_NESTING, "its nesting is past the limit of {MAX_NESTING} levels");
    Ok(())
}

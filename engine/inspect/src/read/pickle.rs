//! Reads pickles of plain data. It runs no code.
//!
//! `serde-pickle`, which writes our own snapshots, copies an object for each reference to it, so a
//! small file could take any amount of memory.

use anyhow::{Context, Result, bail, ensure};

use super::tree::{Tree, Value, check_count, check_nesting};

/// The tables, and the outermost value of each pickle. `pickle.dump` can add several to one file.
pub fn read(bytes: &[u8]) -> Result<(Tree<'_>, Vec<Value>)> {
    let (mut machine, mut roots) = (Machine { rest: bytes, ..Machine::default() }, Vec::new());
    while !machine.rest.is_empty() {
        check_count(roots.len())?;
        let root = machine.run().with_context(|| {
            format!("at byte {} of {}", bytes.len() - machine.rest.len(), bytes.len())
        })?;
        roots.push(root);
        // `trace_plot` pads its pickle with zeros.
        let padding =
            machine.rest.iter().take_while(|byte| **byte == 0 || byte.is_ascii_whitespace());
        machine = Machine {
            rest: &machine.rest[padding.count()..],
            tree: machine.tree,
            ..Machine::default()
        };
    }
    Ok((machine.tree, roots))
}

/// The stack machine that a pickle is a program for. The comments give `pickletools`' names.
#[derive(Default)]
struct Machine<'a> {
    rest: &'a [u8],
    tree: Tree<'a>,
    stack: Vec<Value>,
    marks: Vec<usize>,
    memo: Vec<Value>,
}

impl<'a> Machine<'a> {
    fn run(&mut self) -> Result<Value> {
        loop {
            match self.take(1)?[0] {
                b'.' => return self.top(),                           // STOP
                0x80 => _ = self.take(1)?,                           // PROTO
                0x95 => _ = self.take(8)?,                           // FRAME
                b'(' => self.mark()?,                                // MARK
                b'h' => self.get(1)?,                                // BINGET
                b'j' => self.get(4)?,                                // LONG_BINGET
                b'q' => self.put(1)?,                                // BINPUT
                b'r' => self.put(4)?,                                // LONG_BINPUT
                0x94 => self.memo.push(self.top()?),                 // MEMOIZE
                b'a' => self.fill(self.below_top(1)?, Value::List)?, // APPEND
                b's' => self.fill(self.below_top(2)?, Value::Dict)?, // SETITEM
                b'e' => self.fill_from_mark(Value::List)?,           // APPENDS
                b'u' => self.fill_from_mark(Value::Dict)?,           // SETITEMS
                opcode => {
                    let value = self.value(opcode)?;
                    self.push(value)?;
                }
            }
        }
    }

    /// Runs an opcode that makes a value.
    fn value(&mut self, opcode: u8) -> Result<Value> {
        Ok(match opcode {
            0x88 => Value::Bool(true),                              // NEWTRUE
            0x89 => Value::Bool(false),                             // NEWFALSE
            b'K' => Value::SmallInt(self.unsigned(1)? as i32),      // BININT1
            b'M' => Value::SmallInt(self.unsigned(2)? as i32),      // BININT2
            b'J' => Value::SmallInt(self.unsigned(4)? as i32),      // BININT
            0x8a => self.long(1)?,                                  // LONG1
            0x8b => self.long(4)?,                                  // LONG4
            0x8c => self.string(1)?,                                // SHORT_BINUNICODE
            b'X' => self.string(4)?,                                // BINUNICODE
            0x8d => self.string(8)?,                                // BINUNICODE8
            b'N' => Value::Other,                                   // NONE
            b'G' => self.take(8).map(|_| Value::Other)?,            // BINFLOAT
            b'C' => self.counted(1).map(|_| Value::Other)?,         // SHORT_BINBYTES
            b'B' => self.counted(4).map(|_| Value::Other)?,         // BINBYTES
            b']' | b')' => Value::List(self.tree.add_container()?), // EMPTY_LIST, EMPTY_TUPLE
            b'}' => Value::Dict(self.tree.add_container()?),        // EMPTY_DICT
            // TUPLE1 to TUPLE3
            0x85..=0x87 => self.tuple(self.below_top(usize::from(opcode - 0x84))?)?,
            // TUPLE
            b't' => self.pop_mark().and_then(|start| self.tuple(start))?,
            // GLOBAL, REDUCE, BUILD and the others that import, call or construct something
            b'c' | b'R' | b'b' | b'i' | b'o' | b'P' | b'Q' | 0x81..=0x84 | 0x92 | 0x93 => {
                bail!(
                    "it names a Python class or function, which no snapshot does; nothing was run"
                )
            }
            _ => {
                bail!("it is damaged, or not a snapshot: {opcode:#04x} is no opcode that one uses")
            }
        })
    }

    fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        let Some((taken, rest)) = self.rest.split_at_checked(count) else {
            bail!("the file is cut short; it may not have been written or copied to its end");
        };
        self.rest = rest;
        Ok(taken)
    }

    /// A little-endian number of `width` bytes.
    fn unsigned(&mut self, width: usize) -> Result<usize> {
        Ok(self.take(width)?.iter().rev().fold(0, |number, &byte| number << 8 | usize::from(byte)))
    }

    /// Bytes that follow their count.
    fn counted(&mut self, width: usize) -> Result<&'a [u8]> {
        let count = self.unsigned(width)?;
        self.take(count)
    }

    fn string(&mut self, width: usize) -> Result<Value> {
        let text = self.counted(width)?;
        Ok(self.tree.add_string(text.into()))
    }

    fn long(&mut self, width: usize) -> Result<Value> {
        let bytes = self.counted(width)?;
        if bytes.len() > size_of::<i128>() {
            return Ok(Value::Other);
        }
        let sign = if bytes.last().is_some_and(|&byte| byte >= 0x80) { -1 } else { 0 };
        let number = bytes.iter().rev().fold(sign, |number, &byte| number << 8 | i128::from(byte));
        Ok(self.tree.add_int(number))
    }

    fn push(&mut self, value: Value) -> Result<()> {
        check_count(self.stack.len())?;
        self.stack.push(value);
        Ok(())
    }

    fn top(&self) -> Result<Value> {
        Ok(self.stack[self.below_top(1)?])
    }

    /// Where the top `count` values start.
    fn below_top(&self, count: usize) -> Result<usize> {
        self.stack.len().checked_sub(count).context("it is damaged: a value is missing")
    }

    fn mark(&mut self) -> Result<()> {
        self.marks.push(self.stack.len());
        check_nesting(self.marks.len())
    }

    fn pop_mark(&mut self) -> Result<usize> {
        let start = self.marks.pop().filter(|&start| start <= self.stack.len());
        start.context("it is damaged: a list or a dict has no start")
    }

    fn get(&mut self, width: usize) -> Result<()> {
        let index = self.unsigned(width)?;
        let value = self.memo.get(index).context("it is damaged: a reference leads nowhere")?;
        self.push(*value)
    }

    /// Python numbers the objects in order, so a number can never ask for a huge table.
    fn put(&mut self, width: usize) -> Result<()> {
        let index = self.unsigned(width)?;
        ensure!(index == self.memo.len(), "it is damaged: its objects are numbered out of order");
        self.memo.push(self.top()?);
        Ok(())
    }

    fn tuple(&mut self, start: usize) -> Result<Value> {
        let index = self.tree.add_container()?;
        self.move_into(index, start)?;
        Ok(Value::List(index))
    }

    fn fill_from_mark(&mut self, wanted: fn(u32) -> Value) -> Result<()> {
        let start = self.pop_mark()?;
        self.fill(start, wanted)
    }

    /// Moves the values from `start` up into the list or dict that lies below them.
    fn fill(&mut self, start: usize, wanted: fn(u32) -> Value) -> Result<()> {
        let is_even = (self.stack.len() - start).is_multiple_of(2);
        match self.stack[..start].last() {
            Some(&found @ Value::List(index)) if found == wanted(index) => {
                self.move_into(index, start)
            }
            Some(&found @ Value::Dict(index)) if found == wanted(index) && is_even => {
                self.move_into(index, start)
            }
            _ => bail!("it is damaged: some items belong to no list or dict"),
        }
    }

    fn move_into(&mut self, container: u32, start: usize) -> Result<()> {
        self.tree.extend(container, &self.stack[start..])?;
        self.stack.truncate(start);
        Ok(())
    }
}

//! Checks a snapshot's fields, and gives them types.

use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};
use rustc_hash::FxHashMap;
use vramlings_engine::MIB;

use super::tree::{Tree, Value};
use crate::segments::{Pool, Segment};
use crate::snapshot::{Action, Entry, Gpu, LiveBlock, Settings, Snapshot};
use crate::stacks::{Frame, FrameId, StackId, Stacks};

/// Events, segments and blocks together.
const MAX_RECORDS: usize = 10_000_000;
/// PyTorch numbers its devices with a signed byte.
const MAX_GPUS: usize = 128;
pub const MAX_FIELDS: usize = 100;
/// 1 TiB for a block or a segment, so that no sum of them overflows.
const MAX_SIZE: u64 = 1 << 40;
/// A request that fails can have any size.
const MAX_REQUEST: u64 = 1 << 62;
/// A longer name of a file or a function is cut off.
const MAX_NAME_BYTES: usize = 1000;

/// A dict with names for keys.
#[derive(Clone, Copy)]
struct Record<'a> {
    tree: &'a Tree<'a>,
    items: &'a [Value],
}

impl<'a> Record<'a> {
    fn new(tree: &'a Tree<'a>, value: Value) -> Result<Record<'a>> {
        let items = tree.dict(value).context("a dict was expected")?;
        ensure!(items.len() <= 2 * MAX_FIELDS, "a dict is past the limit of {MAX_FIELDS} fields");
        Ok(Record { tree, items })
    }

    fn get(&self, name: &str) -> Option<Value> {
        let is_named = |item: &&[Value]| self.tree.string(item[0]) == Some(name.as_bytes());
        self.items.chunks_exact(2).find(is_named).map(|item| item[1])
    }

    fn int(&self, name: &str) -> Option<i128> {
        self.tree.int(self.get(name)?)
    }

    fn string(&self, name: &str) -> Option<&'a [u8]> {
        self.tree.string(self.get(name)?)
    }

    fn list(&self, name: &str) -> Result<&'a [Value]> {
        let list = self.get(name).and_then(|value| self.tree.list(value));
        list.with_context(|| format!("`{name}` is missing, or is not a list"))
    }

    fn number(&self, name: &str, limit: u64) -> Result<u64> {
        match self.int(name) {
            Some(number) if (0..=i128::from(limit)).contains(&number) => Ok(number as u64),
            Some(number) => bail!("`{name}` is {number}, but must be from 0 to {limit}"),
            None => bail!("`{name}` is missing, or is not an integer"),
        }
    }

    /// For a field that older versions of PyTorch do not write.
    fn optional_number(&self, name: &str, limit: u64) -> Result<Option<u64>> {
        self.get(name).map(|_| self.number(name, limit)).transpose()
    }

    fn size(&self, name: &str) -> Result<usize> {
        Ok(self.number(name, MAX_SIZE)? as usize)
    }

    /// Of something that has `size` bytes. One with the top bit set may be written as negative.
    fn address(&self, name: &str, size: usize) -> Result<u64> {
        // The size may yet be rounded up.
        let limit = u64::MAX - size.next_multiple_of(512).max(512) as u64;
        match self.int(name).and_then(|number| i64::try_from(number).ok()) {
            Some(signed) if signed as u64 <= limit => Ok(signed as u64),
            _ => self.number(name, limit),
        }
    }

    fn pool(&self, id_field: &str) -> Pool {
        let id = self.get(id_field).and_then(|id| self.tree.list(id)).unwrap_or_default();
        let part = |at: usize| id.get(at).and_then(|&part| self.tree.int(part)).unwrap_or(0) as i64;
        Pool { stream: self.int("stream").unwrap_or(0) as i64, id: (part(0), part(1)) }
    }
}

pub struct Reader<'a> {
    tree: &'a Tree<'a>,
    records_left: usize,
    /// Those of the snapshot that is being read.
    gpus: BTreeMap<usize, Gpu>,
    pub stacks: Stacks,
    // An object that the file refers to many times is read once. These two are by its number.
    known_stacks: Vec<Option<StackId>>,
    known_frames: Vec<Option<Option<FrameId>>>,
    known_names: FxHashMap<Value, Rc<str>>,
}

impl<'a> Reader<'a> {
    pub fn new(tree: &'a Tree<'a>, file_bytes: usize) -> Reader<'a> {
        Reader {
            tree,
            // A record takes at least a byte, unless the file repeats a list by reference.
            records_left: MAX_RECORDS.min(file_bytes),
            gpus: BTreeMap::new(),
            stacks: Stacks::new(),
            known_stacks: vec![None; tree.container_count()],
            known_frames: vec![None; tree.container_count()],
            known_names: FxHashMap::default(),
        }
    }

    pub fn snapshot(&mut self, root: Value) -> Result<Snapshot> {
        let settings = self.gpus_and_settings(root)?;
        Ok(Snapshot { gpus: std::mem::take(&mut self.gpus), settings })
    }

    fn gpus_and_settings(&mut self, root: Value) -> Result<Settings> {
        // `torch.cuda.memory_snapshot()` gives only the segments.
        if let Some(segments) = self.tree.list(root) {
            self.segments(segments)?;
            return self.settings(None);
        }
        let snapshot = Record::new(self.tree, root)?;
        self.segments(snapshot.list("segments")?)?;
        if snapshot.get("device_traces").is_some() {
            for (gpu, &trace) in snapshot.list("device_traces")?.iter().enumerate() {
                let entries = self.tree.list(trace).context("a GPU's history is not a list")?;
                for (index, &entry) in entries.iter().enumerate() {
                    self.entry(gpu, entry)
                        .with_context(|| format!("event {index} of GPU {gpu}"))?;
                }
            }
        }
        self.settings(snapshot.get("allocator_settings"))
    }

    fn record(&mut self, value: Value) -> Result<Record<'a>> {
        self.records_left = self.records_left.checked_sub(1).with_context(|| {
            format!("past the limit of {MAX_RECORDS} events and blocks, and of one for each byte")
        })?;
        Record::new(self.tree, value)
    }

    fn settings(&mut self, value: Option<Value>) -> Result<Settings> {
        let Some(value) = value else {
            let mut segments = self.gpus.values().flat_map(|gpu| &gpu.segments);
            let mut entries = self.gpus.values().flat_map(|gpu| &gpu.entries);
            let expandable_segments = segments.any(|segment| segment.is_expandable)
                || entries.any(|entry| entry.action == Action::Reserve { is_expandable: true });
            return Ok(Settings { expandable_segments, ..Settings::default() });
        };
        let settings = Record::new(self.tree, value).context("`allocator_settings`")?;
        let max_split_size = settings.int("max_split_size").and_then(|size| size.try_into().ok());
        Ok(Settings {
            // With no limit it is -1.
            max_split_size: max_split_size.filter(|&size: &usize| size >= 20 * MIB),
            expandable_segments: settings.get("expandable_segments") == Some(Value::Bool(true)),
            as_written: self.name(settings.get("PYTORCH_CUDA_ALLOC_CONF")).to_string(),
        })
    }

    fn segments(&mut self, segments: &[Value]) -> Result<()> {
        segments.iter().enumerate().try_for_each(|(index, &segment)| {
            self.segment(segment).with_context(|| format!("segment {index}"))
        })
    }

    fn segment(&mut self, value: Value) -> Result<()> {
        let record = self.record(value)?;
        let gpu = record.optional_number("device", MAX_GPUS as u64 - 1)?.unwrap_or(0) as usize;
        let size = record.size("total_size")?;
        let segment = Segment {
            address: record.address("address", size)?,
            size,
            pool: record.pool("segment_pool_id"),
            is_small: record.string("segment_type") == Some(b"small"),
            is_expandable: record.get("is_expandable") == Some(Value::Bool(true)),
        };
        self.gpus.entry(gpu).or_default().segments.push(segment);
        let mut address = segment.address;
        for &block in record.list("blocks")? {
            let block = self.record(block)?;
            let (size, state) = (block.size("size")?, block.string("state"));
            let state = state.context("a block has no `state`")?;
            ensure!(size as u64 <= segment.end() - address, "its blocks are larger than it is");
            if state != b"inactive" {
                let requested = block.optional_number("requested_size", MAX_SIZE)?;
                let live = LiveBlock {
                    address,
                    size,
                    requested: requested.map_or(size, |requested| requested as usize),
                    pool: segment.pool,
                    stack: self.stack(block.get("frames"))?,
                    is_awaiting_free: state != b"active_allocated",
                };
                self.gpus.entry(gpu).or_default().blocks.push(live);
            }
            address += size as u64;
        }
        Ok(())
    }

    fn entry(&mut self, gpu: usize, value: Value) -> Result<()> {
        ensure!(gpu < MAX_GPUS, "past the limit of {MAX_GPUS} GPUs");
        let record = self.record(value)?;
        let action = match record.string("action").context("`action` is missing")? {
            b"alloc" => Action::Alloc,
            b"free_requested" => Action::FreeRequested,
            b"free_completed" | b"free" => Action::FreeCompleted,
            b"segment_alloc" => Action::Reserve { is_expandable: false },
            b"segment_map" => Action::Reserve { is_expandable: true },
            b"segment_free" => Action::Release { is_expandable: false },
            b"segment_unmap" => Action::Release { is_expandable: true },
            b"oom" => {
                let device_free = record.optional_number("device_free", MAX_SIZE)?;
                Action::OutOfMemory { device_free: device_free.map(|bytes| bytes as usize) }
            }
            // Such as `snapshot` and `annotate`, which change no memory.
            _ => return Ok(()),
        };
        let (address, size) = match action {
            Action::OutOfMemory { .. } => (0, record.number("size", MAX_REQUEST)? as usize),
            _ => (record.address("addr", record.size("size")?)?, record.size("size")?),
        };
        let (pool, stack) = (record.pool("pool_id"), self.stack(record.get("frames"))?);
        let gpu = self.gpus.entry(gpu).or_default();
        gpu.has_pool_ids |= record.get("pool_id").is_some();
        gpu.entries.push(Entry { action, address, size, pool, stack });
        Ok(())
    }

    fn stack(&mut self, frames: Option<Value>) -> Result<StackId> {
        let Some(value) = frames.filter(|&value| value != Value::Other) else {
            return Ok(Stacks::EMPTY);
        };
        let Value::List(number) = value else { bail!("`frames` is not a list") };
        if let Some(stack) = self.known_stacks[number as usize] {
            return Ok(stack);
        }
        let mut frames = Vec::new();
        for &frame in self.tree.list(value).unwrap_or_default() {
            frames.extend(self.frame(frame).context("a stack frame")?);
        }
        let stack = self.stacks.add_stack(&frames);
        self.known_stacks[number as usize] = Some(stack);
        Ok(stack)
    }

    fn frame(&mut self, value: Value) -> Result<Option<FrameId>> {
        let Value::Dict(number) = value else { bail!("a dict was expected") };
        if let Some(frame) = self.known_frames[number as usize] {
            return Ok(frame);
        }
        let record = Record::new(self.tree, value)?;
        let frame = Frame {
            file: self.name(record.get("filename")),
            line: record.int("line").and_then(|line| line.try_into().ok()).unwrap_or(0),
            function: self.name(record.get("name")),
        };
        let frame = self.stacks.add_frame(frame);
        self.known_frames[number as usize] = Some(frame);
        Ok(frame)
    }

    fn name(&mut self, value: Option<Value>) -> Rc<str> {
        let value = value.unwrap_or(Value::Other);
        self.known_names.entry(value).or_insert_with(|| text(self.tree, value).into()).clone()
    }
}

/// Empty unless it is a string.
pub fn text(tree: &Tree, value: Value) -> String {
    let bytes = tree.string(value).unwrap_or_default();
    String::from_utf8_lossy(&bytes[..bytes.len().min(MAX_NAME_BYTES)]).into()
}

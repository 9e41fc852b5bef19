//! The request that failed, in words.

use std::fmt::{self, Formatter};

use vramlings_engine::Bytes;

use super::{MAX_ROWS, counted, describe};
use crate::failure::{Cause, Failure};
use crate::report::GpuReport;
use crate::segments::Pool;
use crate::stacks::Stacks;

pub fn write(f: &mut Formatter<'_>, gpu: &GpuReport, stacks: &Stacks) -> fmt::Result {
    let Some((failure, cause)) = &gpu.failure else { return Ok(()) };
    let site = describe(stacks.site(failure.stack), stacks);
    writeln!(f, "\nOut of memory: {} requested ({site})", Bytes(failure.requested))?;
    if failure.count > 1 {
        writeln!(f, "  This is the last of {} requests that failed.", failure.count)?;
    }
    let (allocated, cached) = (Bytes(failure.allocated), Bytes(failure.cached));
    write!(f, "  {allocated} was allocated, and {cached} was reserved but unallocated.")?;
    match failure.device_free {
        Some(free) => writeln!(f, "\n  The card had {} free.", Bytes(free))?,
        None => writeln!(f)?,
    }
    write_pools(f, failure, stacks)?;
    let lessons_for_a_full_card = match gpu.growth.is_empty() {
        true => "Read lesson 09, Where 1.2 GB went, and lesson 12, Trading time for memory.",
        false => "Start with the lines that grow, and read the lessons named there.",
    };
    let (finding, lessons) = match cause {
        Cause::Fragmentation => (fragmentation(failure), "Read lesson 11, Fragmentation."),
        Cause::PrivatePools => (
            pools(failure),
            "Delete the graphs that are done with, or let graphs share a pool with `pool=`.",
        ),
        Cause::FullCard if failure.requested <= failure.limit.saturating_sub(failure.allocated) => {
            ("The card is full, but for a few scraps.".into(), lessons_for_a_full_card)
        }
        Cause::FullCard => ("The card is full.".into(), lessons_for_a_full_card),
        Cause::LargerThanTheCard => (
            "The request is larger than the whole card.".into(),
            "Check that line's shapes, and read lesson 00, Counting bytes.",
        ),
        Cause::ProcessLimit => (
            "The card had room, so the process reached a limit of its own, such as \
                 `set_per_process_memory_fraction`."
                .into(),
            lessons_for_a_full_card,
        ),
    };
    writeln!(f, "  {finding}\n  {lessons}")
}

fn write_pools(f: &mut Formatter<'_>, failure: &Failure, stacks: &Stacks) -> fmt::Result {
    let (shown, rest) = failure.private_pools.split_at(failure.private_pools.len().min(MAX_ROWS));
    for private in shown {
        let (reserved, cached) = (Bytes(private.reserved), Bytes(private.cached));
        let (name, site) = (pool_name(private.pool), describe(stacks.site(private.stack), stacks));
        writeln!(f, "  {reserved} was in {name}, with {cached} unallocated ({site})")?;
    }
    if !rest.is_empty() {
        let reserved = Bytes(rest.iter().map(|private| private.reserved).sum());
        writeln!(f, "  and {reserved} in {}", counted(rest.len(), "other private pool"))?;
    }
    Ok(())
}

fn pool_name(pool: Pool) -> String {
    match pool.is_inferred() {
        true => "what seems to be a private pool".into(),
        false => format!("private pool {:?}", pool.id),
    }
}

fn pools(failure: &Failure) -> String {
    let bytes = Bytes(failure.in_other_pools);
    match failure.pool.is_private() {
        true => format!(
            "The request was for {}, and may not use the {bytes} outside it.",
            pool_name(failure.pool)
        ),
        false => format!("Private pools keep {bytes} for their CUDA graphs or `MemPool`s alone."),
    }
}

fn fragmentation(failure: &Failure) -> String {
    let largest = Bytes(failure.largest_cached_block);
    if failure.largest_cached_block < failure.requested {
        format!(
            "This is fragmentation: there is enough in all, but the largest cached block is {largest}."
        )
    } else {
        format!(
            "This is fragmentation: a cached block has {largest}, but this request may not use it."
        )
    }
}

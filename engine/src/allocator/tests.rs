use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use super::*;

/// Hands out addresses, remembers what it has given, and fails every `fail_every`-th call.
#[derive(Default)]
struct Ledger {
    backed: RefCell<BTreeMap<u64, usize>>,
    ranges: Cell<usize>,
    next_address: Cell<u64>,
    calls: Cell<usize>,
    fail_every: Cell<usize>,
}

impl Ledger {
    fn call(&self) -> DriverResult {
        self.calls.set(self.calls.get() + 1);
        match self.calls.get().checked_rem(self.fail_every.get()) {
            Some(0) => Err(DriverError::Failed("injected".into())),
            _ => Ok(()),
        }
    }

    fn addresses(&self, bytes: usize) -> u64 {
        self.next_address.replace(self.next_address.get() + bytes as u64)
    }

    fn backs(&self, address: u64) -> bool {
        let backed = self.backed.borrow();
        backed.range(..=address).next_back().is_some_and(|(&at, &size)| address < at + size as u64)
    }
}

impl Driver for Ledger {
    fn allocate_segment(&self, bytes: usize) -> DriverResult<u64> {
        let address = self.addresses(bytes);
        self.map_page(address, bytes).map(|()| address)
    }

    fn free_segment(&self, address: u64) -> DriverResult {
        self.call()?;
        self.backed.borrow_mut().remove(&address).expect("freed twice");
        Ok(())
    }

    fn reserve_range(&self, bytes: usize) -> DriverResult<u64> {
        self.ranges.set(self.ranges.get() + 1);
        Ok(self.addresses(bytes))
    }

    fn free_range(&self, _: u64, _: usize) -> DriverResult {
        self.ranges.set(self.ranges.get() - 1);
        Ok(())
    }

    fn map_page(&self, address: u64, bytes: usize) -> DriverResult {
        self.call()?;
        assert_eq!(self.backed.borrow_mut().insert(address, bytes), None, "mapped twice");
        Ok(())
    }

    fn unmap_page(&self, address: u64, _: usize) -> DriverResult {
        self.free_segment(address)
    }
}

fn assert_consistent(allocator: &Allocator, live: &[(BlockId, usize)], driver: &Ledger) {
    let mut spans: Vec<_> = live.iter().map(|&(id, _)| allocator.blocks[id]).collect();
    spans.sort_by_key(|block| block.address);
    assert!(spans.windows(2).all(|pair| pair[0].address + pair[0].size as u64 <= pair[1].address));
    assert!(
        spans
            .iter()
            .all(|b| driver.backs(b.address) && driver.backs(b.address + b.size as u64 - 1))
    );
    assert!(live.iter().all(|&(id, requested)| allocator.blocks[id].size >= requested));

    let stats = allocator.stats();
    assert_eq!(stats.live_blocks, live.len());
    assert_eq!(stats.requested, live.iter().map(|&(_, requested)| requested).sum::<usize>());
    assert_eq!(stats.allocated, spans.iter().map(|block| block.size).sum::<usize>());
    assert_eq!(stats.reserved, driver.backed.borrow().values().sum::<usize>());
    assert!(stats.reserved <= allocator.capacity());
}

#[test]
fn random_traffic_keeps_the_books_even_when_the_driver_fails() {
    for (seed, settings) in
        ["", "max_split_size_mb:32", "expandable_segments:True"].iter().cycle().take(12).enumerate()
    {
        let mut random = fastrand::Rng::with_seed(seed as u64);
        let driver = Ledger::default();
        driver.fail_every.set(if seed < 6 { 0 } else { 23 });
        let mut allocator = Allocator::new(256 * MIB, 0, Settings::parse(settings).unwrap());
        let mut live = Vec::new();
        let mut refusals = 0;
        for _ in 0..1500 {
            match random.usize(..20) {
                0 => refusals += usize::from(allocator.empty_cache(&driver).is_err()),
                1..9 if !live.is_empty() => {
                    let (id, _) = live.swap_remove(random.usize(..live.len()));
                    allocator.free(id);
                }
                _ => {
                    let most = 1 << random.usize(8..27);
                    let requested = random.usize(1..most);
                    match allocator.allocate(requested, &driver) {
                        Ok(id) => live.push((id, requested)),
                        Err(_) => refusals += 1,
                    }
                }
            }
            assert_consistent(&allocator, &live, &driver);
        }
        assert!(refusals > 0, "the card never filled up");
        driver.fail_every.set(0);
        live.drain(..).for_each(|(id, _)| allocator.free(id));
        allocator.close(&driver).unwrap();
        assert_consistent(&allocator, &live, &driver);
        assert_eq!((allocator.stats().reserved, driver.ranges.get()), (0, 0));
    }
}

#[test]
fn settings_allow_spaces_and_name_what_is_wrong() {
    let settings = Settings::parse(" max_split_size_mb: 64 , expandable_segments:True,").unwrap();
    assert_eq!(settings, Settings { max_split_size: 64 * MIB, expandable_segments: true });
    for (text, culprit) in [
        ("max_split_size_mb:19", "\"19\""),
        ("max_split_size_mb=64", "name:value"),
        ("expandable_segments:true", "\"true\""),
        ("max_split_size:64", "\"max_split_size\""),
    ] {
        let error = Settings::parse(text).unwrap_err();
        let (_, reason) = error.message().split_once(&format!("{text:?}: ")).unwrap();
        assert!(reason.contains(culprit), "{text}");
    }
}

//! All that the sampler knows, and the way of a sample from malloc into the ledger.

use std::time::SystemTime;

use rb_sys::VALUE;
use rustc_hash::FxHashMap;

use super::intern::{bytes_in, make_room, push};
use super::ledger::{filled, Amount, Frame, Labels, Ledger, BUDGET};
use super::live::{Addresses, Block, Live, Owner, Place};
use super::unwind::Callers;
use super::{export::Snapshot, hooks::random};
use super::{names::Name, vm::Standing};
use crate::pools::HeapId;

/// Frames further out are left off.
const MAX_DEPTH: usize = 512;
/// These bound what one long call into C can leave waiting.
const MAX_WAITING_SAMPLES: usize = 8192;
const MAX_WAITING_FRAMES: usize = 16384;
const MAX_NAMED: usize = 3584;

pub struct Sample {
    pub address: usize,
    pub amount: Amount,
    pub pool: (HeapId, u32),
    pub born: u32,
}

/// A sample with a Ruby frame that has no name yet.
struct Waiting {
    amount: Amount,
    place: Option<Place>,
    labels: Labels,
    native: std::ops::Range<usize>,
    ruby: std::ops::Range<usize>,
}

#[derive(Default)]
struct Queue {
    samples: Vec<Waiting>,
    native: Vec<Frame>,
    ruby: Vec<(VALUE, i32)>,
}

pub struct State {
    ledger: Ledger,
    live: Live,
    queue: Queue,
    /// Ruby's frames by address, until a collection could free or move them.
    named: FxHashMap<VALUE, u32>,
    frames: Vec<VALUE>,
    lines: Vec<i32>,
    stack: Vec<Frame>,
    started_at: SystemTime,
    delivered_at: SystemTime,
}

impl State {
    pub fn new(addresses: &'static Addresses) -> Self {
        Self {
            ledger: Ledger::default(),
            live: Live::new(addresses),
            queue: Queue::default(),
            named: FxHashMap::default(),
            frames: vec![0; MAX_DEPTH],
            lines: vec![0; MAX_DEPTH],
            stack: Vec::new(),
            started_at: SystemTime::now(),
            delivered_at: SystemTime::now(),
        }
    }

    /// True if the block is followed.
    pub fn record(
        &mut self,
        sample: Sample,
        callers: &Callers,
        standing: Standing,
    ) -> Option<bool> {
        self.keep_to_budget();
        let mut labels = Labels {
            endpoint: 0,
            library: (self.ledger.texts).add(callers.library().unwrap_or(b"ruby"))?,
            pool: Some(sample.pool),
        };
        self.stack.clear();
        for (address, library) in &callers.frames {
            let function = self.ledger.function(b"", library.path(), *address)?;
            push(&mut self.stack, Frame { function, line: 0 })?;
        }

        let remark = match standing {
            Standing::Elsewhere(remark) => remark,
            Standing::InRuby(thread) => {
                let endpoint = crate::usage::with_endpoint(|name| self.ledger.texts.add(name));
                labels.endpoint = endpoint.unwrap_or(Some(0))?;
                let depth = thread.frames(&mut self.frames, &mut self.lines);
                if self.has_room_to_wait(depth) {
                    return self.enqueue(sample, labels, depth);
                }
                "(Ruby frames omitted)"
            }
        };
        push(&mut self.stack, self.ledger.remark(remark)?)?;
        let site = self.credit(labels, sample.amount)?;
        let block = Block::new(Owner::Site(site), sample.born, sample.amount);
        Some(self.live.follow(sample.address, block, random).is_some())
    }

    fn has_room_to_wait(&self, depth: usize) -> bool {
        self.queue.samples.len() < MAX_WAITING_SAMPLES
            && self.queue.ruby.len() + self.queue.native.len() + depth < MAX_WAITING_FRAMES
    }

    fn enqueue(&mut self, sample: Sample, labels: Labels, depth: usize) -> Option<bool> {
        let queue = &mut self.queue;
        make_room(&mut queue.samples, 1)?;
        let frames = self.frames[..depth].iter().copied();
        let ruby = append(&mut queue.ruby, frames.zip(self.lines.iter().copied()))?;
        let native = append(&mut queue.native, self.stack.iter().copied())?;
        let owner = Owner::Waiting(queue.samples.len() as u32);
        let block = Block::new(owner, sample.born, sample.amount);
        let place = self.live.follow(sample.address, block, random);
        queue.samples.push(Waiting {
            amount: sample.amount,
            place,
            labels,
            native,
            ruby,
        });
        if self.unnamed().next().is_none() {
            self.settle();
        }
        Some(place.is_some())
    }

    pub fn is_waiting(&self) -> bool {
        !self.queue.samples.is_empty()
    }

    /// The Ruby objects that must stay alive and in place.
    pub fn waiting_frames(&self) -> impl Iterator<Item = VALUE> + '_ {
        self.queue.ruby.iter().map(|&(frame, _)| frame)
    }

    pub fn unnamed(&self) -> impl Iterator<Item = VALUE> + '_ {
        (self.waiting_frames()).filter(|frame| !self.named.contains_key(frame))
    }

    pub fn name(&mut self, frame: VALUE, name: &Name) -> Option<()> {
        self.named.try_reserve(1).ok()?;
        let function = self.ledger.function(name.function(), name.file(), 0)?;
        self.named.insert(frame, function);
        Some(())
    }

    pub fn forget_names(&mut self) {
        self.named.clear();
    }

    /// Moves the waiting samples into the ledger.
    pub fn settle(&mut self) {
        let mut queue = std::mem::take(&mut self.queue);
        for (index, sample) in (0..).zip(&queue.samples) {
            let site = self.settle_one(sample, &queue);
            let block = sample.place.map(|place| self.live.at(place));
            if let Some(block) = block.filter(|block| block.owner == Owner::Waiting(index)) {
                block.owner = site.map_or(Owner::Waiting(u32::MAX), Owner::Site);
            }
        }
        if queue.footprint() <= 4 * MAX_DEPTH * size_of::<(VALUE, i32)>() {
            queue.samples.clear();
            queue.native.clear();
            queue.ruby.clear();
            self.queue = queue;
        }
        if self.named.len() + MAX_DEPTH > MAX_NAMED {
            self.named = FxHashMap::default();
        }
    }

    fn settle_one(&mut self, sample: &Waiting, queue: &Queue) -> Option<u32> {
        self.stack.clear();
        make_room(&mut self.stack, sample.native.len() + sample.ruby.len() + 1)?;
        self.stack.extend(&queue.native[sample.native.clone()]);
        for &(frame, line) in &queue.ruby[sample.ruby.clone()] {
            let frame = match self.named.get(&frame) {
                Some(&function) => {
                    let has_file = self.ledger.functions[function].file != 0;
                    let line = if has_file { line.max(0) as u32 } else { 0 };
                    Frame { function, line }
                }
                None => self.ledger.remark("(unknown)")?,
            };
            self.stack.push(frame);
        }
        match sample.ruby.len() {
            0 => self.stack.push(self.ledger.remark("(no Ruby frames)")?),
            MAX_DEPTH => self.stack.push(self.ledger.remark("(callers omitted)")?),
            _ => (),
        }
        self.credit(sample.labels, sample.amount)
    }

    fn credit(&mut self, labels: Labels, amount: Amount) -> Option<u32> {
        let site = self.ledger.site(&self.stack, labels)?;
        let totals = &mut self.ledger.totals[site as usize];
        totals.allocated = totals.allocated + amount;
        Some(site)
    }

    /// Waiting samples hold numbers from the ledger, so it is left alone for them unless it is far too big.
    fn keep_to_budget(&mut self) -> Option<()> {
        if self.ledger.footprint() > BUDGET << usize::from(self.is_waiting()) {
            self.settle();
            let (ledger, numbers) = self.ledger.condensed(&self.live_by_site()?)?;
            self.ledger = ledger;
            self.forget_names();
            for (_, block) in self.live.taken() {
                if let Owner::Site(site) = &mut block.owner {
                    *site = numbers[*site as usize];
                }
            }
        }
        Some(())
    }

    fn live_blocks(&self) -> impl Iterator<Item = (u32, &Block)> {
        self.live.each().filter_map(|block| match block.owner {
            Owner::Site(site) => Some((site, block)),
            Owner::Waiting(_) => None,
        })
    }

    fn live_by_site(&self) -> Option<Vec<Amount>> {
        let mut sums = filled(self.ledger.totals.len(), Amount::default())?;
        for (site, block) in self.live_blocks() {
            sums[site as usize] = sums[site as usize] + block.amount();
        }
        Some(sums)
    }

    pub fn retained(&self, collected: u32) -> Vec<(Vec<u8>, u64)> {
        let mut sums = FxHashMap::<u32, f64>::default();
        for (site, block) in self.live_blocks().filter(|(_, it)| it.born < collected) {
            let endpoint = self.ledger.sites[site].labels.endpoint;
            *sums.entry(endpoint).or_default() += block.amount().bytes;
        }
        let named = |(name, bytes): (u32, f64)| (self.ledger.texts[name].to_vec(), bytes as u64);
        sums.into_iter().map(named).collect()
    }

    pub fn copy(&mut self, recent: bool) -> Snapshot {
        let mut copy = Snapshot {
            ledger: self.ledger.clone(),
            live: self.live_by_site().unwrap_or_default(),
            period: self.started_at..SystemTime::now(),
        };
        if recent {
            copy.period.start = std::mem::replace(&mut self.delivered_at, copy.period.end);
            for (ours, copied) in self.ledger.totals.iter_mut().zip(&mut copy.ledger.totals) {
                copied.allocated = ours.allocated - ours.delivered;
                ours.delivered = ours.allocated;
            }
        }
        copy
    }

    /// A child holds its parent's blocks, but did not allocate them.
    pub fn restart_totals(&mut self) {
        self.ledger.totals.fill(Default::default());
        for sample in &mut self.queue.samples {
            sample.amount = Amount::default();
        }
        (self.started_at, self.delivered_at) = (SystemTime::now(), SystemTime::now());
    }

    pub fn footprint(&self) -> usize {
        let named = self.named.capacity() * size_of::<(VALUE, u32)>();
        self.ledger.footprint() + self.live.footprint() + self.queue.footprint() + named
    }
}

impl Queue {
    fn footprint(&self) -> usize {
        bytes_in(&self.samples) + bytes_in(&self.native) + bytes_in(&self.ruby)
    }
}

/// Answers with the range of `list` that holds `items`. A call that allocates again and again repeats itself.
fn append<T: PartialEq + Clone>(
    list: &mut Vec<T>,
    items: impl ExactSizeIterator<Item = T> + Clone,
) -> Option<std::ops::Range<usize>> {
    let count = items.len();
    let last = &list[list.len().saturating_sub(count)..];
    if !items.clone().eq(last.iter().cloned()) {
        make_room(list, count)?;
        list.extend(items);
    }
    Some(list.len() - count..list.len())
}

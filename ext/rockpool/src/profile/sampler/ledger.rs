//! Every stack that has allocated, and how much, within a fixed budget.
//!
//! When the budget is spent, the lightest sites lose their outer frames, and as a last resort all of
//! them. No byte is ever lost.

use std::ops::{Add, Sub};

use super::intern::{bytes_in, make_room, push, Set, Texts};
use crate::pools::HeapId;

pub const BUDGET: usize = 768 << 10;
/// The parent of a stack's outermost frame.
const NO_NODE: u32 = u32::MAX;

/// An estimate of some allocations.
#[derive(Clone, Copy, Default)]
pub struct Amount {
    pub blocks: f64,
    pub bytes: f64,
}

impl Add for Amount {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let (blocks, bytes) = (self.blocks + other.blocks, self.bytes + other.bytes);
        Self { blocks, bytes }
    }
}

impl Sub for Amount {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        let (blocks, bytes) = (self.blocks - other.blocks, self.bytes - other.bytes);
        Self { blocks, bytes }
    }
}

/// Names are numbers in [`Ledger::texts`]. Native code has an address in place of a name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Function {
    pub name: u32,
    pub file: u32,
    pub address: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Frame {
    pub function: u32,
    /// 0 for native code.
    pub line: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Node {
    parent: u32,
    frame: Frame,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Labels {
    pub endpoint: u32,
    pub library: u32,
    /// A heap and its slot size, which is 0 for large blocks.
    pub pool: Option<(HeapId, u32)>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Site {
    innermost: u32,
    pub labels: Labels,
}

#[derive(Clone, Copy, Default)]
pub struct Totals {
    pub allocated: Amount,
    /// The part of it that scheduled profiles have had.
    pub delivered: Amount,
}

#[derive(Clone, Default)]
pub struct Ledger {
    pub texts: Texts,
    pub functions: Set<Function>,
    nodes: Set<Node>,
    pub sites: Set<Site>,
    /// For each site.
    pub totals: Vec<Totals>,
}

impl Ledger {
    pub fn function(&mut self, name: &[u8], file: &[u8], address: usize) -> Option<u32> {
        let (name, file) = (self.texts.add(name)?, self.texts.add(file)?);
        self.functions.add(Function {
            name,
            file,
            address,
        })
    }

    /// A frame that stands for those that we do not have.
    pub fn remark(&mut self, text: &str) -> Option<Frame> {
        let function = self.function(text.as_bytes(), b"", 0)?;
        Some(Frame { function, line: 0 })
    }

    /// `stack` has its innermost frame first.
    pub fn site(&mut self, stack: &[Frame], labels: Labels) -> Option<u32> {
        let mut inwards = stack.iter().rev();
        let innermost = inwards.try_fold(NO_NODE, |parent, &frame| {
            // A stack's new frames are added in a row, so looking at the next spares most cache misses.
            let (node, next) = (Node { parent, frame }, parent.wrapping_add(1));
            if self.nodes.all().get(next as usize) == Some(&node) {
                return Some(next);
            }
            self.nodes.add(node)
        })?;
        make_room(&mut self.totals, 1)?;
        let site = self.sites.add(Site { innermost, labels })?;
        if site as usize == self.totals.len() {
            self.totals.push(Totals::default());
        }
        Some(site)
    }

    /// Innermost first.
    pub fn stack(&self, site: Site) -> impl Iterator<Item = Frame> + '_ {
        let node = |id| (id != NO_NODE).then(|| self.nodes[id]);
        std::iter::successors(node(site.innermost), move |it| node(it.parent)).map(|it| it.frame)
    }

    pub fn footprint(&self) -> usize {
        let sets = self.functions.footprint() + self.nodes.footprint() + self.sites.footprint();
        self.texts.footprint() + sets + bytes_in(&self.totals)
    }

    /// A ledger with room to grow, and the new number of each site. `live` has each site's live bytes.
    pub fn condensed(&self, live: &[Amount]) -> Option<(Self, Vec<u32>)> {
        let all_live = live.iter().map(|it| it.bytes).sum::<f64>();
        let all_allocated = self.totals.iter().map(|it| it.allocated.bytes).sum::<f64>();
        let share = |site: u32| {
            let allocated = self.totals[site as usize].allocated.bytes;
            live[site as usize].bytes / all_live.max(1.0) + allocated / all_allocated.max(1.0)
        };
        let mut order = Vec::new();
        make_room(&mut order, live.len())?;
        order.extend(0..live.len() as u32);
        order.sort_unstable_by(|&a, &b| share(b).total_cmp(&share(a)));

        let mut copier = Copier {
            from: self,
            to: Self::default(),
            functions: filled(self.functions.all().len(), None)?,
            stack: Vec::new(),
        };
        let mut numbers = filled(live.len(), 0)?;
        for site in order {
            let (old, is_live) = (self.totals[site as usize], live[site as usize].bytes > 0.0);
            if is_live || old.allocated.bytes > 0.0 {
                numbers[site as usize] = copier.site(self.sites[site], is_live)?;
                let new = &mut copier.to.totals[numbers[site as usize] as usize];
                new.allocated = new.allocated + old.allocated;
                new.delivered = new.delivered + old.delivered;
            }
        }
        Some((copier.to, numbers))
    }
}

pub fn filled<T: Clone>(length: usize, value: T) -> Option<Vec<T>> {
    let mut list = Vec::new();
    list.try_reserve_exact(length).ok()?;
    list.resize(length, value);
    Some(list)
}

/// Copies sites, with less detail the fuller the new ledger is.
struct Copier<'a> {
    from: &'a Ledger,
    to: Ledger,
    functions: Vec<Option<u32>>,
    stack: Vec<Frame>,
}

impl Copier<'_> {
    const WHOLE_STACKS_UP_TO: usize = BUDGET * 8 / 16;
    const LINES_UP_TO: usize = BUDGET * 11 / 16;
    /// Leaks are found by the lines and endpoints of live blocks, so these go last.
    const LIVE_LINES_UP_TO: usize = BUDGET * 12 / 16;
    const ENDPOINTS_UP_TO: usize = BUDGET * 13 / 16;

    fn site(&mut self, site: Site, is_live: bool) -> Option<u32> {
        let (from, used) = (self.from, self.to.footprint());
        let mut labels = Labels::default();
        self.stack.clear();
        if used < Self::ENDPOINTS_UP_TO {
            labels.endpoint = self.to.texts.add(&from.texts[site.labels.endpoint])?;
        }
        if used >= [Self::LINES_UP_TO, Self::LIVE_LINES_UP_TO][usize::from(is_live)] {
            push(&mut self.stack, self.to.remark("(other)")?)?;
            return self.to.site(&self.stack, labels);
        }

        labels.library = self.to.texts.add(&from.texts[site.labels.library])?;
        labels.pool = site.labels.pool;
        for frame in from.stack(site) {
            let has_line = self.stack.last().is_some_and(|frame| frame.line > 0);
            if has_line && used >= Self::WHOLE_STACKS_UP_TO {
                push(&mut self.stack, self.to.remark("(callers omitted)")?)?;
                break;
            }
            let function = self.function(frame.function)?;
            push(&mut self.stack, Frame { function, ..frame })?;
        }
        self.to.site(&self.stack, labels)
    }

    fn function(&mut self, old: u32) -> Option<u32> {
        let new = &mut self.functions[old as usize];
        if new.is_none() {
            let (old, texts) = (self.from.functions[old], &self.from.texts);
            *new = (self.to).function(&texts[old.name], &texts[old.file], old.address);
        }
        *new
    }
}

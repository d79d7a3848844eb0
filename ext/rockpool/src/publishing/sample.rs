//! A process's figures at one moment. They are named, not laid out, so a new one needs no new format.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{memory, text::printable};
use crate::pools::{self, Key, Part, MALLOC_HEAP};

pub type Figures = BTreeMap<String, u64>;
/// Figures by table and row.
pub type Tables = BTreeMap<String, BTreeMap<String, Figures>>;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Sample {
    pub pid: u32,
    pub role: String,
    pub started_at: f64,
    pub sampled_at: f64,
    /// Shown for each process.
    pub gauges: Figures,
    /// Never fall; added up over all processes, living and ended.
    pub counters: Figures,
    /// Added up over living processes.
    pub tables: Tables,
}

const POOL_KEYS: [Key; 5] = [
    Key::EdenPages,
    Key::LiveSlots,
    Key::FreeSlots,
    Key::LiveBytes,
    Key::ResidentBytes,
];

impl Sample {
    pub fn add_native_figures(&mut self) {
        self.gauges
            .extend(memory::of_this_process().map(|(name, bytes)| (name.into(), bytes)));
        let heaps = pools::heaps();
        if heaps.is_empty() {
            return;
        }

        let table = self.tables.entry("pools".into()).or_default();
        let mut free = 0;
        for (heap, name) in &heaps {
            let name = printable(name.as_bytes());
            let sizes = (0..)
                .zip(pools::slot_sizes())
                .map(|(pool, size)| (Part::Pool(pool), Some(size)));
            for (part, size) in sizes.chain([(Part::Large, None)]) {
                let Some(figures) = pool_figures(*heap, part) else {
                    continue;
                };
                if part != Part::Large {
                    let bytes = |key: Key| figures.get(key.name()).copied().unwrap_or(0);
                    free += bytes(Key::ResidentBytes).saturating_sub(bytes(Key::LiveBytes));
                }
                let size = size.map_or("large".into(), u32::to_string);
                table.insert(format!("{name}_{size}"), figures);
            }
        }

        let totals = pools::totals();
        // Blocks that were never touched are live but not resident, so live is what free leaves.
        let free = totals.in_use_bytes.min(free);
        self.gauges.extend([
            ("pool_live_bytes".into(), totals.in_use_bytes - free),
            ("pool_free_bytes".into(), free),
            ("unreturned_bytes".into(), totals.unreturned_bytes),
        ]);
        self.counters
            .insert("returned_bytes".into(), totals.total_returned_bytes);
        if let Some(bytes) = pools::stat(MALLOC_HEAP, Part::Sum, Key::TotalAllocatedBytes) {
            self.counters
                .extend(pools::serves_malloc().then(|| ("malloc_bytes".into(), bytes)));
        }
    }
}

/// Nothing for a pool that holds no memory.
fn pool_figures(heap: pools::HeapId, part: Part) -> Option<Figures> {
    let stats = pools::stats(heap, part)?;
    let figures = POOL_KEYS
        .iter()
        .filter_map(|&key| Some((key.name().into(), stats.get(key)?)));
    POOL_KEYS
        .iter()
        .any(|&key| stats.get(key) > Some(0))
        .then(|| figures.collect())
}

pub fn add(sum: &mut Figures, figures: &Figures) {
    for (name, &value) in figures {
        match sum.get_mut(name) {
            Some(total) => *total = total.saturating_add(value),
            None => drop(sum.insert(name.clone(), value)),
        }
    }
}

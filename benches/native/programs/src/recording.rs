//! A trace on disk.

use crate::Result;
use memmap2::{Mmap, MmapOptions};
use std::collections::BTreeMap;
use std::fs::File;
use trace::{Call, Event, HEADER_WORDS, MAGIC};

pub struct Recording(Mmap);

/// The bytes asked for and not yet freed.
#[derive(Default)]
pub struct Live {
    /// By block number.
    pub sizes: Vec<Option<u32>>,
    pub bytes: usize,
    pub peak_bytes: usize,
    /// How many events lead up to the peak.
    pub peak_events: usize,
}

impl Recording {
    pub fn open(path: &str) -> Result<Self> {
        let file = File::open(path).map_err(|error| format!("{path}: {error}"))?;
        // SAFETY: a finished trace is never written to again.
        let recording = Self(unsafe { MmapOptions::new().populate().map(&file)? });
        match recording.file_words() {
            [MAGIC, count, events @ ..] if *count == events.len() as u64 => Ok(recording),
            _ => Err(format!("{path} is not a finished trace of this version").into()),
        }
    }

    pub fn words(&self) -> &[u64] {
        &self.file_words()[HEADER_WORDS..]
    }

    pub fn events(&self) -> impl Iterator<Item = Event> + '_ {
        self.words().iter().copied().map(Event)
    }

    /// What is live after that many events.
    pub fn live_after(&self, events: usize) -> Live {
        let mut live = Live::default();
        for (index, event) in self.events().take(events).enumerate() {
            let size = match event.call() {
                Call::Malloc | Call::Calloc | Call::Realloc | Call::Aligned => {
                    Some(event.size() as u32)
                }
                Call::Free => None,
                _ => continue,
            };
            if live.sizes.len() <= event.block() {
                live.sizes.resize(event.block() + 1, None);
            }
            live.bytes += event.size();
            live.bytes -=
                std::mem::replace(&mut live.sizes[event.block()], size).unwrap_or(0) as usize;
            if live.bytes > live.peak_bytes {
                (live.peak_bytes, live.peak_events) = (live.bytes, index + 1);
            }
        }
        live
    }

    /// How many blocks of each size are live when the most bytes are.
    pub fn counts_at_peak(&self) -> BTreeMap<usize, usize> {
        let peak = self.live_after(self.live_after(usize::MAX).peak_events);
        let mut counts = BTreeMap::new();
        for &size in peak.sizes.iter().flatten() {
            *counts.entry(size as usize).or_default() += 1;
        }
        counts
    }

    fn file_words(&self) -> &[u64] {
        // SAFETY: any eight bytes are a word, and a mapping is aligned.
        unsafe { self.0.align_to().1 }
    }
}

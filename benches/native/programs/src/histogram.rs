//! Which sizes a trace asks for, and which hold its memory at the peak.

use crate::memory::MIB;
use crate::recording::Recording;
use crate::Result;
use std::collections::BTreeMap;
use std::io::Write;
use trace::Call;

/// A size is listed on its own when it has this share of the calls or of the live bytes.
const NOTABLE_PERCENT: f64 = 0.5;

#[derive(Clone, Copy, Default)]
struct Tally {
    calls: usize,
    live_blocks: usize,
    live_bytes: usize,
}

pub fn print(recording: &Recording) -> Result<()> {
    let mut calls = BTreeMap::<usize, (Call, usize)>::new();
    let mut sizes = BTreeMap::<usize, Tally>::new();
    for event in recording.events() {
        calls
            .entry(event.call() as usize)
            .or_insert((event.call(), 0))
            .1 += 1;
        if matches!(
            event.call(),
            Call::Malloc | Call::Calloc | Call::Realloc | Call::Aligned
        ) {
            sizes.entry(event.size()).or_default().calls += 1;
        }
    }
    for (size, count) in recording.counts_at_peak() {
        let tally = sizes.entry(size).or_default();
        (tally.live_blocks, tally.live_bytes) = (count, count * size);
    }
    let peak_bytes: usize = sizes.values().map(|tally| tally.live_bytes).sum();
    let mut ranges = BTreeMap::<usize, Tally>::new();
    for (&size, tally) in &sizes {
        let range = ranges.entry(range_end(size)).or_default();
        range.calls += tally.calls;
        range.live_blocks += tally.live_blocks;
        range.live_bytes += tally.live_bytes;
    }

    let mut out = std::io::stdout().lock();
    for (call, count) in calls.values() {
        write!(out, "{call:?} {count}, ")?;
    }
    writeln!(out, "peak {:.1} MiB", peak_bytes as f64 / MIB)?;
    let all_calls: usize = sizes.values().map(|tally| tally.calls).sum();
    for (heading, tallies, least) in [
        ("up to", &ranges, 0.0),
        ("exactly", &sizes, NOTABLE_PERCENT),
    ] {
        writeln!(
            out,
            "\n{heading:>9}     calls  calls %  live blocks  live KiB  live %"
        )?;
        for (
            size,
            Tally {
                calls,
                live_blocks,
                live_bytes,
            },
        ) in tallies
        {
            let of_calls = 100.0 * *calls as f64 / all_calls as f64;
            let of_bytes = 100.0 * *live_bytes as f64 / peak_bytes as f64;
            if of_calls.max(of_bytes) >= least {
                let kibibytes = live_bytes >> 10;
                writeln!(out, "{size:9} {calls:9} {of_calls:8.2} {live_blocks:12} {kibibytes:9} {of_bytes:7.2}")?;
            }
        }
    }
    Ok(())
}

/// Steps of 8 bytes up to 128, then four to each doubling.
fn range_end(size: usize) -> usize {
    size.next_multiple_of(if size <= 128 {
        8
    } else {
        size.next_power_of_two() / 8
    })
}

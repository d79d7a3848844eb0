//! Makes a trace's calls again, each on the thread that made it. Threads take turns, as under
//! Ruby's global lock, and the handing over is not timed.

use crate::block::Block;
use crate::memory::{self, MIB};
use crate::recording::Recording;
use crate::Figures;
use std::sync::{Condvar, Mutex};
use std::time::{Duration, Instant};
use trace::{Call, Event};

struct Player<'a> {
    rest: &'a [u64],
    blocks: &'a mut [Option<Block>],
    /// Whose turn it is; nobody's at the end.
    turn: Option<usize>,
    elapsed: Duration,
}

pub fn run(recording: &Recording) -> Figures {
    memory::refuse_huge_pages();
    let (mut blocks, mut threads, mut calls) = (1, 1, 0_u64);
    for event in recording.events() {
        blocks = blocks.max(event.block() + 1);
        match event.call() {
            Call::Thread => threads = threads.max(event.size() + 1),
            Call::Alignment => {}
            _ => calls += 1,
        }
    }
    let player = Mutex::new(Player {
        rest: recording.words(),
        blocks: memory::table(blocks),
        turn: Some(0),
        elapsed: Duration::ZERO,
    });
    let wakers: Vec<_> = (0..threads).map(|_| Condvar::new()).collect();
    let before = memory::resident();
    let end = std::thread::scope(|scope| {
        for thread in 1..threads {
            let (player, wakers) = (&player, &wakers);
            scope.spawn(move || {
                take_turns(thread, player, wakers);
                // Stay, with this thread's caches, until memory has been read.
                drop(
                    wakers[thread]
                        .wait_while(player.lock().unwrap(), |player| !player.blocks.is_empty()),
                );
            });
        }
        take_turns(0, &player, &wakers);
        let end = (memory::peak_resident(), memory::resident());
        player.lock().unwrap().blocks = &mut [];
        wakers.iter().for_each(Condvar::notify_one);
        end
    });
    let live = recording.live_after(usize::MAX);
    let elapsed = player.into_inner().unwrap().elapsed;
    vec![
        ("ns", elapsed.as_nanos() as f64 / calls as f64),
        ("calls", calls as f64),
        ("threads", threads as f64),
        ("peak_mib", (end.0 - before) / MIB),
        ("final_mib", (end.1 - before) / MIB),
        ("peak_asked_mib", live.peak_bytes as f64 / MIB),
        ("final_asked_mib", live.bytes as f64 / MIB),
    ]
}

fn take_turns(thread: usize, player: &Mutex<Player>, wakers: &[Condvar]) {
    let mut player = player.lock().unwrap();
    loop {
        player = wakers[thread]
            .wait_while(player, |player| {
                player.turn.is_some_and(|turn| turn != thread)
            })
            .unwrap();
        if player.turn.is_none() {
            return;
        }
        let (start, mut events) = (Instant::now(), player.rest.iter());
        player.turn = play(&mut events, player.blocks);
        player.elapsed += start.elapsed();
        player.rest = events.as_slice();
        match player.turn {
            Some(next) => wakers[next].notify_one(),
            None => wakers.iter().for_each(Condvar::notify_one),
        }
    }
}

/// Plays up to the next change of thread, and answers with that thread.
#[inline(never)]
fn play(events: &mut std::slice::Iter<u64>, blocks: &mut [Option<Block>]) -> Option<usize> {
    let mut alignment = 0;
    for event in events.copied().map(Event) {
        let (block, size) = (&mut blocks[event.block()], event.size());
        // The place of a new block is empty: forgetting it saves a read that could miss the cache.
        let mut keep = |new| std::mem::forget(block.replace(new));
        match event.call() {
            Call::Malloc => keep(Block::new(size)),
            Call::Calloc => keep(Block::zeroed(size)),
            Call::Aligned => keep(Block::aligned(alignment, size)),
            Call::Realloc => *block = block.take().map(|old| old.resize(0, size)),
            Call::Free => *block = None,
            Call::UsableSize => _ = block.as_ref().map(Block::usable_size),
            Call::Alignment => alignment = size,
            Call::Thread => return Some(size),
        }
    }
    None
}

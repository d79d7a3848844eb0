//! glibc's calls for trimming and for statistics, in its words.

use core::ffi::c_int;

use rockpool_pools::{self as pools, Key, Part, MALLOC_HEAP};

/// Answers 1 if memory went back. Nothing is kept as padding: the pools have no top to pad.
#[no_mangle]
pub extern "C" fn malloc_trim(_padding: usize) -> c_int {
    (pools::trim() > 0).into()
}

/// All blocks lie in the pools' own mappings, so none counts as mapped singly, and there are no
/// fast bins. `arena` is live blocks (`uordblks`) plus resident free memory (`fordblks`).
#[no_mangle]
pub extern "C" fn mallinfo2() -> libc::mallinfo2 {
    let figure = |key| pools::stat(MALLOC_HEAP, Part::Sum, key).unwrap_or(0) as usize;
    let live = figure(Key::LiveBytes);
    let untouched_large = {
        let large = |key| pools::stat(MALLOC_HEAP, Part::Large, key).unwrap_or(0) as usize;
        (large(Key::LiveBytes) + pools::totals().unreturned_bytes as usize)
            .saturating_sub(large(Key::ResidentBytes))
    };
    let held = (figure(Key::ResidentBytes) + untouched_large).max(live);
    libc::mallinfo2 {
        arena: held,
        ordblks: figure(Key::FreeSlots) + figure(Key::TombSlots),
        smblks: 0,
        hblks: 0,
        hblkhd: 0,
        usmblks: 0,
        fsmblks: 0,
        uordblks: live,
        fordblks: held - live,
        keepcost: pools::totals().unreturned_bytes as usize,
    }
}

/// The older form, whose fields wrap at 2 GiB as glibc's do.
#[no_mangle]
pub extern "C" fn mallinfo() -> libc::mallinfo {
    let wide = mallinfo2();
    macro_rules! narrow {
        ($($field:ident)*) => { libc::mallinfo { $($field: wide.$field as c_int),* } };
    }
    narrow!(arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost)
}

#[no_mangle]
pub extern "C" fn malloc_stats() {
    let (info, totals) = (mallinfo2(), pools::totals());
    pools::report(format_args!("Rockpool:"));
    for (name, bytes) in [
        ("system bytes", info.arena as u64),
        ("in use bytes", info.uordblks as u64),
        ("unreturned bytes", totals.unreturned_bytes),
        ("record bytes", totals.record_bytes),
        ("mapped bytes", totals.mapped_bytes),
        ("returned bytes", totals.total_returned_bytes),
    ] {
        pools::report(format_args!("{name:<16} = {bytes:>10}"));
    }
}

//! The heap as a row of cells, for a picture.

use crate::pools::{Stretch, STRETCH_BYTES};

/// The bytes that a cell spans, and each cell's live and resident bytes, in address order.
pub fn cells(batches: &[Vec<Stretch>], max_cells: usize) -> (usize, Vec<(u64, u64)>) {
    let mut stretches: Vec<&Stretch> = batches.iter().flatten().collect();
    stretches.sort_by_key(|stretch| stretch.address);
    let per_cell = stretches.len().div_ceil(max_cells.max(1)).max(1);
    let cells = stretches.chunks(per_cell).map(|cell| {
        let sum =
            |bytes: fn(&Stretch) -> u32| cell.iter().map(|&part| u64::from(bytes(part))).sum();
        (sum(|part| part.live_bytes), sum(|part| part.resident_bytes))
    });
    (per_cell * STRETCH_BYTES, cells.collect())
}

//! What is counted for one endpoint.

use serde::{Deserialize, Serialize};

/// The inclusive upper bounds of the buckets: malloc bytes, objects, and nanoseconds of GC.
pub const BOUNDS: [[u64; BUCKETS - 1]; HISTOGRAMS] = [
    [
        16 << 10,
        64 << 10,
        256 << 10,
        1 << 20,
        4 << 20,
        16 << 20,
        64 << 20,
        256 << 20,
        1 << 30,
    ],
    [
        1_000, 3_000, 10_000, 30_000, 100_000, 300_000, 1_000_000, 3_000_000, 10_000_000,
    ],
    [
        0,
        MS,
        5 * MS,
        10 * MS,
        25 * MS,
        50 * MS,
        100 * MS,
        250 * MS,
        1_000 * MS,
    ],
];

const MS: u64 = 1_000_000;
const HISTOGRAMS: usize = 3;
const BUCKETS: usize = 10;

/// One request's figure for each histogram, where it is known.
pub type Values = [Option<u64>; HISTOGRAMS];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Request,
    Job,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Histogram {
    pub sum: u64,
    pub buckets: [u64; BUCKETS],
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub count: u64,
    pub histograms: [Histogram; HISTOGRAMS],
}

impl Row {
    pub const WORDS: usize = 1 + HISTOGRAMS * (1 + BUCKETS);

    pub fn observe(&mut self, values: Values) {
        self.count += 1;
        for ((histogram, bounds), value) in self.histograms.iter_mut().zip(&BOUNDS).zip(values) {
            let Some(value) = value else { continue };
            histogram.sum = histogram.sum.saturating_add(value);
            histogram.buckets[bounds.partition_point(|&bound| bound < value)] += 1;
        }
    }

    pub fn add(&mut self, other: &Row) {
        let others = other.words();
        self.update(|index, word| *word = word.saturating_add(others[index]));
    }

    pub fn words(mut self) -> [u64; Self::WORDS] {
        let mut words = [0; Self::WORDS];
        self.update(|index, word| words[index] = *word);
        words
    }

    pub fn from_words(word: impl Fn(usize) -> u64) -> Self {
        let mut row = Self::default();
        row.update(|index, place| *place = word(index));
        row
    }

    fn update(&mut self, mut visit: impl FnMut(usize, &mut u64)) {
        visit(0, &mut self.count);
        for (number, histogram) in self.histograms.iter_mut().enumerate() {
            let start = 1 + number * (1 + BUCKETS);
            visit(start, &mut histogram.sum);
            for (index, bucket) in histogram.buckets.iter_mut().enumerate() {
                visit(start + 1 + index, bucket);
            }
        }
    }
}

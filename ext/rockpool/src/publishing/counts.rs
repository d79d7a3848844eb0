//! A process's endpoint counts: a mapped file of 64-bit words, with one writer and any readers.
//!
//! ```text
//! file:   MAGIC | limit | end | spare row | entry | entry | ...
//! entry:  sequence | kind | name length | row | name
//! ```
//!
//! - Entries are only appended, and those below `end` are complete.
//! - While an entry's sequence is even, its row is whole. While it is odd, the spare row holds the
//!   whole new value. So a writer that is stopped or killed anywhere leaves a true reading, and
//!   no reader waits for it.
//! - The file grows by `write`, which can fail, before the mapping is touched, which cannot.

use std::collections::hash_map::{HashMap, RandomState};
use std::fs::File;
use std::hash::BuildHasher;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{fence, AtomicU64, Ordering::*};

use super::row::{Kind, Row, Values};
use super::system::Words;

/// Stands for all endpoints past the limit.
pub const OTHER: &str = "(other)";

const MAGIC: u64 = u64::from_le_bytes(*b"rockpl\0\0") + ((super::FORMAT as u64) << 48);
const LIMIT: usize = 1;
const END: usize = 2;
const SPARE_ROW: usize = 3;
const FIRST_ENTRY: usize = SPARE_ROW + Row::WORDS;

const KIND: usize = 1;
const NAME_LENGTH: usize = 2;
const ROW: usize = 3;
const NAME: usize = ROW + Row::WORDS;

pub const MAX_NAME_BYTES: usize = 200;
const GROWTH_BYTES: usize = 4096;

const fn entry_words(name_length: usize) -> usize {
    NAME + name_length.div_ceil(8)
}

pub struct Counts {
    file: File,
    words: Words,
    file_words: usize,
    /// Entries by a keyed 64-bit hash of kind and name, so that names are stored only once.
    entries: HashMap<u64, u32>,
    hasher: RandomState,
    capacity: usize,
}

impl Counts {
    /// Takes an empty file.
    pub fn create(file: File, limit: usize) -> io::Result<Self> {
        let capacity = limit + 2;
        let words = Words::writable(&file, FIRST_ENTRY + capacity * entry_words(MAX_NAME_BYTES))?;
        let (entries, hasher) = Default::default();
        let mut counts = Self {
            file,
            words,
            file_words: 0,
            entries,
            hasher,
            capacity,
        };
        counts.grow_to(FIRST_ENTRY)?;
        counts.words[0].store(MAGIC, Relaxed);
        counts.words[LIMIT].store(limit as u64, Relaxed);
        counts.words[END].store(FIRST_ENTRY as u64, Relaxed);
        counts.entry(Kind::Request, OTHER.as_bytes())?;
        counts.entry(Kind::Job, OTHER.as_bytes())?;
        Ok(counts)
    }

    pub fn record(&mut self, kind: Kind, name: &[u8], values: Values) {
        let name = &name[..name.len().min(MAX_NAME_BYTES)];
        let Ok(start) = self
            .entry(kind, name)
            .or_else(|_| self.entry(kind, OTHER.as_bytes()))
        else {
            return;
        };
        let entry = &self.words[start..];
        let mut row = load_row(&entry[ROW..]);
        row.observe(values);

        let sequence = entry[0].load(Relaxed);
        fence(Release);
        store_row(&self.words[SPARE_ROW..], row);
        entry[0].store(sequence + 1, Release);
        fence(Release);
        store_row(&entry[ROW..], row);
        entry[0].store(sequence + 2, Release);
    }

    fn entry(&mut self, kind: Kind, name: &[u8]) -> io::Result<usize> {
        let key = self.hasher.hash_one((kind, name));
        if let Some(&start) = self.entries.get(&key) {
            return Ok(start as usize);
        }
        if self.entries.len() == self.capacity {
            return Err(io::ErrorKind::StorageFull.into());
        }
        let start = self.words[END].load(Relaxed) as usize;
        let end = start + entry_words(name.len());
        self.grow_to(end)?;

        let entry = &self.words[start..end];
        entry[KIND].store(kind as u64, Relaxed);
        entry[NAME_LENGTH].store(name.len() as u64, Relaxed);
        for (word, part) in entry[NAME..].iter().zip(name.chunks(8)) {
            let mut bytes = [0; 8];
            bytes[..part.len()].copy_from_slice(part);
            word.store(u64::from_ne_bytes(bytes), Relaxed);
        }
        self.words[END].store(end as u64, Release);
        self.entries.insert(key, start as u32);
        Ok(start)
    }

    fn grow_to(&mut self, words: usize) -> io::Result<()> {
        while self.file_words < words {
            self.file
                .write_all_at(&[0; GROWTH_BYTES], self.file_words as u64 * 8)?;
            self.file_words += GROWTH_BYTES / 8;
        }
        Ok(())
    }
}

/// Visits every endpoint that has counted something, and answers with the writer's limit.
pub fn read(file: &File, mut visit: impl FnMut(Kind, &[u8], &Row)) -> io::Result<usize> {
    let words = Words::readable(file)?;
    if words.len() < FIRST_ENTRY || words[0].load(Relaxed) != MAGIC {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let end = words.len().min(words[END].load(Relaxed) as usize);
    fence(Acquire);

    let mut rest = words.get(FIRST_ENTRY..end).unwrap_or_default();
    let mut name = Vec::new();
    while let Some(length) = rest.get(NAME_LENGTH) {
        let length = MAX_NAME_BYTES.min(length.load(Relaxed) as usize);
        // An entry can reach past our mapping if the file has grown since.
        let Some((entry, others)) = rest.split_at_checked(entry_words(length)) else {
            break;
        };
        rest = others;

        let row = whole_row(entry, &words[SPARE_ROW..]);
        if row.count > 0 {
            name.clear();
            entry[NAME..]
                .iter()
                .for_each(|word| name.extend(word.load(Relaxed).to_ne_bytes()));
            let job = entry[KIND].load(Relaxed) == Kind::Job as u64;
            visit(
                if job { Kind::Job } else { Kind::Request },
                &name[..length],
                &row,
            );
        }
    }
    Ok(words[LIMIT].load(Relaxed) as usize)
}

fn whole_row(entry: &[AtomicU64], spare: &[AtomicU64]) -> Row {
    loop {
        let sequence = entry[0].load(Relaxed);
        fence(Acquire);
        let row = load_row(if sequence & 1 == 0 {
            &entry[ROW..]
        } else {
            spare
        });
        fence(Acquire);
        if entry[0].load(Relaxed) == sequence {
            return row;
        }
    }
}

fn load_row(words: &[AtomicU64]) -> Row {
    let words = &words[..Row::WORDS];
    Row::from_words(|index| words[index].load(Relaxed))
}

fn store_row(words: &[AtomicU64], row: Row) {
    words
        .iter()
        .zip(row.words())
        .for_each(|(word, value)| word.store(value, Relaxed));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn counts(name: &str) -> Counts {
        let path = std::env::temp_dir().join(format!("rockpool-{name}-{}", std::process::id()));
        let file = crate::publishing::folder::create(&path).unwrap();
        std::fs::remove_file(path).unwrap();
        Counts::create(file, 10).unwrap()
    }

    fn rows(file: &File) -> Vec<Row> {
        let mut rows = Vec::new();
        read(file, |_, _, row| rows.push(*row)).unwrap();
        rows
    }

    #[test]
    fn a_writer_that_dies_inside_a_row_leaves_the_whole_new_row() {
        let mut counts = counts("dies");
        counts.record(Kind::Job, b"a", [Some(1), Some(2), Some(3)]);
        let whole = rows(&counts.file);
        let start = counts.entry(Kind::Job, b"a").unwrap();

        counts.words[start].store(1, Relaxed);
        for unwritten in (0..Row::WORDS).rev() {
            counts.words[start + ROW + unwritten].store(0, Relaxed);
            assert_eq!(rows(&counts.file), whole);
        }
    }

    #[test]
    fn no_damaged_word_makes_a_reader_panic_or_hang() {
        let mut counts = counts("damaged");
        counts.record(Kind::Request, b"name", [Some(1), None, None]);
        for word in &counts.words[..counts.file_words] {
            for damage in [0, 1, 511, u64::MAX] {
                let sound = word.swap(damage, Relaxed);
                let mut sum = Row::default();
                let _ = read(&counts.file, |_, _, row| sum.add(row));
                word.store(sound, Relaxed);
            }
        }
        assert_eq!(rows(&counts.file)[0].count, 1);
    }
}

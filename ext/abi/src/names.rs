//! What a heap may be called, and what the names in `GC.stat_heap` and `rockpool_stat` stand for:
//! `<heap>_<slot size>`, `<heap>_large`, and `<heap>` for their sum.

use core::fmt;

use rockpool_pools::{HeapId, Part, MAX_NAME_BYTES};

/// Why a heap cannot have a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BadName {
    Malformed,
    TooLong,
    Reserved,
    LikeAPool,
}

impl fmt::Display for BadName {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Malformed => out.write_str(
                "is malformed: use ASCII letters, digits and underscores, starting with a letter",
            ),
            Self::TooLong => write!(out, "is longer than {MAX_NAME_BYTES} bytes"),
            Self::Reserved => out.write_str("is reserved: so are all, malloc and malloc_*"),
            Self::LikeAPool => out.write_str(
                "is reserved: a name that ends in _large or _<digits> is that of another heap's pool",
            ),
        }
    }
}

pub fn check(name: &[u8]) -> Result<(), BadName> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    // Any number, not only today's slot sizes: a name that works must go on working when they change.
    let is_pool = |(_, suffix): (_, &[u8])| {
        suffix == b"large" || !suffix.is_empty() && suffix.iter().all(u8::is_ascii_digit)
    };
    if name.len() > MAX_NAME_BYTES {
        Err(BadName::TooLong)
    } else if !name.first().is_some_and(u8::is_ascii_alphabetic) || !name.iter().all(is_word) {
        Err(BadName::Malformed)
    } else if name == b"all" || name == b"malloc" || name.starts_with(b"malloc_") {
        Err(BadName::Reserved)
    } else if at_last_underscore(name).is_some_and(is_pool) {
        Err(BadName::LikeAPool)
    } else {
        Ok(())
    }
}

#[inline]
fn at_last_underscore(name: &[u8]) -> Option<(&[u8], &[u8])> {
    let joint = name.iter().rposition(|&byte| byte == b'_')?;
    Some((&name[..joint], &name[joint + 1..]))
}

/// The heap's name and the part, if `name` has the form of a pool's name.
#[inline]
pub fn split<'a>(name: &'a [u8], slot_sizes: &[u32]) -> Option<(&'a [u8], Part)> {
    let (heap, suffix) = at_last_underscore(name)?;
    let part = match suffix {
        b"large" => Part::Large,
        [b'1'..=b'9', ..] => {
            let size = core::str::from_utf8(suffix).ok()?.parse().ok()?;
            Part::Pool(slot_sizes.binary_search(&size).ok()? as u32)
        }
        _ => return None,
    };
    Some((heap, part))
}

/// What `name` stands for, given a way to find an open heap by its own name.
#[inline]
pub fn find(
    name: &[u8],
    slot_sizes: &[u32],
    open_heap: impl Fn(&[u8]) -> Option<HeapId>,
) -> Option<(HeapId, Part)> {
    let pool = split(name, slot_sizes).and_then(|(heap, part)| Some((open_heap(heap)?, part)));
    pool.or_else(|| Some((open_heap(name)?, Part::Sum)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn says_why_a_name_will_not_do() {
        let cases: [(&[&[u8]], _); 5] = [
            (
                &[
                    b"a",
                    b"Image_cache2",
                    b"large",
                    b"allow",
                    b"mallocs",
                    b"a_",
                    &[b'a'; 63],
                ],
                Ok(()),
            ),
            (
                &[
                    b"",
                    b"1a",
                    b"_a",
                    b"a b",
                    b"a\n",
                    b"a\0",
                    b"a-b",
                    b"\xc3\xa9",
                ],
                Err(BadName::Malformed),
            ),
            (&[&[b'a'; 64]], Err(BadName::TooLong)),
            (
                &[b"all", b"malloc", b"malloc_64", b"malloc_x"],
                Err(BadName::Reserved),
            ),
            (
                &[b"a_64", b"a_1", b"a_b_007", b"a_large"],
                Err(BadName::LikeAPool),
            ),
        ];
        for (names, expected) in cases {
            for name in names {
                assert_eq!(check(name), expected, "{}", name.escape_ascii());
            }
        }
    }
}

//! A heap profile from any source, checked and indexed.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use prost::Message;
use serde::Serialize;

use super::pprof::{Profile, Sample, MEASURES};
use crate::publishing::text::printable;

/// The labels that describe a sample, and not the process that it came from.
const SITE_LABELS: [&str; 3] = ["endpoint", "library", "pool"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Frame {
    pub name: usize,
    pub file: usize,
    /// 0 for native code.
    pub line: i64,
}

pub struct Reading {
    profile: Profile,
    strings: Vec<String>,
    frames: HashMap<u64, Frame>,
    /// Where a sample keeps each of [`MEASURES`].
    columns: [usize; 4],
}

#[derive(Serialize)]
pub struct Summary {
    time_nanos: i64,
    duration_nanos: i64,
    sample_bytes: i64,
    /// Those that every sample has alike.
    labels: BTreeMap<String, String>,
    /// Sites refer to these by index. The first is empty.
    strings: Vec<String>,
    /// File, line, function, [`SITE_LABELS`] and [`MEASURES`].
    sites: Vec<Vec<i64>>,
}

impl Reading {
    pub fn of(bytes: &[u8]) -> Result<Self, String> {
        let mut profile = Profile::decode(bytes).map_err(|_| "it is not in pprof's format")?;
        let strings = std::mem::take(&mut profile.strings);
        let strings: Vec<_> = strings.iter().map(|text| printable(text)).collect();

        let mut columns = [0; 4];
        for (column, (measure, _)) in columns.iter_mut().zip(MEASURES) {
            let mut names = (profile.sample_types.iter()).map(|it| strings.get(it.name as usize));
            *column = names
                .position(|name| name.is_some_and(|name| name == measure))
                .ok_or(format!("it is not a heap profile, as it has no {measure}"))?;
        }

        let damaged = "it refers to entries that it does not have";
        let reading = Self {
            frames: frames_of(&profile, strings.len()).ok_or(damaged)?,
            profile,
            strings,
            columns,
        };
        let whole = reading.strings[0].is_empty() && reading.samples().all(|it| reading.has(it));
        whole.then_some(reading).ok_or(damaged.into())
    }

    fn has(&self, sample: &Sample) -> bool {
        let strings = self.strings.len() as u64;
        sample.values.len() == self.profile.sample_types.len()
            && (sample.locations.iter()).all(|id| self.frames.contains_key(id))
            && (sample.labels.iter()).all(|label| label.key.max(label.text) < strings)
    }

    pub fn samples(&self) -> impl Iterator<Item = &Sample> {
        self.profile.samples.iter()
    }

    pub fn text(&self, index: usize) -> &str {
        &self.strings[index]
    }

    /// Innermost first.
    pub fn stack<'a>(&'a self, sample: &'a Sample) -> impl DoubleEndedIterator<Item = Frame> + 'a {
        sample.locations.iter().map(|id| self.frames[id])
    }

    /// In the order of [`MEASURES`].
    pub fn values(&self, sample: &Sample) -> [i64; 4] {
        self.columns.map(|column| sample.values[column])
    }

    pub fn label(&self, sample: &Sample, key: &str) -> usize {
        let mut labels = sample.labels.iter();
        let found = labels.find(|label| self.text(label.key as usize) == key);
        found.map_or(0, |label| label.text as usize)
    }

    /// Adds up the samples by their innermost line of Ruby, or else by their native caller.
    pub fn summary(self) -> Summary {
        let mut sums = BTreeMap::<_, [i64; 4]>::new();
        for sample in self.samples() {
            let labels = SITE_LABELS.map(|key| self.label(sample, key));
            let sum = sums.entry((self.blamed(sample), labels)).or_default();
            for (sum, value) in sum.iter_mut().zip(self.values(sample)) {
                *sum = sum.saturating_add(value);
            }
        }
        let sites = sums.into_iter().map(|((frame, labels), sums)| {
            let place = frame.map_or([0; 3], |it| [it.file as i64, it.line, it.name as i64]);
            [&place[..], &labels.map(|text| text as i64), &sums].concat()
        });
        Summary {
            time_nanos: self.profile.time_nanos,
            duration_nanos: self.profile.duration_nanos,
            sample_bytes: self.profile.period,
            labels: self.common_labels(),
            sites: sites.collect(),
            strings: self.strings,
        }
    }

    fn blamed(&self, sample: &Sample) -> Option<Frame> {
        let library = self.text(self.label(sample, "library"));
        let find = |wanted: &dyn Fn(&Frame) -> bool| self.stack(sample).find(|it| wanted(it));
        let asked = |frame: &Frame| self.text(frame.file).ends_with(library);
        find(&|frame| frame.line > 0)
            .or_else(|| find(&|frame| asked(frame) && !self.text(frame.name).contains("+0x")))
            .or_else(|| find(&asked))
            .or_else(|| find(&|_| true))
    }

    fn common_labels(&self) -> BTreeMap<String, String> {
        let each = self.samples().map(|sample| {
            let labels = sample.labels.iter();
            BTreeSet::from_iter(labels.map(|label| [label.key, label.text]))
        });
        let common = each.reduce(|all, one| &all & &one).unwrap_or_default();
        (common.into_iter())
            .map(|pair| {
                pair.map(|index| self.text(index as usize).to_owned())
                    .into()
            })
            .filter(|(key, _): &(String, String)| !SITE_LABELS.contains(&key.as_str()))
            .collect()
    }
}

fn frames_of(profile: &Profile, strings: usize) -> Option<HashMap<u64, Frame>> {
    let functions: HashMap<_, _> = profile.functions.iter().map(|it| (it.id, it)).collect();
    let frames = profile.locations.iter().map(|location| {
        let (name, file, line) = match location.lines.first() {
            Some(line) => {
                let function = functions.get(&line.function)?;
                (function.name as usize, function.file as usize, line.line)
            }
            None => (0, 0, 0),
        };
        (name.max(file) < strings).then_some((location.id, Frame { name, file, line }))
    });
    frames.collect()
}

//! The ledger as pprof.

use std::collections::HashMap;
use std::ops::Range;
use std::time::{SystemTime, UNIX_EPOCH};

use prost::Message;

use super::ledger::{self, Amount, Frame, Labels, Ledger};
use super::loaded::function_at;
use crate::pools::{self, HeapId};
use crate::profile::pprof::{self, Label, Profile, Sample, ValueType, MEASURES};
use crate::publishing::text::printable;

pub struct Snapshot {
    pub ledger: Ledger,
    /// For each site.
    pub live: Vec<Amount>,
    pub period: Range<SystemTime>,
}

/// `labels` go on every sample: keys and values in turn.
pub fn encode(snapshot: &Snapshot, labels: &[Vec<u8>], sample_bytes: usize) -> Vec<u8> {
    let ledger = &snapshot.ledger;
    let mut writer = Writer {
        ledger,
        heaps: pools::heaps().into_iter().collect(),
        strings: HashMap::from([(Vec::new(), 0)]),
        functions: HashMap::new(),
        locations: HashMap::new(),
    };
    let common: Vec<_> = (labels.chunks_exact(2))
        .filter_map(|pair| writer.label(&pair[0], &pair[1]))
        .collect();

    // Messages that follow one another are one message, so no more than one sample is ever unpacked.
    let mut bytes = Vec::new();
    let sites = ledger.sites.all().iter().zip(&ledger.totals);
    for ((&site, totals), live) in sites.zip(&snapshot.live) {
        let values = [totals.allocated, *live].map(|it| [it.blocks, it.bytes]);
        let values = values.as_flattened().iter().map(|it| it.round() as i64);
        if values.clone().any(|value| value > 0) {
            let samples = vec![Sample {
                locations: ledger.stack(site).map(|it| writer.location(it)).collect(),
                values: values.collect(),
                labels: [writer.labels(site.labels), common.clone()].concat(),
            }];
            let part = Profile {
                samples,
                ..Profile::default()
            };
            bytes.extend(part.encode_to_vec());
        }
    }
    bytes.extend(
        writer
            .finish(&snapshot.period, sample_bytes)
            .encode_to_vec(),
    );
    bytes
}

/// Numbers what the samples refer to.
struct Writer<'a> {
    ledger: &'a Ledger,
    heaps: HashMap<HeapId, String>,
    strings: HashMap<Vec<u8>, u64>,
    functions: HashMap<u32, pprof::Function>,
    locations: HashMap<Frame, u64>,
}

impl Writer<'_> {
    /// Protocol buffers allow only UTF-8.
    fn string(&mut self, text: &[u8]) -> u64 {
        let (text, next) = (printable(text).into_bytes(), self.strings.len() as u64);
        *self.strings.entry(text).or_insert(next)
    }

    fn label(&mut self, key: &[u8], text: &[u8]) -> Option<Label> {
        (!text.is_empty()).then(|| Label {
            key: self.string(key),
            text: self.string(text),
        })
    }

    fn labels(&mut self, labels: Labels) -> Vec<Label> {
        let pool = labels.pool.and_then(|(heap, slot_size)| {
            let heap = self.heaps.get(&heap)?;
            Some(match slot_size {
                0 => format!("{heap}_large"),
                _ => format!("{heap}_{slot_size}"),
            })
        });
        let texts = &self.ledger.texts;
        let all = [
            self.label(b"endpoint", &texts[labels.endpoint]),
            self.label(b"library", &texts[labels.library]),
            self.label(b"pool", pool.unwrap_or_default().as_bytes()),
        ];
        all.into_iter().flatten().collect()
    }

    fn location(&mut self, frame: Frame) -> u64 {
        if !self.functions.contains_key(&frame.function) {
            let function = self.function(frame.function);
            self.functions.insert(frame.function, function);
        }
        let next = self.locations.len() as u64 + 1;
        *self.locations.entry(frame).or_insert(next)
    }

    fn function(&mut self, number: u32) -> pprof::Function {
        let texts = &self.ledger.texts;
        let ledger::Function {
            name,
            file,
            address,
        } = self.ledger.functions[number];
        pprof::Function {
            id: u64::from(number) + 1,
            name: match address {
                0 => self.string(&texts[name]),
                _ => self.string(&function_at(address, &texts[file])),
            },
            file: self.string(&texts[file]),
        }
    }

    fn value_type(&mut self, (name, unit): (&str, &str)) -> ValueType {
        let [name, unit] = [name, unit].map(|text| self.string(text.as_bytes()));
        ValueType { name, unit }
    }

    fn finish(mut self, period: &Range<SystemTime>, sample_bytes: usize) -> Profile {
        let nanos =
            |from, to: SystemTime| to.duration_since(from).unwrap_or_default().as_nanos() as i64;
        // These flags tell readers not to look for a program to take names from.
        let mapping = pprof::Mapping {
            id: 1,
            file: self.string(b"ruby"),
            has_functions: true,
            has_files: true,
            has_lines: true,
        };
        let mut locations: Vec<_> = (self.locations.iter())
            .map(|(frame, &id)| pprof::Location {
                id,
                mapping: mapping.id,
                lines: vec![pprof::Line {
                    function: u64::from(frame.function) + 1,
                    line: frame.line.into(),
                }],
            })
            .collect();
        locations.sort_unstable_by_key(|location| location.id);
        let mut profile = Profile {
            sample_types: MEASURES.map(|measure| self.value_type(measure)).into(),
            default_sample_type: self.string(b"inuse_space"),
            period_type: Some(self.value_type(("space", "bytes"))),
            period: sample_bytes as i64,
            time_nanos: nanos(UNIX_EPOCH, period.start),
            duration_nanos: nanos(period.start, period.end),
            mappings: vec![mapping],
            locations,
            functions: self.functions.into_values().collect(),
            strings: vec![Vec::new(); self.strings.len()],
            samples: Vec::new(),
        };
        for (text, index) in self.strings {
            profile.strings[index as usize] = text;
        }
        profile
    }
}

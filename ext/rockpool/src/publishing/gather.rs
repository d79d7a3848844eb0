//! Adds up an app's processes, so that no total ever falls.
//!
//! total = retired + every process folder that retired.json does not list as included
//!
//! An ended process is retired by replacing retired.json, and only then is its folder removed.
//! Reading takes no lock: it starts again if retired.json was replaced meanwhile.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::counts::{self, OTHER};
use super::folder::{self, Member};
use super::row::{Kind, Row};
use super::sample::{self, Figures, Sample, Tables};
use super::{system::Exclusive, text::printable};

const RETIRED: &str = "retired.json";
const LOCK: &str = "lock";
const READ_ATTEMPTS: usize = 100;
/// A holder of the lock may be stopped, so nobody waits longer than this many milliseconds.
const LOCK_PATIENCE: usize = 50;

/// Totals over some processes.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Ledger {
    generation: u64,
    included: Vec<String>,
    counters: Figures,
    /// Keeps every name once admitted, so that no counts move between a name and [`OTHER`].
    endpoints: BTreeMap<Kind, BTreeMap<String, Row>>,
}

#[derive(Deserialize)]
struct Generation {
    generation: u64,
}

#[derive(Default, Serialize)]
pub struct Gathered {
    /// By id.
    processes: BTreeMap<String, Sample>,
    counters: Figures,
    tables: Tables,
    endpoints: Vec<(Kind, String, Row)>,
}

pub fn gather(app: &Path) -> io::Result<Gathered> {
    for _ in 0..READ_ATTEMPTS {
        let retired = Ledger::load(app)?;
        let members = folder::members(app)?;
        let mut total = retired.clone();
        let samples = total.add(app, members.iter())?;
        let now: Option<Generation> = folder::load(&app.join(RETIRED))?;
        if now.map_or(0, |now| now.generation) != retired.generation {
            continue;
        }
        if total.names() > retired.names() || members.iter().any(|member| !member.alive) {
            // Where the folder cannot be written, the reading still stands.
            if let Ok(false) = retire(app, &total) {
                continue;
            }
        }
        return Ok(Gathered::new(total, samples));
    }
    Err(io::Error::other(
        "processes are ending faster than they can be read",
    ))
}

/// Adds ended processes to the retired totals, and removes their folders.
pub fn retire_ended(app: &Path) -> io::Result<()> {
    if folder::members(app)?.iter().any(|member| !member.alive) {
        retire(app, &Ledger::default())?;
    }
    Ok(())
}

/// Also admits the names in `shown`; false if somebody else has meanwhile taken their room.
fn retire(app: &Path, shown: &Ledger) -> io::Result<bool> {
    let lock = folder::create(&app.join(LOCK))?;
    let _held = (0..LOCK_PATIENCE)
        .find_map(|_| {
            Exclusive::try_lock(&lock).or_else(|| {
                std::thread::sleep(Duration::from_millis(1));
                None
            })
        })
        .ok_or(io::ErrorKind::WouldBlock)?;

    let mut retired = Ledger::load(app)?;
    if shown.names() > 0 && retired.generation != shown.generation {
        return Ok(false);
    }
    for (kind, rows) in &shown.endpoints {
        let admitted = retired.endpoints.entry(*kind).or_default();
        rows.keys()
            .for_each(|name| _ = admitted.entry(name.clone()).or_default());
    }
    let ended: Vec<Member> = folder::members(app)?
        .into_iter()
        .filter(|member| !member.alive)
        .collect();
    retired.add(app, ended.iter())?;
    retired.included = ended.into_iter().map(|member| member.id).collect();
    retired.generation += 1;
    folder::replace(&app.join(RETIRED), &retired)?;
    for id in &retired.included {
        let _ = fs::remove_dir_all(app.join(id));
    }
    Ok(true)
}

impl Ledger {
    fn load(app: &Path) -> io::Result<Self> {
        folder::load(&app.join(RETIRED)).map(Option::unwrap_or_default)
    }

    fn names(&self) -> usize {
        self.endpoints
            .values()
            .map(|rows| rows.len() - usize::from(rows.contains_key(OTHER)))
            .sum()
    }

    /// Adds the members that are not yet included, and answers with the samples of the living.
    fn add<'a>(
        &mut self,
        app: &Path,
        members: impl Iterator<Item = &'a Member>,
    ) -> io::Result<BTreeMap<String, Sample>> {
        let mut samples = BTreeMap::new();
        let mut rows: [HashMap<Vec<u8>, Row>; 2] = Default::default();
        let mut limit = 0;
        for member in members.filter(|member| !self.included.contains(&member.id)) {
            let path = app.join(&member.id);
            let read = File::open(path.join(folder::COUNTS)).and_then(|file| {
                counts::read(&file, |kind, name, row| {
                    match rows[kind as usize].get_mut(name) {
                        Some(sum) => sum.add(row),
                        None => _ = rows[kind as usize].insert(name.to_vec(), *row),
                    }
                })
            });
            limit = limit.max(folder::unless_lost(read)?.unwrap_or(0));
            if let Some(sample) = folder::load::<Sample>(&path.join(folder::SAMPLE))? {
                sample::add(&mut self.counters, &sample.counters);
                samples.extend(member.alive.then(|| (member.id.clone(), sample)));
            }
        }
        for (kind, rows) in [Kind::Request, Kind::Job].into_iter().zip(rows) {
            self.add_rows(kind, rows, limit);
        }
        Ok(samples)
    }

    /// The busiest new names are admitted first.
    fn add_rows(&mut self, kind: Kind, rows: HashMap<Vec<u8>, Row>, limit: usize) {
        let mut room = limit.saturating_sub(self.names());
        let mut rows: Vec<_> = rows.into_iter().collect();
        rows.sort_unstable_by(|a, b| (b.1.count, &a.0).cmp(&(a.1.count, &b.0)));

        let admitted = self.endpoints.entry(kind).or_default();
        for (name, row) in rows {
            let mut name = printable(&name);
            if name != OTHER && !admitted.contains_key(&name) {
                match room.checked_sub(1) {
                    Some(left) => room = left,
                    None => name = OTHER.into(),
                }
            }
            admitted.entry(name).or_default().add(&row);
        }
    }
}

impl Gathered {
    fn new(total: Ledger, mut processes: BTreeMap<String, Sample>) -> Self {
        let mut tables = Tables::new();
        for (name, rows) in processes
            .values_mut()
            .flat_map(|sample| std::mem::take(&mut sample.tables))
        {
            let table = tables.entry(name).or_default();
            for (row, figures) in rows {
                sample::add(table.entry(row).or_default(), &figures);
            }
        }
        let endpoints = total
            .endpoints
            .into_iter()
            .flat_map(|(kind, rows)| rows.into_iter().map(move |(name, row)| (kind, name, row)))
            .filter(|(_, _, row)| row.count > 0)
            .collect();
        Self {
            processes,
            counters: total.counters,
            tables,
            endpoints,
        }
    }
}

//! This process's place in its app's folder.

use std::fs::{self, DirBuilder, File};
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::time::{SystemTime, UNIX_EPOCH};

use super::counts::Counts;
use super::sample::{Figures, Sample};
use super::{folder, system};

/// A process has one at a time: opening another ends the claim of the first.
pub struct Writer {
    pub path: PathBuf,
    pub counts: Counts,
    _alive: File,
    fork_depth: u64,
    started_at: SystemTime,
    /// The counters as first seen. A child inherits its parent's, which must not count twice.
    baseline: Option<Figures>,
}

impl Writer {
    pub fn open(app: &Path, limit: usize) -> io::Result<Self> {
        let started_at = SystemTime::now();
        folder::OWN_NONCE.store(RandomState::new().hash_one(started_at), Relaxed);
        let id = folder::own_id();
        let (draft, path) = (
            app.join(format!("{}{id}", folder::UNFINISHED)),
            app.join(id),
        );

        DirBuilder::new().mode(0o700).create(&draft)?;
        let furnish = || {
            let alive = folder::create(&draft.join(folder::ALIVE))?;
            system::hold(&alive)?;
            let counts = Counts::create(folder::create(&draft.join(folder::COUNTS))?, limit)?;
            fs::rename(&draft, &path)?;
            let fork_depth = system::fork_depth();
            Ok(Self {
                path,
                counts,
                _alive: alive,
                fork_depth,
                started_at,
                baseline: None,
            })
        };
        furnish().inspect_err(|_| drop(fs::remove_dir_all(&draft)))
    }

    pub fn is_ours(&self) -> bool {
        self.fork_depth == system::fork_depth()
    }

    /// Readies a sample for publishing, and says where it goes.
    pub fn stamp(&mut self, sample: &mut Sample) -> PathBuf {
        let baseline = self.baseline.get_or_insert_with(|| sample.counters.clone());
        for (name, value) in &mut sample.counters {
            *value = value.saturating_sub(baseline.get(name).copied().unwrap_or(0));
        }
        sample.pid = std::process::id();
        sample.started_at = seconds(self.started_at);
        sample.sampled_at = seconds(SystemTime::now());
        self.path.join(folder::SAMPLE)
    }
}

fn seconds(time: SystemTime) -> f64 {
    time.duration_since(UNIX_EPOCH)
        .unwrap_or_default()
        .as_secs_f64()
}

//! An app's folder: who is in it, and how its files are made and replaced.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use serde::{de::DeserializeOwned, Serialize};

use super::system;

pub const ALIVE: &str = "alive";
pub const COUNTS: &str = "counts";
pub const SAMPLE: &str = "sample.json";

/// A process's folder has this in front of its name until it is complete and locked.
pub const UNFINISHED: &str = ".new-";
const ABANDONED_AFTER: Duration = Duration::from_secs(600);

/// The second half of this process's id.
pub static OWN_NONCE: AtomicU64 = AtomicU64::new(0);

pub struct Member {
    pub id: String,
    pub alive: bool,
}

pub fn own_id() -> String {
    format!("{}-{:016x}", std::process::id(), OWN_NONCE.load(Relaxed))
}

/// The processes that have a folder here.
pub fn members(app: &Path) -> io::Result<Vec<Member>> {
    let mut members = Vec::new();
    for entry in fs::read_dir(app)? {
        let entry = entry?;
        let id = entry.file_name().to_string_lossy().into_owned();
        if id.starts_with(|first: char| first.is_ascii_digit()) {
            // Opening and closing our own file would release our lock on it.
            let alive = id == own_id() || is_held(&entry.path().join(ALIVE))?;
            members.push(Member { id, alive });
        } else if id.starts_with(UNFINISHED) && age(&entry) > Some(ABANDONED_AFTER) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
    Ok(members)
}

fn is_held(path: &Path) -> io::Result<bool> {
    unless_lost(File::open(path))?.map_or(Ok(false), |file| system::is_held(&file))
}

fn age(entry: &fs::DirEntry) -> Option<Duration> {
    entry.metadata().ok()?.modified().ok()?.elapsed().ok()
}

/// An empty file that only its owner can read.
pub fn create(path: &Path) -> io::Result<File> {
    OpenOptions::new()
        .read(true)
        .write(true)
        .create(true)
        .truncate(true)
        .mode(0o600)
        .open(path)
}

/// Readers see the old value or the new one, whatever happens to this process or the disk.
pub fn replace(path: &Path, value: &impl Serialize) -> io::Result<()> {
    let draft = path.with_extension("new");
    let mut file = BufWriter::new(create(&draft)?);
    serde_json::to_writer(&mut file, value)?;
    file.flush()?;
    fs::rename(draft, path)
}

pub fn load<T: DeserializeOwned>(path: &Path) -> io::Result<Option<T>> {
    Ok(unless_lost(fs::read(path))?.and_then(|bytes| serde_json::from_slice(&bytes).ok()))
}

/// A missing or damaged file holds nothing. Other errors, such as a lack of descriptors, may pass:
/// to take them for an empty file would make totals fall.
pub fn unless_lost<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    use io::ErrorKind::{InvalidData, NotADirectory, NotFound};
    match result {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory | InvalidData) => Ok(None),
        other => other.map(Some),
    }
}

//! `Rockpool::Shared`: the figures that an app's processes share through files in memory.
//!
//! ```text
//! APP/retired.json     what ended processes had counted, and the endpoints admitted so far
//! APP/lock             held while retired.json is replaced
//! APP/PID-NONCE/
//!     alive            locked for as long as the process lives
//!     counts           a row for each endpoint, mapped and updated in place
//!     sample.json      gauges, counters and tables, replaced whole
//! ```
//!
//! Ruby chooses APP, and keeps further files in a process's folder.

mod counts;
mod folder;
mod gather;
mod memory;
mod row;
mod sample;
mod system;
pub mod text;
mod writer;

use std::cell::RefCell;
use std::io;
use std::path::{Path, PathBuf};

use magnus::{function, method, prelude::*, Error, RModule, RString, Ruby, Value};
use serde_magnus::{deserialize, serialize};

use crate::gvl::without_gvl;
pub use counts::MAX_NAME_BYTES;
use row::Kind;
use sample::Sample;

/// The version of every file in an app's folder. It is part of the folder's name.
const FORMAT: u32 = 1;

#[magnus::wrap(class = "Rockpool::Shared::Writer", free_immediately)]
struct Writer(RefCell<Option<writer::Writer>>);

impl Writer {
    fn open(ruby: &Ruby, app: PathBuf, limit: usize) -> Result<Self, Error> {
        let writer = blocking(ruby, &app, || {
            // Damage in other processes' files must not keep this one from publishing.
            let _ = gather::retire_ended(&app);
            writer::Writer::open(&app, limit)
        })?;
        Ok(Self(RefCell::new(Some(writer))))
    }

    /// Counts one request or job. False if the writer is closed, or belongs to the parent process.
    fn record(
        &self,
        job: bool,
        name: RString,
        bytes: Option<u64>,
        objects: Option<u64>,
        gc_milliseconds: Option<f64>,
    ) -> bool {
        let kind = if job { Kind::Job } else { Kind::Request };
        let values = [
            bytes,
            objects,
            gc_milliseconds.map(|ms| (ms * 1e6).round() as u64),
        ];
        // SAFETY: no Ruby code runs while the bytes are borrowed.
        let name = unsafe { name.as_slice() };
        self.with(|writer| writer.counts.record(kind, name, values))
            .is_some()
    }

    /// Adds the native figures to Ruby's, publishes them all, and answers with the gauges.
    fn publish(ruby: &Ruby, this: &Self, sample: Value) -> Result<Value, Error> {
        let mut sample: Sample = deserialize(ruby, sample)?;
        without_gvl(ruby, || sample.add_native_figures())?;
        let path = this
            .with(|writer| writer.stamp(&mut sample))
            .ok_or_else(|| Error::new(ruby.exception_io_error(), "closed writer"))?;
        blocking(ruby, &path, || folder::replace(&path, &sample))?;
        serialize(ruby, &sample.gauges)
    }

    fn path(&self) -> Option<PathBuf> {
        self.with(|writer| writer.path.clone())
    }

    fn close(&self) {
        self.0.take();
    }

    fn with<T>(&self, work: impl FnOnce(&mut writer::Writer) -> T) -> Option<T> {
        self.0
            .borrow_mut()
            .as_mut()
            .filter(|writer| writer.is_ours())
            .map(work)
    }
}

fn gather(ruby: &Ruby, app: PathBuf) -> Result<Value, Error> {
    serialize(ruby, &blocking(ruby, &app, || gather::gather(&app))?)
}

fn running(ruby: &Ruby, app: PathBuf) -> Result<Vec<String>, Error> {
    let members = blocking(ruby, &app, || folder::members(&app))?;
    Ok(members
        .into_iter()
        .filter(|member| member.alive)
        .map(|member| member.id)
        .collect())
}

fn printable(string: RString) -> String {
    // SAFETY: no Ruby code runs while the bytes are borrowed.
    text::printable(unsafe { string.as_slice() })
}

fn blocking<T: Send>(
    ruby: &Ruby,
    path: &Path,
    work: impl FnOnce() -> io::Result<T> + Send,
) -> Result<T, Error> {
    let failure = |error| {
        Error::new(
            ruby.exception_io_error(),
            format!("{}: {error}", path.display()),
        )
    };
    without_gvl(ruby, work)?.map_err(failure)
}

pub fn init(ruby: &Ruby, rockpool: RModule) -> Result<(), Error> {
    let shared = rockpool.define_module("Shared")?;
    shared.const_set("FORMAT", FORMAT)?;
    shared.define_singleton_method(
        "bounds",
        function!(|| row::BOUNDS.map(Vec::from).to_vec(), 0),
    )?;
    shared.define_singleton_method("gather", function!(gather, 1))?;
    shared.define_singleton_method("running", function!(running, 1))?;
    shared.define_singleton_method("printable", function!(printable, 1))?;

    let writer = shared.define_class("Writer", ruby.class_object())?;
    writer.undef_default_alloc_func();
    writer.define_singleton_method("open", function!(Writer::open, 2))?;
    writer.define_method("record", method!(Writer::record, 5))?;
    writer.define_method("publish", method!(Writer::publish, 1))?;
    writer.define_method("path", method!(Writer::path, 0))?;
    writer.define_method("close", method!(Writer::close, 0))
}

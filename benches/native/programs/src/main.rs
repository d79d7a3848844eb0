//! Workloads for whichever malloc is preloaded. Each prints its figures as one line of JSON.

mod block;
mod histogram;
mod loops;
mod memory;
mod recording;
mod replay;
mod scale;
mod stall;
mod threads;

use recording::Recording;
use std::fmt::Display;
use std::time::Duration;

type Figures = Vec<(&'static str, f64)>;
type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "usage: native replay TRACE | histogram TRACE | peak TRACE | loop KIND NUMBER MILLISECONDS | stall MIB | scale MIB";

fn run(arguments: &[&str]) -> Result<()> {
    let figures = match *arguments {
        ["replay", path] => replay::run(&Recording::open(path)?),
        ["histogram", path] => return histogram::print(&Recording::open(path)?),
        ["peak", path] => {
            print_json(Recording::open(path)?.counts_at_peak());
            return Ok(());
        }
        ["loop", kind, number, time] => {
            loops::run(kind, number.parse()?, Duration::from_millis(time.parse()?))?
        }
        ["stall", mebibytes] => stall::run(mebibytes.parse::<usize>()? << 20),
        ["scale", mebibytes] => scale::run(mebibytes.parse::<usize>()? << 20),
        _ => return Err(USAGE.into()),
    };
    print_json(figures);
    Ok(())
}

fn print_json(figures: impl IntoIterator<Item = (impl Display, impl Display)>) {
    let fields: Vec<_> = figures
        .into_iter()
        .map(|(name, value)| format!("\"{name}\":{value}"))
        .collect();
    println!("{{{}}}", fields.join(","));
}

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    if let Err(error) = run(&arguments.iter().map(String::as_str).collect::<Vec<_>>()) {
        eprintln!("{error}");
        std::process::exit(1);
    }
}

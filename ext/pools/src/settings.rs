//! The `ROCKPOOL_*` variables that the allocator reads. A bad one is named, and left at its default.
//!
//! They are read before there is a Ruby. `test/safety/settings_test.rb` keeps their spellings in step
//! with those of the gem's other settings.

use crate::field::Field;
use crate::os;
use crate::sync::{AtomicBool, AtomicU64};

const MILLISECOND: u64 = 1_000_000;
const SECOND: u64 = 1000 * MILLISECOND;

static DECAY: AtomicU64 = AtomicU64::new(SECOND);
static BACKGROUND_THREAD: AtomicBool = AtomicBool::new(true);

pub fn decay_nanoseconds() -> u64 {
    DECAY.get()
}

pub fn background_thread() -> bool {
    BACKGROUND_THREAD.get()
}

/// Applies one `NAME=value` of the environment, if it is ours.
pub fn configure(variable: &[u8]) {
    let Some(equals) = variable.iter().position(|&byte| byte == b'=') else {
        return;
    };
    let (name, value) = (&variable[..equals], variable[equals + 1..].trim_ascii());
    // Some ways to set a variable, such as Docker's env files, keep the quotes.
    let text = core::str::from_utf8(value)
        .unwrap_or("?")
        .trim_matches(['"', '\''])
        .trim();
    let outcome = match name {
        _ if text.is_empty() => Ok(()),
        b"ROCKPOOL_DECAY" => duration(text).map(|decay| DECAY.set(decay)),
        b"ROCKPOOL_BACKGROUND_THREAD" => switch(text).map(|is_on| BACKGROUND_THREAD.set(is_on)),
        _ => Ok(()),
    };
    if let Err(expected) = outcome {
        let (name, value) = (name.escape_ascii(), value.escape_ascii());
        os::report(format_args!(
            "rockpool: ignoring {name}=\"{value}\": expected {expected}"
        ));
    }
}

fn is_one_of(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| word.eq_ignore_ascii_case(text))
}

fn switch(text: &str) -> Result<bool, &'static str> {
    let is_on = is_one_of(text, &["on", "true", "yes", "1", "t", "y", "enabled"]);
    (is_on || is_one_of(text, &["off", "false", "no", "0", "f", "n", "disabled"]))
        .then_some(is_on)
        .ok_or("on or off")
}

fn duration(text: &str) -> Result<u64, &'static str> {
    const UNITS: [(&[&str], u64); 4] = [
        (
            &["ms", "msec", "msecs", "millisecond", "milliseconds"],
            MILLISECOND,
        ),
        (&["s", "sec", "secs", "second", "seconds"], SECOND),
        (&["m", "min", "mins", "minute", "minutes"], 60 * SECOND),
        (&["h", "hr", "hrs", "hour", "hours"], 3600 * SECOND),
    ];
    const EXPECTED: &str = "a number and a unit, such as 500ms or 2s";
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).ok_or(EXPECTED)?);
    let (_, scale) = UNITS
        .iter()
        .find(|(names, _)| is_one_of(unit, names))
        .ok_or(EXPECTED)?;
    let nanoseconds =
        (number.trim_end().parse::<f64>().map_err(|_| EXPECTED)? * *scale as f64) as u64;
    Some(nanoseconds)
        .filter(|time| (10 * MILLISECOND..=3600 * SECOND).contains(time))
        .ok_or("a time from 10ms to 1h")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_are_read_as_people_type_them() {
        for text in ["1500ms", "1500 MS", "1.5s", "1.5 Seconds", "0.025min"] {
            assert_eq!(duration(text), Ok(1500 * MILLISECOND), "{text}");
        }
    }

    #[test]
    fn unclear_durations_are_refused() {
        for text in ["1000", "1,5s", "s", "5 days", "-1s", "1ms", "2h", "1e3s"] {
            assert!(duration(text).is_err(), "{text}");
        }
    }

    #[test]
    fn switches_are_read_in_any_case() {
        assert_eq!(
            ["ON", "False", "0"].map(switch),
            [Ok(true), Ok(false), Ok(false)]
        );
        assert!(switch("maybe").is_err());
    }
}

//! What the kernel knows of this process's memory. A figure that it will not give is left out.

#[cfg(target_os = "linux")]
pub use linux::of_this_process;

#[cfg(not(target_os = "linux"))]
pub fn of_this_process() -> impl Iterator<Item = (&'static str, u64)> {
    #[cfg(target_os = "macos")]
    let resident = super::system::task_resident_bytes();
    #[cfg(not(target_os = "macos"))]
    let resident = None;
    resident.into_iter().map(|bytes| ("resident_bytes", bytes))
}

#[cfg(target_os = "linux")]
mod linux {
    use std::fs::{self, File};
    use std::io::{BufRead, BufReader};
    use std::ops::Range;

    use super::super::system;

    pub fn of_this_process() -> impl Iterator<Item = (&'static str, u64)> {
        // Sandboxes such as gVisor have no rollup.
        let rollup = read("/proc/self/smaps_rollup");
        let resident =
            sum(&rollup, &["Rss:"]).or_else(|| sum(&read("/proc/self/status"), &["VmRSS:"]));
        let mapped = resident.zip(sum(&rollup, &["Anonymous:"]));
        [
            ("resident_bytes", resident),
            ("proportional_bytes", sum(&rollup, &["Pss:"])),
            (
                "private_bytes",
                sum(&rollup, &["Private_Clean:", "Private_Dirty:"]),
            ),
            (
                "file_bytes",
                mapped.map(|(all, anonymous)| all.saturating_sub(anonymous)),
            ),
            ("stack_bytes", stack_bytes()),
        ]
        .into_iter()
        .filter_map(|(name, bytes)| Some((name, bytes?)))
    }

    fn read(path: &str) -> String {
        String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
    }

    /// Adds up lines such as `Rss:  1234 kB`.
    fn sum(text: &str, labels: &[&str]) -> Option<u64> {
        let kibibytes = |label: &&str| {
            let value = text.lines().find_map(|line| line.strip_prefix(label))?;
            value.split_whitespace().next()?.parse::<u64>().ok()
        };
        labels
            .iter()
            .map(kibibytes)
            .sum::<Option<u64>>()
            .map(|total| total << 10)
    }

    /// A thread's stack runs from the start of its mapping, where a guard page lies, up to its top.
    /// The mapping may go on: the kernel merges it with a neighbour above.
    fn stack_bytes() -> Option<u64> {
        let tops: Vec<usize> = fs::read_dir("/proc/self/task")
            .ok()?
            .filter_map(|task| task.ok()?.file_name().to_str()?.parse().ok())
            .filter(|&thread| thread != std::process::id() as libc::pid_t)
            .filter_map(system::stack_top)
            .collect();

        let mut total = 0;
        let mut maps = BufReader::new(File::open("/proc/self/maps").ok()?);
        let mut line = Vec::new();
        while maps.read_until(b'\n', &mut line).ok()? > 0 {
            let mapping = address_range(&line)?;
            let top = tops
                .iter()
                .copied()
                .filter(|top| mapping.contains(top))
                .max();
            if let Some(top) = top.or(line.ends_with(b" [stack]\n").then_some(mapping.end)) {
                total += system::resident_bytes(mapping.start..top).unwrap_or(0);
            }
            line.clear();
        }
        Some(total)
    }

    fn address_range(line: &[u8]) -> Option<Range<usize>> {
        let mut fields = line.split(|byte| b"- ".contains(byte));
        let mut address =
            || usize::from_str_radix(std::str::from_utf8(fields.next()?).ok()?, 16).ok();
        Some(address()?..address()?)
    }
}

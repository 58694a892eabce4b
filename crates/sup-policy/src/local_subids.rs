//! The lines of /etc/subuid and /etc/subgid.

use std::ops::RangeInclusive;

/// For uids, and for gids.
pub const FILES: [&str; 2] = ["/etc/subuid", "/etc/subgid"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LocalRange {
    /// A name or a uid.
    pub owner: String,
    pub ids: RangeInclusive<u32>,
}

impl LocalRange {
    /// All that any program takes the line for. A leading 0 makes a number octal to shadow, and not to Podman.
    pub fn in_line(line: &str) -> Vec<Self> {
        let fields = Vec::from_iter(line.splitn(4, ':').map(str::trim));
        let [owner, first, count, ..] = fields[..] else {
            return Vec::new();
        };
        let read = |number: fn(&str) -> Option<u64>| {
            let first = u32::try_from(number(first)?).ok()?;
            let more = u32::try_from(number(count)?.checked_sub(1)?).unwrap_or(u32::MAX);
            (!owner.starts_with('#')).then(|| Self {
                owner: owner.into(),
                ids: first..=first.saturating_add(more),
            })
        };
        let readings = [read(|it| it.parse().ok()), read(as_in_c)];
        let mut ranges = Vec::from_iter(readings.into_iter().flatten());
        ranges.dedup();
        ranges
    }

    pub fn in_file(text: &str) -> impl Iterator<Item = Self> {
        text.lines().flat_map(Self::in_line)
    }
}

pub fn as_in_c(number: &str) -> Option<u64> {
    match number.strip_prefix("0x").or(number.strip_prefix("0X")) {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None if number.starts_with('0') => u64::from_str_radix(number, 8).ok(),
        None => number.parse().ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_holds_whatever_any_program_reads_in_it() {
        for (line, expected) in [
            (" ann : 100 : 10 \r\n", vec![(100, 109)]),
            ("!ann:100:10:more", vec![(100, 109)]),
            ("ann:0x100:1", vec![(256, 256)]),
            ("ann:0100:1", vec![(100, 100), (64, 64)]),
            ("ann:9:99999999999", vec![(9, u32::MAX)]),
            ("#ann:100:10", vec![]),
            ("ann:100:0", vec![]),
            ("ann:100", vec![]),
        ] {
            let found = LocalRange::in_file(line).map(|it| it.ids.into_inner());
            assert_eq!(Vec::from_iter(found), expected, "{line}");
        }
    }
}

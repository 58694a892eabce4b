//! Names of hosts as Slurm writes them: `login1,gpu[001-004,7]`.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

const LONGEST: usize = 4096;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct HostList {
    text: String,
    names: Vec<Vec<Piece>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Piece {
    Text(String),
    /// Each with the width to which zeros fill its numbers.
    Numbers(Vec<(RangeInclusive<u32>, usize)>),
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum HostListFault {
    #[error("it is longer than {LONGEST} bytes. Use ranges, as in gpu[001-512]")]
    TooLong,
    #[error("it names no host. Write names or ranges, as in login1,gpu[001-004]")]
    Empty,
    #[error("{0:?} cannot be in a host's name. Write names or ranges, as in login1,gpu[001-004]")]
    Character(char),
    #[error("a [ is not closed")]
    Unclosed,
    #[error("{0:?} is neither a number nor a rising range, as in gpu[001-004,7]")]
    Range(String),
}

impl HostList {
    /// By its whole name or by the part before the first dot, ignoring case.
    pub fn has(&self, host: &str) -> bool {
        let host = host.to_ascii_lowercase();
        let short = host.split('.').next().unwrap_or_default();
        (self.names.iter()).any(|name| fits(name, &host) || fits(name, short))
    }

    /// How many `names` would give.
    pub fn count(&self) -> usize {
        let of_name = |name: &Vec<_>| name.iter().map(Piece::count).fold(1, usize::saturating_mul);
        self.names
            .iter()
            .map(of_name)
            .fold(0, usize::saturating_add)
    }

    /// As `scontrol show hostnames` gives them. A short list can stand for billions, so see `count` first.
    pub fn names(&self) -> Vec<String> {
        let of_name = |name: &Vec<Piece>| {
            name.iter().fold(vec![String::new()], |starts, piece| {
                let endings = piece.texts();
                let joined = |start| endings.iter().map(move |it| format!("{start}{it}"));
                starts.iter().flat_map(joined).collect()
            })
        };
        self.names.iter().flat_map(of_name).collect()
    }

    /// As `scontrol show hostlistsorted` writes them, and each once.
    pub fn compress<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
        let numbered = BTreeSet::from_iter(names.into_iter().map(|name| {
            let stem = name.trim_end_matches(|it: char| it.is_ascii_digit());
            match name[stem.len()..].parse::<u32>() {
                Ok(number) => (stem, Some((name.len() - stem.len(), number))),
                Err(_) => (name, None),
            }
        }));
        let numbered = Vec::from_iter(numbered);
        let alike = numbered.chunk_by(|one, next| one.0 == next.0 && one.1.is_some());
        let written = alike.map(|names| {
            let (stem, numbers) = (names[0].0, ranges(names.iter().filter_map(|it| it.1)));
            match names.len() {
                1 => format!("{stem}{numbers}"),
                _ => format!("{stem}[{numbers}]"),
            }
        });
        Vec::from_iter(written).join(",")
    }
}

/// Of numbers in order, each with its count of digits.
fn ranges(numbers: impl Iterator<Item = (usize, u32)>) -> String {
    let mut runs: Vec<(usize, u32, u32)> = Vec::new();
    for (digits, number) in numbers {
        match runs.last_mut() {
            Some((width, _, last))
                if last.checked_add(1) == Some(number)
                    && format!("{number:0width$}", width = *width).len() == digits =>
            {
                *last = number;
            }
            _ => runs.push((digits, number, number)),
        }
    }
    let written = runs
        .into_iter()
        .map(|(width, first, last)| match first == last {
            true => format!("{first:0width$}"),
            false => format!("{first:0width$}-{last:0width$}"),
        });
    Vec::from_iter(written).join(",")
}

fn fits(name: &[Piece], host: &str) -> bool {
    // Ranges that touch can share out the digits in several ways, so every way is followed at once.
    let mut rests = vec![host];
    for piece in name {
        rests = Vec::from_iter(rests.iter().flat_map(|rest| piece.rests_of(rest)));
        rests.sort_unstable();
        rests.dedup();
    }
    rests.contains(&"")
}

impl Piece {
    fn count(&self) -> usize {
        let Self::Numbers(ranges) = self else {
            return 1;
        };
        let lengths = ranges.iter().map(|it| it.0.size_hint().0);
        lengths.fold(0, usize::saturating_add)
    }

    fn texts(&self) -> Vec<String> {
        match self {
            Self::Text(text) => vec![text.clone()],
            Self::Numbers(ranges) => (ranges.iter().cloned())
                .flat_map(|(range, width)| range.map(move |it| format!("{it:0width$}")))
                .collect(),
        }
    }

    /// What is left of `text` after each start of it that this piece stands for.
    fn rests_of<'a>(&self, text: &'a str) -> Vec<&'a str> {
        let ranges = match self {
            Self::Text(own) => return Vec::from_iter(text.strip_prefix(own)),
            Self::Numbers(ranges) => ranges,
        };
        let is_listed = |digits: &str| {
            digits.parse().is_ok_and(|number: u32| {
                let mut holding = ranges.iter().filter(|it| it.0.contains(&number));
                holding.any(|&(_, width)| format!("{number:0width$}") == digits)
            })
        };
        let splits = (1..=text.len()).filter_map(|at| text.split_at_checked(at));
        Vec::from_iter(splits.filter(|it| is_listed(it.0)).map(|it| it.1))
    }
}

fn range(text: &str) -> Result<(RangeInclusive<u32>, usize), HostListFault> {
    let (low, high) = text.split_once('-').unwrap_or((text, text));
    let number = |it: &str| {
        let digits = Some(it.trim()).filter(|it| it.bytes().all(|it| it.is_ascii_digit()));
        digits?.parse().ok()
    };
    let ends = number(low).zip(number(high)).filter(|it| it.0 <= it.1);
    let (from, to) = ends.ok_or_else(|| HostListFault::Range(text.into()))?;
    Ok((from..=to, low.trim().len()))
}

impl FromStr for HostList {
    type Err = HostListFault;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.len() > LONGEST {
            return Err(HostListFault::TooLong);
        }
        let is_plain = |it: char| it.is_ascii_alphanumeric() || "._-".contains(it);
        let (mut names, mut name, mut rest) = (Vec::new(), Vec::new(), text);
        while let Some(first) = rest.chars().next() {
            let (plain, after) = rest.split_at(rest.find(|it| !is_plain(it)).unwrap_or(rest.len()));
            rest = match first {
                _ if !plain.is_empty() => {
                    name.push(Piece::Text(plain.to_ascii_lowercase()));
                    after
                }
                '[' => {
                    let (inner, after) =
                        rest[1..].split_once(']').ok_or(HostListFault::Unclosed)?;
                    name.push(Piece::Numbers(
                        inner.split(',').map(range).collect::<Result<_, _>>()?,
                    ));
                    after
                }
                ',' | ' ' | '\t' | '\r' | '\n' => {
                    names.push(std::mem::take(&mut name));
                    &rest[1..]
                }
                other => return Err(HostListFault::Character(other)),
            };
        }
        names.push(name);
        names.retain(|it| !it.is_empty());
        if names.is_empty() {
            return Err(HostListFault::Empty);
        }
        let text = Vec::from_iter(text.split_whitespace()).join(" ");
        Ok(Self { text, names })
    }
}

impl TryFrom<String> for HostList {
    type Error = HostListFault;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<HostList> for String {
    fn from(list: HostList) -> Self {
        list.text
    }
}

impl fmt::Display for HostList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_is_in_a_list_as_slurm_would_have_it() {
        for (list, inside, outside) in [
            (
                "login1",
                "login1 LOGIN1 login1.example.org",
                "login login10 xlogin1",
            ),
            (
                "gpu[001-004,7]",
                "gpu001 gpu004 gpu7",
                "gpu1 gpu005 gpu007 gpu+7",
            ),
            ("n[8-11]", "n8 n10", "n08 n12"),
            ("r[1-2]n[01-02], a\nb", "r2n01 a b", "r3n01 r1n1 ab"),
            ("n[1-12][0-1]", "n10 n121", "n1 n122"),
            ("a.example.org", "a.example.org", "a a.example.net"),
            ("n[1-4000000000]", "n3999999999", "n0"),
        ] {
            let hosts: HostList = list.parse().unwrap();
            assert!(inside.split(' ').all(|it| hosts.has(it)), "{list}");
            assert!(!outside.split(' ').any(|it| hosts.has(it)), "{list}");
            assert_eq!(hosts.to_string().parse(), Ok(hosts));
        }
    }

    #[test]
    fn a_list_is_expanded_and_compressed_as_slurm_does_it() {
        for (list, names) in [
            (
                "gpu[001-003,007],login1",
                "gpu001 gpu002 gpu003 gpu007 login1",
            ),
            ("n,n[8-11]", "n n8 n9 n10 n11"),
            ("n[09-10]", "n09 n10"),
            ("n[9,010-011]", "n9 n010 n011"),
            ("r1n[1-2],r2n[1-2]", "r1n1 r1n2 r2n1 r2n2"),
            ("a1.b,n99999999999", "a1.b n99999999999"),
        ] {
            let hosts: HostList = list.parse().unwrap();
            assert_eq!(hosts.names().join(" "), names);
            assert_eq!(hosts.count(), names.split(' ').count());
            assert_eq!(
                HostList::compress(names.rsplit(' ').chain(names.split(' '))),
                list
            );
        }
        let parsed = |list: &str| list.parse::<HostList>().unwrap();
        assert_eq!(
            parsed("r[1-2]n[1-2]").names().join(" "),
            "r1n1 r1n2 r2n1 r2n2"
        );
        assert_eq!(parsed(&"[0-4294967295]".repeat(3)).count(), usize::MAX);
    }

    #[test]
    fn a_list_that_is_mistyped_is_refused() {
        for (list, fault) in [
            (" ,", HostListFault::Empty),
            ("gpu*", HostListFault::Character('*')),
            ("gpu1]", HostListFault::Character(']')),
            ("gpü", HostListFault::Character('ü')),
            ("gpu[1-4", HostListFault::Unclosed),
            ("gpu[4-1]", HostListFault::Range("4-1".into())),
            ("gpu[]", HostListFault::Range(String::new())),
            (&"a".repeat(LONGEST + 1), HostListFault::TooLong),
        ] {
            assert_eq!(list.parse::<HostList>(), Err(fault), "{list}");
        }
    }
}

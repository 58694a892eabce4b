//! What SUP notes in Slurm's own database, so that a lost or outdated record of its claims shows.
//!
//! It is the description of a resource that no cluster has a share of. That affects no job, and
//! unlike an account it is nobody else's.

use std::collections::BTreeSet;
use std::fmt;

use super::names::Label;

/// Of the resource, which has the cluster's name.
pub const SERVER: &str = "sup-builder";
/// A description holds 64 KiB.
const MOST_LEVELS: usize = 5000;
pub const MOST_GAINS: usize = 2000;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Receipt {
    /// `Claims::serial`, as last saved.
    pub serial: u64,
    /// Checksums of the names of those whose level is SUP's. `None` if it could be anybody's.
    levels: Option<BTreeSet<u32>>,
    /// `Claims::gains`.
    pub gains: Vec<u32>,
}

fn checksum(name: &str) -> u32 {
    crc32fast::hash(name.as_bytes())
}

/// Stands for an association. With no user it stands for an account, and with no account for a level.
pub fn gain(user: &str, account: Option<&Label>) -> u32 {
    checksum(&format!("{user}/{}", account.map_or("", Label::as_str)))
}

fn join<'a>(sums: impl IntoIterator<Item = &'a u32>) -> String {
    Vec::from_iter(sums.into_iter().map(|it| format!("{it:x}"))).join(".")
}

impl Receipt {
    pub fn new<'a>(serial: u64, gains: &[u32], raised: impl Iterator<Item = &'a str>) -> Self {
        let levels = BTreeSet::from_iter(raised.map(checksum));
        let levels = Some(levels).filter(|it| it.len() <= MOST_LEVELS);
        let gains = gains.into();
        Self {
            serial,
            levels,
            gains,
        }
    }

    /// One that was edited still shows that SUP has been here.
    pub fn parse(description: &str) -> Self {
        let field = |name| description.split('/').find_map(|it| it.strip_prefix(name));
        let sums = |name| -> Option<Vec<u32>> {
            let sums = field(name)?.split_terminator('.');
            sums.map(|it| u32::from_str_radix(it, 16).ok()).collect()
        };
        let serial = field("serial:").and_then(|it| it.parse().ok());
        Self {
            serial: serial.unwrap_or_default(),
            levels: sums("levels:").map(BTreeSet::from_iter),
            gains: sums("gains:").unwrap_or_default(),
        }
    }

    pub fn may_have_raised(&self, name: &str) -> bool {
        (self.levels.as_ref()).is_none_or(|it| it.contains(&checksum(name)))
    }
}

impl fmt::Display for Receipt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "serial:{}", self.serial)?;
        if let Some(levels) = &self.levels {
            write!(f, "/levels:{}", join(levels))?;
        }
        match self.gains.is_empty() {
            true => Ok(()),
            false => write!(f, "/gains:{}", join(&self.gains)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_reads_back_as_written() {
        for names in [&[][..], &["zoë"], &["Ann", "bo"]] {
            let receipt = Receipt::new(7, &[9, 0, 9], names.iter().copied());
            assert_eq!(Receipt::parse(&receipt.to_string()), receipt);
            assert!(names.iter().all(|it| receipt.may_have_raised(it)));
            assert!(!receipt.may_have_raised("zo"));
        }
    }

    #[test]
    fn one_that_cannot_say_whose_level_is_sups_rules_nobody_out() {
        let names = Vec::from_iter((0..=MOST_LEVELS).map(|n| format!("u{n}")));
        let crowded = Receipt::new(1, &[], names.iter().map(String::as_str)).to_string();
        for description in [&*crowded, "", "by hand", "serial:x/levels:1.z"] {
            assert!(Receipt::parse(description).may_have_raised("ann"));
        }
    }
}

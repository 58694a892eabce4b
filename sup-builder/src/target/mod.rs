//! Targets: what else follows the cache. Each compares the real state with the wanted one, so one
//! that fails is tried again by the next run, whether or not the directory has changed.

mod text;

use crate::config::{ConfigError, Section};
use crate::generation::View;
use crate::store::Writer;

pub type TargetError = Box<dyn std::error::Error>;

trait Target {
    /// Brings the target in line with `wanted`, and says what that changed. Without a `writer`,
    /// which is the right to change things, it only says what would change.
    fn apply(&self, wanted: &View<'_>, writer: Option<&Writer>)
    -> Result<Vec<String>, TargetError>;
}

/// The keys of `[target.NAME]`, and how to read them.
struct Kind {
    name: &'static str,
    keys: &'static [&'static str],
    read: fn(&Section<'_>) -> Result<Box<dyn Target>, ConfigError>,
}

const KINDS: &[Kind] = &[text::KIND];

pub struct Targets(Vec<(&'static str, Box<dyn Target>)>);

pub struct TargetReport {
    pub name: &'static str,
    pub changes: Result<Vec<String>, TargetError>,
}

impl Targets {
    pub fn read(root: &Section<'_>) -> Result<Self, ConfigError> {
        let all = root.section(
            "target",
            &Vec::from_iter(KINDS.iter().map(|kind| kind.name)),
        )?;
        let configured = KINDS.iter().filter(|kind| all.has(kind.name));
        let targets = configured
            .map(|kind| Ok((kind.name, (kind.read)(&all.section(kind.name, kind.keys)?)?)));
        targets.collect::<Result<_, _>>().map(Self)
    }

    /// One that fails does not hold up the others.
    pub fn apply(&self, wanted: &View<'_>, writer: Option<&Writer>) -> Vec<TargetReport> {
        let reports = self.0.iter().map(|(name, target)| TargetReport {
            name,
            changes: target.apply(wanted, writer),
        });
        reports.collect()
    }
}

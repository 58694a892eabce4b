//! Every kind of source and of target. A new one is one line here.

use sup_config::{ConfigError, Description, Section};
use sup_engine::{SourceKind, Target, TargetKind};
use sup_fleet::subscriber::Subscriber;

pub const SOURCES: &[SourceKind] = &[
    sup_sources::files::KIND,
    sup_sources::ldap::KIND,
    sup_sources::http::KIND,
    sup_sources::s3::KIND,
    sup_scim::client::KIND,
    sup_scim::client::pushed::KIND,
    sup_sources::google::KIND,
    sup_sources::waldur::KIND,
];

/// In the order in which they are applied, after this host.
pub const TARGETS: &[TargetKind] = &[
    sup_fleet::publisher::KIND,
    sup_targets::text::KIND,
    sup_targets::slurm::KIND,
    sup_targets::kubernetes::KIND,
    sup_targets::ldap::KIND,
    sup_targets::command::KIND,
];

/// Each value of `[source] type`, with the keys that it adds.
pub fn source_types() -> impl Iterator<Item = (&'static str, &'static Description)> {
    let sources = SOURCES.iter().map(|it| (it.name, it.keys));
    sources.chain([(Subscriber::TYPE, Subscriber::DESCRIPTION)])
}

pub fn read_targets(root: &Section) -> Result<Vec<Box<dyn Target>>, ConfigError> {
    let all = root.section(
        "target",
        &Vec::from_iter(TARGETS.iter().map(|kind| kind.name)),
    )?;
    let configured = TARGETS.iter().filter(|kind| all.has(kind.name));
    let read = |kind: &TargetKind| (kind.read)(&all.section(kind.name, &kind.keys.names())?);
    configured.map(read).collect()
}

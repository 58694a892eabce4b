//! Every kind of source and of target. A new one is one line here.

use sup_config::{ConfigError, Description, Section, not_one_of};
use sup_engine::{FromSource, SourceKind, Target, TargetKind, Upstream};
use sup_fleet::subscriber::Subscriber;
use sup_policy::accounts::SourceDefaults;

const SOURCES: &[SourceKind] = &[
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

/// What `[source]` names.
pub enum Input {
    Source(FromSource),
    Snapshot(Box<Subscriber>),
}

impl Input {
    pub fn read(root: &Section) -> Result<Self, ConfigError> {
        let section = root.unchecked_section("source")?;
        let type_key = section.lazy::<String>("type");
        let name = type_key.optional()?;
        // Without a type, a misspelt `type` is still the more useful thing to report.
        let types = source_types().filter(|(it, _)| name.as_ref().is_none_or(|name| name == it));
        let mut known = Vec::from_iter(types.flat_map(|(_, keys)| keys.names()));
        if let Some(name) = name.as_ref().filter(|_| known.is_empty()) {
            let names = Vec::from_iter(source_types().map(|(name, _)| name));
            return Err(type_key.invalid(not_one_of(name, &names)));
        }
        known.insert(0, type_key.name().into());
        section.allow_only(&known)?;
        let name = type_key.require(
            "\"files\", \"ldap\", \"scim\", \"scim-push\", \"google\", \"waldur\", \"http\", \"s3\" or \"snapshot\"",
        )?;
        Ok(match SOURCES.iter().find(|it| it.name == name) {
            Some(kind) => Self::Source(FromSource((kind.read)(&section)?)),
            None => Self::Snapshot(Subscriber::read(&section)?.into()),
        })
    }

    pub fn upstream(&self) -> &dyn Upstream {
        match self {
            Self::Source(source) => source,
            Self::Snapshot(subscriber) => &**subscriber,
        }
    }
}

/// Each value of `[source] type`, with the keys that it adds.
pub fn source_types() -> impl Iterator<Item = (&'static str, &'static Description)> {
    let sources = SOURCES.iter().map(|it| (it.name, it.keys));
    sources.chain([(Subscriber::TYPE, Subscriber::DESCRIPTION)])
}

/// What the source's kind changes about `[accounts]`.
pub fn source_defaults(root: &Section) -> Result<SourceDefaults, ConfigError> {
    let name = root
        .unchecked_section("source")?
        .lazy::<String>("type")
        .optional()?;
    let kind = SOURCES.iter().find(|it| Some(it.name) == name.as_deref());
    Ok(kind.map_or(SourceDefaults::NONE, |it| it.defaults))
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

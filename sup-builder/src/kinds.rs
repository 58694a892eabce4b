//! Every kind of source and of target. A new one is one line here.

use sup_config::{ConfigError, Section};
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
const TARGETS: &[TargetKind] = &[
    sup_fleet::publisher::KIND,
    sup_targets::text::KIND,
    sup_targets::slurm::KIND,
    sup_targets::kubernetes::KIND,
    sup_targets::ldap::KIND,
];

/// What `[source]` names.
pub enum Input {
    Source(FromSource),
    Snapshot(Box<Subscriber>),
}

impl Input {
    pub fn read(root: &Section<'_>) -> Result<Self, ConfigError> {
        let section = root.unchecked_section("source")?;
        let sources = SOURCES.iter().map(|it| (it.name, (it.keys, Some(it.read))));
        let kinds = Vec::from_iter(sources.chain([(Subscriber::TYPE, (Subscriber::KEYS, None))]));
        let kind = section.choice("type", &kinds)?;
        // Without a type, a misspelt `type` is still the more useful thing to report.
        let keys: Vec<&str> = match kind {
            Some((keys, _)) => keys.concat(),
            None => kinds
                .iter()
                .flat_map(|(_, (keys, _))| keys.concat())
                .collect(),
        };
        section.allow_only(&[&["type"], &keys[..]].concat())?;
        match kind {
            Some((_, Some(read))) => Ok(Self::Source(FromSource(read(&section)?))),
            Some((_, None)) => Ok(Self::Snapshot(Subscriber::read(&section)?.into())),
            None => Err(section.missing(
                "type",
                "\"files\", \"ldap\", \"scim\", \"scim-push\", \"google\", \"waldur\", \"http\", \"s3\" or \"snapshot\"",
            )),
        }
    }

    pub fn upstream(&self) -> &dyn Upstream {
        match self {
            Self::Source(source) => source,
            Self::Snapshot(subscriber) => &**subscriber,
        }
    }
}

/// What the source's kind changes about `[accounts]`.
pub fn source_defaults(root: &Section<'_>) -> Result<SourceDefaults, ConfigError> {
    let name = root.unchecked_section("source")?.get::<String>("type")?;
    let kind = SOURCES.iter().find(|it| Some(it.name) == name.as_deref());
    Ok(kind.map_or(SourceDefaults::NONE, |it| it.defaults))
}

pub fn read_targets(root: &Section<'_>) -> Result<Vec<Box<dyn Target>>, ConfigError> {
    let all = root.section(
        "target",
        &Vec::from_iter(TARGETS.iter().map(|kind| kind.name)),
    )?;
    let configured = TARGETS.iter().filter(|kind| all.has(kind.name));
    let read = |kind: &TargetKind| (kind.read)(&all.section(kind.name, &kind.keys.concat())?);
    configured.map(read).collect()
}

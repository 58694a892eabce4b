//! What `[source]` or `[sources.NAME]` names.

use std::time::Duration;

use sup_config::{ConfigError, Keys as _, Section, not_one_of};
use sup_engine::{FromSource, FromSources, NamedSource, SourceKind, Upstream, Watch};
use sup_fleet::subscriber::Subscriber;
use sup_policy::accounts::{Accounts, SourceDefaults};
use sup_policy::source_rules::{SourceKeys, SourceRules};
use sup_scim::client::pushed;
use sup_store::Store;

use crate::kinds::{SOURCES, source_types};

const MOST_SOURCES: usize = 16;
const LONGEST_NAME: usize = 32;

pub enum Input {
    Source(FromSource),
    Sources(FromSources),
    Snapshot(Box<Subscriber>),
}

/// One place that `sync --watch` listens to.
#[derive(Clone, Copy)]
pub enum Feed<'a> {
    Whole(&'a dyn Upstream),
    Named(&'a NamedSource),
}

impl<'a> Feed<'a> {
    pub fn watch(self, store: &Store) -> Option<Box<dyn Watch + 'a>> {
        match self {
            Self::Whole(upstream) => upstream.watch(store),
            Self::Named(named) => named.watch(store),
        }
    }

    pub fn poll(self) -> Duration {
        match self {
            Self::Whole(upstream) => upstream.poll(),
            Self::Named(named) => named.source.poll(),
        }
    }

    /// As it follows "the source" in a message.
    pub fn suffix(self) -> String {
        match self {
            Self::Whole(_) => String::new(),
            Self::Named(named) => format!(" {}", named.name()),
        }
    }
}

impl Input {
    pub fn read(root: &Section, accounts: &Accounts) -> Result<Self, ConfigError> {
        if !root.has("sources") {
            let section = root.unchecked_section("source")?;
            return Ok(match kind_of(&section, Vec::new())? {
                Some(kind) => Self::Source(FromSource((kind.read)(&section)?)),
                None => Self::Snapshot(Subscriber::read(&section)?.into()),
            });
        }
        let sections = by_priority(root)?;
        if sections.len() > 1 && !accounts.ledger {
            let why = "must be true with several sources, since the ledger keeps them apart";
            return Err(root
                .unchecked_section("accounts")?
                .lazy::<()>("ledger")
                .invalid(why));
        }
        let (mut sources, mut has_pushed) = (Vec::new(), false);
        for (name, section) in &sections {
            let type_key = section.lazy::<()>("type");
            if is_snapshot(section) {
                if sections.len() > 1 {
                    let why =
                        "cannot be \"snapshot\" beside other sources. Add those on the publisher";
                    return Err(type_key.invalid(why));
                }
                kind_of(section, vec!["priority".into()])?;
                return Ok(Self::Snapshot(Subscriber::read(section)?.into()));
            }
            let further = [SourceKeys::DESCRIPTION.names(), vec!["accounts".into()]].concat();
            let Some(kind) = kind_of(section, further)? else {
                continue;
            };
            if kind.name == pushed::TYPE && std::mem::replace(&mut has_pushed, true) {
                return Err(type_key
                    .invalid("is that of another source too, but `serve` receives for only one"));
            }
            let hashes = section.lazy::<()>("password_hashes");
            sources.push(NamedSource {
                source: (kind.read)(section)?,
                rules: SourceRules::read(
                    (name, section),
                    sources.is_empty(),
                    kind.defaults,
                    accounts,
                )?,
                reads_hashes: hashes.unchecked().and_then(|it| it.as_bool()) == Some(true),
            });
        }
        Ok(Self::Sources(FromSources(sources)))
    }

    pub fn upstream(&self) -> &dyn Upstream {
        match self {
            Self::Source(source) => source,
            Self::Sources(sources) => sources,
            Self::Snapshot(subscriber) => &**subscriber,
        }
    }

    pub fn named(&self) -> &[NamedSource] {
        match self {
            Self::Sources(sources) => &sources.0,
            Self::Source(_) | Self::Snapshot(_) => &[],
        }
    }

    pub fn feeds(&self) -> Vec<Feed<'_>> {
        match self.named() {
            [] => vec![Feed::Whole(self.upstream())],
            named => named.iter().map(Feed::Named).collect(),
        }
    }
}

/// Checks its keys, which may be the `further` ones too. `None` is a snapshot.
fn kind_of(
    section: &Section,
    further: Vec<String>,
) -> Result<Option<&'static SourceKind>, ConfigError> {
    let type_key = section.lazy::<String>("type");
    let name = type_key.optional()?;
    // Without a type, a misspelt `type` is still the more useful thing to report.
    let types = source_types().filter(|(it, _)| name.as_ref().is_none_or(|name| name == it));
    let known = Vec::from_iter(types.flat_map(|(_, keys)| keys.names()));
    if let Some(name) = name.as_ref().filter(|_| known.is_empty()) {
        let names = Vec::from_iter(source_types().map(|(name, _)| name));
        return Err(type_key.invalid(not_one_of(name, &names)));
    }
    section.allow_only(&[vec![type_key.name().into()], known, further].concat())?;
    let names = Vec::from_iter(source_types().map(|(name, _)| format!("{name:?}")));
    let name = type_key.require(&format!("one of {}", names.join(", ")))?;
    Ok(SOURCES.iter().find(|it| it.name == name))
}

fn by_priority(root: &Section) -> Result<Vec<(String, Section)>, ConfigError> {
    let (all, key) = (
        root.unchecked_section("sources")?,
        root.lazy::<()>("sources"),
    );
    if root.has("source") {
        let why =
            "cannot stand beside [sources]. Rename it to [sources.NAME], and give it a priority";
        return Err(root.lazy::<()>("source").invalid(why));
    }
    let names = all.bare_names()?;
    if !(1..=MOST_SOURCES).contains(&names.len()) {
        return Err(key.invalid(format!(
            "must hold from 1 to {MOST_SOURCES} tables, such as [sources.campus]"
        )));
    }
    let mut sections = Vec::<(u32, String, Section)>::new();
    for name in &names {
        if name.len() > LONGEST_NAME {
            let why = format!("has a name of more than {LONGEST_NAME} characters");
            return Err(all.lazy::<()>(name).invalid(why));
        }
        let section = all.unchecked_section(name)?;
        let key = section.lazy::<u32>("priority");
        let priority = match names.len() {
            1 => key.optional()?.unwrap_or(0),
            _ => key.require("a number. The source with the lowest wins a name or an id")?,
        };
        if let Some((_, other, _)) = sections.iter().find(|it| it.0 == priority) {
            return Err(key.invalid(format!(
                "is that of [sources.{other}] too. Give each its own"
            )));
        }
        sections.push((priority, name.clone(), section));
    }
    sections.sort_by_key(|it| it.0);
    Ok(sections.into_iter().map(|it| (it.1, it.2)).collect())
}

fn is_snapshot(source: &Section) -> bool {
    let kind = source.lazy::<String>("type");
    kind.unchecked().and_then(|it| it.as_str()) == Some(Subscriber::TYPE)
}

/// Its names are the publisher's work, whatever its own `[accounts]` says.
pub fn is_follower(root: &Section) -> bool {
    let named = root
        .has("sources")
        .then(|| by_priority(root).ok())
        .flatten();
    (named.into_iter().flatten().map(|it| it.1))
        .chain(root.unchecked_section("source"))
        .any(|it| is_snapshot(&it))
}

/// What the kind of a `[source]` changes about `[accounts]`.
pub fn source_defaults(root: &Section) -> Result<SourceDefaults, ConfigError> {
    let name = root
        .unchecked_section("source")?
        .lazy::<String>("type")
        .optional()?;
    let kind = SOURCES.iter().find(|it| Some(it.name) == name.as_deref());
    Ok(kind.map_or(SourceDefaults::NONE, |it| it.defaults))
}

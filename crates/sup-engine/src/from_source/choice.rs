//! Admits several sources, and goes back to the last good records of each that cannot be admitted
//! or that the guard refuses.

use std::collections::BTreeMap;

use sup_cache::Grant;
use sup_io::failure::Failure;
use sup_model::directory::Directory;
use sup_model::findings::Kind;
use sup_policy::access::Access;
use sup_policy::admit::several::SourcesError;
use sup_policy::guard::{Comparison, Weighed};
use sup_policy::ledger::Book;
use sup_store::{read_accepted, read_accepted_access, read_cluster_view};

use super::admission::with_admission;
use super::slot::Slot;
use super::subids;
use crate::candidate::Fresh;
use crate::context::Context;
use crate::host::local_accounts;

pub struct Choice {
    pub fresh: Fresh,
    pub book: Book,
    /// By source. What the guard objects to in these, it objects to in the whole run.
    pub weighed: BTreeMap<String, Weighed>,
}

pub fn admit(slots: &mut [Slot<'_>], before: &Book, cx: &Context<'_>) -> Result<Choice, Failure> {
    let settings = cx.config.settings();
    loop {
        let (mut book, mut local) = (before.clone(), local_accounts()?);
        subids::prepare(&settings.accounts, &mut book, &mut local, cx.store)?;
        let parts = Vec::from_iter(slots.iter().map(Slot::part));
        let audiences = [settings.host_audience(), settings.cluster_audience()];
        let operators = settings
            .targets
            .iter()
            .flat_map(|it| it.privileged_groups());
        let granting = (audiences.iter().flat_map(|it| it.access.granting_names()))
            .chain(operators.map(|it| (Kind::Group, it.as_str(), Grant::Admin)));
        let admitted = with_admission(&local, cx, |it| {
            it.admit_sources(&parts, granting, &mut book)
        });
        let unread = parts.iter().position(|it| it.records.is_none());
        let failure = |place: usize| {
            (slots[place].failure()).unwrap_or_else(|| Failure::fatal("it has no records"))
        };
        match (admitted, unread) {
            (Err(SourcesError::Unread(place)), _) => return Err(failure(place)),
            (Ok((admitted, _)), Some(place)) if admitted.directory.users.is_empty() => {
                return Err(failure(place));
            }
            (Ok((admitted, projects)), _) => {
                let fresh = Fresh {
                    projects,
                    ..Fresh::of(admitted, local, cx)
                };
                let weighed = BTreeMap::new();
                return Ok(Choice {
                    fresh,
                    book,
                    weighed,
                });
            }
            (Err(SourcesError::Admit(Some(place), error)), _) if slots[place].is_read() => {
                slots[place].fail(&Failure::fatal(error), before, cx);
            }
            (Err(SourcesError::Admit(_, error)), _) => return Err(Failure::fatal(error)),
        }
    }
}

/// A dry run shows what `--force` would publish, so neither goes back for the guard's sake.
pub fn admit_and_weigh(
    slots: &mut [Slot<'_>],
    before: &Book,
    cx: &Context<'_>,
) -> Result<Choice, Failure> {
    let mut choice = admit(slots, before, cx)?;
    // A lone source is the whole, which the guard weighs in any case.
    if slots.len() < 2 && choice.book.notes.sources.len() < 2 {
        return Ok(choice);
    }
    let old = Approved::load(cx);
    let may_go_back = cx.writer.is_some() && !cx.options.force;
    loop {
        choice.weighed = weigh(slots, (old.as_ref(), before), &choice, cx);
        // One at a time, since an earlier source's change may be what a later one suffers from.
        let has_gone_back = slots.iter_mut().filter(|_| may_go_back).any(|slot| {
            let name = slot.named.name();
            let Some(weighed) = choice.weighed.remove(name) else {
                return false;
            };
            let refused = match weighed.objections.is_empty() {
                true => Err(weighed.into()),
                false => slot.refuse(weighed, before, cx),
            };
            (refused.map_err(|it| choice.weighed.insert(name.into(), *it))).is_ok()
        });
        if !has_gone_back {
            break;
        }
        choice = admit(slots, before, cx)?;
    }
    if slots
        .iter_mut()
        .filter_map(|it| it.park_anyway(cx).then_some(()))
        .count()
        > 0
    {
        let weighed = choice.weighed;
        choice = Choice {
            weighed,
            ..admit(slots, before, cx)?
        };
    }
    Ok(choice)
}

/// What the guard last let through.
struct Approved {
    directory: Directory,
    /// The cluster's, in TOML.
    access_text: String,
}

impl Approved {
    fn load(cx: &Context<'_>) -> Option<Self> {
        let folder = cx.store.accepted_folder();
        let of_cluster = read_cluster_view(&folder).map(|it| it.notes.settings);
        Some(Self {
            directory: read_accepted(&folder)?.directory,
            access_text: of_cluster.or_else(|| read_accepted_access(&folder))?,
        })
    }
}

fn weigh(
    slots: &[Slot<'_>],
    (old, before): (Option<&Approved>, &Book),
    choice: &Choice,
    cx: &Context<'_>,
) -> BTreeMap<String, Weighed> {
    let (settings, new) = (cx.config.settings(), &choice.fresh.admitted.directory);
    let access_text = (settings.cluster.as_ref()).map_or(&settings.access_text, |it| &it.text);
    if old.is_some_and(|it| it.directory == *new && it.access_text == *access_text) {
        return BTreeMap::new();
    }
    // Both as on any node, whatever the host rules say of this one.
    let access = Access::of_defaults(access_text).ok();
    let access = access.as_ref().unwrap_or(&settings.access);
    let old_access = old.and_then(|it| Access::of_defaults(&it.access_text).ok());
    let old = old.map(|it| (&it.directory, old_access.as_ref().unwrap_or(access)));
    let comparison = Comparison::new((old, before), (new, access), cx.now());
    let weighed = choice.book.notes.sources.iter().map(|(name, own)| {
        let slot = slots.iter().find(|it| it.named.name() == name);
        let source = slot
            .map(Slot::part)
            .and_then(|it| Some((it.rules.always_allowed, it.records?)));
        let window = slot.and_then(|it| it.window.as_ref());
        (
            name.clone(),
            settings
                .guard
                .weigh_source(&comparison, own, source, window),
        )
    });
    weighed.collect()
}

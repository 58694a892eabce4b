//! The entry for a change to the list of locks and grants.

use sup_io::text::Text;
use sup_model::overrides::{Effect, Event, Override};

use super::entry::{Entry, Kind};

impl Entry {
    /// `self` has what all entries of the run share.
    pub(super) fn of_override(&self, event: Event, it: &Override) -> Self {
        let word = match (&it.effect, event) {
            (Effect::Lock { .. }, Event::Placed) => "locked",
            (Effect::Lock { .. }, Event::Lifted) => "unlocked",
            (Effect::Lock { .. }, Event::RanOut) => "lock-ended",
            (Effect::Grant { .. }, Event::Placed) => "granted",
            (Effect::Grant { .. }, Event::Lifted) => "grant-removed",
            (Effect::Grant { .. }, Event::RanOut) => "grant-ended",
            (Effect::Disabled, Event::Placed) => "parked-early",
            (Effect::Disabled, _) => "parked-early-ended",
        };
        let until = it
            .until
            .and_then(|it| jiff::Timestamp::from_second(it).ok());
        let mut entry = Self {
            kind: Kind::Override,
            event: word.into(),
            name: it.name.as_str().into(),
            id: Some(it.uid),
            until: until.map(|it| Text::from(it.to_string())),
            inherited: it.is_inherited,
            ..self.clone()
        };
        match &it.effect {
            Effect::Lock { ends_work } => entry.end = Some(*ends_work),
            Effect::Grant { sudo, nodes } => {
                (entry.sudo, entry.nodes) = (Some(*sudo), nodes.as_ref().map(ToString::to_string));
            }
            Effect::Disabled => entry.details.push(match event {
                Event::Placed => {
                    "the source has disabled them, and the guard refuses the rest".into()
                }
                _ => "they follow the source again".into(),
            }),
        }
        // Whoever happens to run the next command has not ordered what time or the publisher did.
        let is_ordered =
            event != Event::RanOut && !it.is_inherited && it.effect != Effect::Disabled;
        let given = |text: &String| Some(text.clone()).filter(|it| !it.is_empty());
        if !is_ordered || entry.actor.is_none() {
            let reason = given(&it.reason).filter(|_| event == Event::Placed);
            (entry.actor, entry.reason, entry.placed_by) = (None, reason, given(&it.by));
        }
        entry
    }
}

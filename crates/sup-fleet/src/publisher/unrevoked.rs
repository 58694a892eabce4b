//! Who still has something on the nodes because a snapshot could not be published.

use std::collections::BTreeMap;

use sup_model::checked::Moment;
use sup_model::directory::Directory;
use sup_model::encoding::Bulletin;
use sup_model::overrides::{Effect, Override};

use crate::losses::revocations;

/// What a snapshot says, as far as that is known.
pub struct Telling<'a> {
    pub directory: Option<&'a Directory>,
    pub bulletin: &'a Bulletin,
}

/// By name, each with what they keep and the remedy.
pub fn of(sent: &Telling<'_>, due: &Telling<'_>, now: Moment) -> BTreeMap<String, String> {
    const MEND: &str = "Mend [target.snapshot], and sync again";
    let gives = |loss: &str| format!("the nodes' snapshot still gives them {loss}. {MEND}");
    let (mut found, parked) = (BTreeMap::new(), sent.bulletin.parked_uids());
    let (old_list, new_list) = (&sent.bulletin.overrides, &due.bulletin.overrides);

    let grants = old_list.iter().filter(|it| it.effect.is_grant());
    for grant in grants.filter(|it| it.holds_at(now) && !parked.contains(&it.uid)) {
        let covers = |it: &Override| {
            it.is_like(grant) && it.effect == grant.effect && it.until >= grant.until
        };
        if !new_list.iter().any(covers) {
            found.insert(grant.name.clone(), gives("a grant"));
        }
    }
    if let Some((old, new)) = sent.directory.zip(due.directory) {
        let is_parked = |name| (old.user(name)).is_some_and(|it| parked.contains(&it.uid.get()));
        let losses = revocations(old, new, now).into_iter();
        let losses = losses.filter(|(name, _)| !is_parked(name));
        found.extend(losses.map(|(name, loss)| (name.into(), gives(&loss))));
    }
    let ends_work = Effect::Lock { ends_work: true };
    for bar in new_list.iter().filter(|it| !it.effect.is_grant()) {
        let is_ended = || (old_list.lock_of(bar.uid)).is_some_and(|it| it.effect == ends_work);
        let kept = match bar.uids().all(|it| parked.contains(&it)) {
            false => "they still have access on the nodes",
            true if bar.effect == ends_work && !is_ended() => "the nodes have not heard of --end",
            true => continue,
        };
        let why = format!("{kept}. {MEND}, or run `lock` on each node");
        found.insert(bar.name.clone(), why);
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(sent: &[Effect], due: &[Effect]) -> String {
        let now = Moment::of_second(1_893_456_000);
        let [sent, due] = [sent, due].map(|effects| {
            let list = (effects.iter()).map(|it| Override::new("ann", 2000, it.clone(), now));
            Bulletin::new(&Vec::from_iter(list), None)
        });
        let [sent, due] = [&sent, &due].map(|bulletin| Telling {
            directory: None,
            bulletin,
        });
        of(&sent, &due, now).into_values().collect()
    }

    #[test]
    fn a_lock_an_end_and_a_grant_taken_back_are_named_and_no_gain_is() {
        let lock = |ends_work| [Effect::Lock { ends_work }];
        let grant = |sudo| [Effect::Grant { sudo, nodes: None }];
        assert!(named(&[], &lock(false)).contains("still have access"));
        assert!(named(&lock(false), &lock(true)).contains("--end"));
        assert!(named(&grant(true), &[]).contains("a grant"));
        assert!(named(&grant(true), &grant(false)).contains("a grant"));
        assert_eq!(named(&lock(true), &lock(true)), "");
        assert_eq!(named(&lock(true), &[]), "");
        assert_eq!(named(&[], &grant(true)), "");
    }
}

//! What a change of the rules takes from people on other hosts than this one.

use foldhash::HashMap;
use sup_model::checked::{Moment, Uid};
use sup_model::directory::Directory;

use super::book::{Book, Case};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum HostLoss {
    Nothing,
    /// As when a host leaves a large host group.
    SomeHosts,
    /// Half or more of those that one rule gave them.
    MostHosts,
}

/// For each user who could log in somewhere, is still active, and now needs a rule.
pub fn host_losses(old: &Directory, new: &Directory, now: Moment) -> HashMap<Uid, HostLoss> {
    let Some(after) = Book::of(new) else {
        return HashMap::default();
    };
    let before = Book::of(old);
    let active = new
        .users
        .iter()
        .zip(0..)
        .filter(|it| !it.0.is_parked_at(now));
    let cases =
        HashMap::from_iter(active.filter_map(|(it, place)| Some((it.uid, after.case_of(place)?))));
    let mut known = HashMap::default();
    let active = old
        .users
        .iter()
        .zip(0..)
        .filter(|it| !it.0.is_parked_at(now));
    let losses = active.filter_map(|(user, place)| {
        let (was, is) = (
            before.as_ref().and_then(|it| it.case_of(place)),
            *cases.get(&user.uid)?,
        );
        let loss = known
            .entry((was, is))
            .or_insert_with(|| match before.as_ref().zip(was) {
                Some(was) => loss(was, (&after, is)),
                None if after.admits(is, None) => Some(HostLoss::Nothing),
                None if after.admits_somewhere(is) => Some(HostLoss::SomeHosts),
                None => Some(HostLoss::MostHosts),
            });
        Some((user.uid, (*loss)?))
    });
    losses.collect()
}

/// `None` if they had no host.
fn loss((before, was): (&Book, &Case), (after, is): (&Book, &Case)) -> Option<HostLoss> {
    let known = &after.realms[is.realm].realm.hosts;
    let losses = before.hosts_by_rule(was).filter_map(|hosts| {
        let had = Vec::from_iter(hosts.filter(|&host| before.admits(was, host)));
        let lost = had
            .iter()
            .filter(|host| !after.admits(is, host.and_then(|it| known.get(it))));
        (!had.is_empty()).then(|| match lost.count() {
            0 => HostLoss::Nothing,
            lost if lost * 2 < had.len() => HostLoss::SomeHosts,
            _ => HostLoss::MostHosts,
        })
    });
    losses.max()
}

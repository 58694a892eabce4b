//! The people as the events so far describe them, and the steps from there to a generation.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};
use std::mem;

use serde::{Deserialize, Serialize};
use sup_model::lineage::Lineage;

use super::event::{Account, Kind, Reason, Step};
use super::moves;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Roster {
    /// Those who have joined and not left. `None` until it has met a generation.
    people: Option<Vec<Person>>,
    /// The last that was known, since a rollback comes without one.
    pub lineage: Lineage,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Person {
    pub account: Account,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parked: Option<Reason>,
}

/// An account of the generation.
pub struct Present {
    pub account: Account,
    pub is_parked: bool,
}

#[derive(Default)]
pub struct Advance {
    pub steps: Vec<Step>,
    /// Who is parked or gone, but not for certain.
    pub in_doubt: Vec<String>,
}

impl Roster {
    pub fn has_begun(&self) -> bool {
        self.people.is_some()
    }

    pub fn person(&self, name: &str) -> Option<&Person> {
        (self.people.iter().flatten()).find(|it| it.account.name == name)
    }

    /// `why` is asked about an account that is parked (true) or gone, and gives `None` if in doubt.
    pub fn advance(
        &mut self,
        present: Vec<Present>,
        why: impl Fn(&Account, bool) -> Option<Reason>,
    ) -> Advance {
        let initial = !self.has_begun();
        let known = self.people.take().unwrap_or_default();
        let places = self.pair(&known, &present);
        let mut is_newcomer = vec![true; present.len()];
        (places.iter().flatten()).for_each(|&place| is_newcomer[place] = false);
        let taken = LazyCell::new(|| {
            let accounts = present.iter().map(|it| &it.account);
            let (names, uids): (HashSet<_>, HashSet<_>) =
                accounts.map(|it| (&it.name, it.uid)).unzip();
            (names, uids)
        });

        // Leavers come first and joiners last, so that names and homes are free when they are needed.
        let (mut done, mut people) = (Advance::default(), Vec::with_capacity(known.len()));
        let (mut moved, mut later) = (Vec::new(), Vec::new());
        for (mut person, place) in known.into_iter().zip(places) {
            let now = place.map(|place| &present[place]);
            let reason = match now {
                Some(now) if !now.is_parked => None,
                Some(now) => why(&now.account, true),
                None => why(&person.account, false).or_else(|| {
                    let Account { name, uid, .. } = &person.account;
                    (taken.0.contains(name) || taken.1.contains(uid)).then_some(Reason::Replaced)
                }),
            };
            if let Some(reason) = reason.filter(|it| now.is_none() || *it == Reason::Left) {
                let (kind, account) = (Kind::Leave { reason }, person.account);
                done.steps.push(Step { kind, account });
                continue;
            }
            if let Some(now) = now.filter(|it| it.account != person.account) {
                let old = mem::replace(&mut person.account, now.account.clone());
                moved.push((old, now.account.clone()));
            }
            if reason.is_none() && now.is_none_or(|it| it.is_parked) {
                let is_news = now.is_none() || person.parked.is_none();
                (done.in_doubt).extend(is_news.then(|| person.account.name.to_string()));
            } else if mem::replace(&mut person.parked, reason) != reason {
                let kind = reason.map_or(Kind::Unpark, |reason| Kind::Park { reason });
                let account = person.account.clone();
                later.push(Step { kind, account });
            }
            people.push(person);
        }
        done.steps.extend(moves::in_order(&moved));
        done.steps.extend(later);
        let newcomers = present.iter().zip(is_newcomer);
        for (joiner, _) in newcomers.filter(|(it, is_new)| *is_new && !it.is_parked) {
            let (kind, account) = (Kind::Join { initial }, joiner.account.clone());
            people.push(Person {
                account: account.clone(),
                parked: None,
            });
            done.steps.push(Step { kind, account });
        }
        self.people = Some(people);
        done
    }

    /// Each one's place in `present`. A uid is a person, unless the ledger says otherwise.
    fn pair(&self, known: &[Person], present: &[Present]) -> Vec<Option<usize>> {
        let mut free =
            HashMap::<u32, usize>::from_iter(present.iter().map(|it| it.account.uid).zip(0..));
        let mut places = Vec::from_iter(known.iter().map(|Person { account, .. }| {
            let place = *free.get(&account.uid)?;
            let is_another = present[place].account.name != account.name
                && (self.lineage).has_given_up(account.uid, account.name.as_bytes());
            (!is_another).then(|| free.remove(&account.uid))?
        }));
        let mut other_uids = HashMap::<u32, Vec<u32>>::new();
        for (uid, other) in self.lineage.other_uids() {
            other_uids.entry(uid).or_default().push(other);
        }
        for (person, place) in known.iter().zip(&mut places).filter(|it| it.1.is_none()) {
            let mut others = other_uids.get(&person.account.uid).into_iter().flatten();
            *place = others.find_map(|uid| free.remove(uid));
        }
        places
    }
}

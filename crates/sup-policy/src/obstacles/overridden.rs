//! What locks and grants put in a user's way.

use sup_cache::{Grant, OverrideKind, OverrideRow};
use sup_model::checked::Moment;
use sup_model::overrides::{Effect, Override, Overrides};

use super::lock::{Lock, LockState, history};
use super::obstacle::Obstacle;
use super::served::Served;

/// The overrides of one person.
pub struct Overridden<'a> {
    /// Those under which the cache was made.
    rows: Vec<OverrideRow>,
    /// Those on record, for other hosts too. `None` for whoever may not read the list.
    listed: Option<Vec<&'a Override>>,
}

impl<'a> Overridden<'a> {
    /// Without a uid, only the list can tell who has that name.
    pub fn of(
        uid: Option<u32>,
        is_called: &dyn Fn(&str) -> bool,
        rows: impl IntoIterator<Item = OverrideRow>,
        list: Option<&'a Overrides>,
    ) -> Self {
        let named = || Some(list?.iter().find(|it| is_called(&it.name))?.uid);
        let uid = uid.or_else(named);
        let is_theirs = |it: &&Override| uid.is_some_and(|uid| it.is_about(uid));
        Self {
            rows: Vec::from_iter(rows.into_iter().filter(|it| Some(it.uid) == uid)),
            listed: list.map(|it| it.iter().filter(is_theirs).collect()),
        }
    }

    pub fn grants(&self) -> impl Iterator<Item = &'a Override> {
        self.listed().filter(|it| it.effect.is_grant())
    }

    fn listed(&self) -> impl Iterator<Item = &'a Override> {
        self.listed.iter().flatten().copied()
    }

    /// Those by which the cache has them parked.
    pub(super) fn in_effect(&self, name: &str, now: Moment) -> Vec<Obstacle> {
        let parking = self.rows.iter().filter(|it| it.parks());
        let obstacles = parking.map(|row| match self.listed().find(|it| is_row_of(it, row)) {
            Some(listed) => obstacle(listed, now),
            None if row.kind == OverrideKind::Disabled => Obstacle::DisabledAhead {
                is_inherited: row.is_inherited,
            },
            None => Obstacle::Locked(Lock {
                name: name.into(),
                is_inherited: row.is_inherited,
                until: row.until.map(Moment::of_second),
                history: String::new(),
                state: match row.until {
                    Some(until) if until <= now.second() => LockState::RanOut,
                    _ if self.listed.is_some() => LockState::Lifted,
                    _ => LockState::Holds,
                },
            }),
        });
        obstacles.collect()
    }

    /// Those that are to park them, and have not reached the cache.
    pub(super) fn waiting(&self, now: Moment) -> impl Iterator<Item = Obstacle> {
        let parking = (self.listed()).filter(move |it| !it.effect.is_grant() && it.holds_at(now));
        (parking.filter(|it| !self.rows.iter().any(|row| is_row_of(it, row))))
            .map(move |it| obstacle(it, now))
    }

    /// If the account has ended because its grant has.
    pub(super) fn ended_grant(&self, served: &Served<'_>, now: Moment) -> Option<Obstacle> {
        let end = served.end().filter(|&end| end <= now)?;
        let by_grant = OverrideRow::end_of(Grant::Login, served.uid, self.rows.iter().copied());
        (by_grant == Some(end.second())).then_some(Obstacle::GrantEnded(end))
    }
}

fn is_row_of(listed: &Override, row: &OverrideRow) -> bool {
    listed.is_inherited == row.is_inherited
        && match listed.effect {
            Effect::Lock { .. } => row.parks() && row.kind != OverrideKind::Disabled,
            Effect::Disabled => row.kind == OverrideKind::Disabled,
            Effect::Grant { .. } => !row.parks(),
        }
}

/// Of one that parks.
fn obstacle(listed: &Override, now: Moment) -> Obstacle {
    let is_inherited = listed.is_inherited;
    if listed.effect == Effect::Disabled {
        return Obstacle::DisabledAhead { is_inherited };
    }
    Obstacle::Locked(Lock {
        name: listed.name.clone(),
        is_inherited,
        until: listed.until.map(Moment::of_second),
        history: history(listed),
        state: match listed.holds_at(now) {
            true => LockState::Holds,
            false => LockState::RanOut,
        },
    })
}

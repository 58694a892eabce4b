//! Bringing the live generation, and then the targets, in line with the list.

use sup_cache::Counts;
use sup_io::parallel::side_by_side;
use sup_model::generation::View;
use sup_model::lineage::Lineage;
use sup_model::overrides::Overrides;
use sup_model::standstill::Standstill;
use sup_policy::audit::{Cause, RunLog};
use sup_policy::overrides::{Amended, Amendment};
use sup_policy::plan::Plan;
use sup_store::{
    Backlog, LiveCache, Locked, Publication, Store, StoreError, Succession, Transaction, Writer,
};
use tracing::{error, warn};

use super::list::replace;
use crate::audit::publication_log;
use crate::basis::{Basis, Setup};
use crate::context::Engine;
use crate::error::RunError;
use crate::follow::{Following, News};
use crate::host::{is_made_under, now, rows_here};
use crate::live::Live;
use crate::run_record::Recorder;
use crate::upstream::Upstream;

pub struct Enforcer<'a> {
    store: &'a Store,
    writer: &'a Writer,
    by: Cause,
    pub basis: Basis<'a>,
    /// Those in force.
    pub list: Overrides,
    /// Of the amendment.
    pub plan: Plan,
    published: Option<Published>,
}

struct Published {
    totals: Counts,
    replaced: Option<LiveCache>,
}

impl<'a> Enforcer<'a> {
    /// Whether the live cache is as the list has it, which is so in nearly every sync.
    pub fn is_idle(store: &Store, writer: &Writer) -> Result<bool, StoreError> {
        let list = writer.overrides()?;
        let has_run_out = list.iter().any(|it| !it.holds_at(now()));
        Ok(!has_run_out && is_in_line(store.live().ok().flatten().as_ref(), &list))
    }

    /// Strikes off those that have run out, and takes in the publisher's.
    pub fn open(
        store: &'a Store,
        writer: &'a Writer,
        setup: Option<Setup<'a>>,
        by: Cause,
    ) -> Result<Self, StoreError> {
        let stored = writer.overrides()?;
        let mut list = stored.clone();
        list.retain(|it| it.holds_at(now()));
        replace(&stored, &list, by, store, writer).unwrap_or_else(|error| error!("{error}"));
        Ok(Self {
            store,
            writer,
            by,
            basis: Basis::new(setup, store.accepted_folder()),
            list,
            plan: Plan::default(),
            published: None,
        })
    }

    pub fn replace_list(&mut self, list: Overrides) -> Result<(), StoreError> {
        replace(&self.list, &list, self.by, self.store, self.writer)?;
        self.list = list;
        Ok(())
    }

    /// A publisher's locks hold whatever becomes of its directory here.
    pub fn inherit(&mut self, upstream: &dyn Upstream) {
        if let Some(publishers) = upstream.inherited(self.store) {
            let mut list = self.list.clone();
            list.inherit(&publishers);
            list.retain(|it| it.holds_at(now()));
            (self.replace_list(list)).unwrap_or_else(|error| error!("{error}"));
        }
    }

    /// `None` unless it has amended the cache.
    pub fn new_totals(&self) -> Option<Counts> {
        self.published.as_ref().map(|it| it.totals)
    }

    /// Whether the live cache is as the list has it, as far as `uid` goes.
    pub fn has_reached(&self, uid: u32) -> bool {
        let is_due = |live: LiveCache| {
            let due = Amendment::of(&live.cache().ok()?, &rows_here(&self.list)).ok()?;
            Some(due.is_some_and(|it| it.concerns(uid)))
        };
        self.store.served().ok().and_then(is_due) == Some(false)
    }

    /// It costs next to nothing where there is nothing to do.
    pub fn amend(&mut self) -> Result<(), RunError> {
        let store = self.store;
        let live = store.live().ok().flatten();
        if is_in_line(live.as_ref(), &self.list) {
            return Ok(());
        }
        let passwords = store.live_passwords().map(|(bytes, _)| bytes);
        let view = (live.as_ref()).and_then(|it| View::open(it.bytes(), passwords.as_deref()).ok());
        // Damage must not get a new checksum.
        let (amended, is_sound) = side_by_side(
            || view.as_ref().map(|it| self.basis.amend(it, &self.list)),
            || {
                live.as_ref()
                    .is_some_and(|it| it.verify_unchanged().is_ok())
            },
        );
        let view = view.filter(|_| is_sound);
        let amended = match amended.filter(|_| is_sound) {
            Some(amended) => amended?,
            None if store.are_overrides_pending() && store.hold()?.is_none() => {
                let rebuilt = self.basis.generation(&rows_here(&self.list))?;
                rebuilt
                    .map(Amended::rebuilt)
                    .inspect(|_| warn!("the cache was missing or damaged, and is made again"))
            }
            None => None,
        };
        if let Some(amended) = amended {
            let totals = self.publish(&amended, view.as_ref())?;
            self.published = Some(Published {
                totals,
                replaced: live,
            });
        }
        Ok(())
    }

    fn publish(&mut self, amended: &Amended, old: Option<&View<'_>>) -> Result<Counts, RunError> {
        let (store, generation) = (self.store, amended.generation());
        let wanted = generation.open()?;
        let (plan, totals) = side_by_side(
            || Plan::between(old, &wanted, &Lineage::default()),
            || sup_cache::verify(&generation.cache),
        );
        let totals = totals?;
        self.plan = plan?;
        // A rollback is for undoing a sync, so a lock must not use up the way back.
        let has_way_back = store.previous_folder().is_some_and(|it| it.exists());
        let succession = match old.is_none() || has_way_back || store.hold()?.is_some() {
            true => Succession::Repair,
            false => Succession::Advance,
        };
        let log = Some(RunLog {
            plan: Some(&self.plan),
            ..publication_log(self.by, store)
        });
        let drafts = (self.writer).draft_amended(amended, &Publication { succession, log })?;
        let mut transaction = Transaction::default();
        if let Some(Setup { settings, .. }) = self.basis.setup {
            let live = Live {
                // During a hold the targets go by the cache alone, as they did in the rollback.
                fetched: (self.basis.fetched()).filter(|_| matches!(store.hold(), Ok(None))),
                unamended: old.map_or(wanted.bytes, |it| it.bytes),
                ..Live::of_cache(&wanted, &self.plan, &self.list, store, Some(self.writer))
            };
            settings.targets.announce(live, &mut transaction);
        }
        // Damage to the state must not hold up a lock. The targets still have the plan.
        (self.writer.commit(transaction)).unwrap_or_else(|error| error!("{error}"));
        self.writer.put_in_place(drafts)?;
        Ok(totals)
    }

    /// To this host and the fleet, and to the services if they are due. `trouble` is why a sync has
    /// published no new directory.
    pub fn hand_over(
        &mut self,
        are_services_due: bool,
        trouble: Option<Standstill>,
        engine: &Engine,
        recorder: &mut Recorder<'_>,
        lock: &Locked,
    ) -> Following {
        self.new_totals()
            .into_iter()
            .for_each(|it| recorder.note_totals(it));
        let Some(Setup { upstream, settings }) = self.basis.setup else {
            return Following::default();
        };
        let news = News {
            settings,
            read_accepted: upstream.accepted_reader(),
            backlog: Backlog {
                trouble,
                ..Backlog::default()
            },
            plan: &self.plan,
            are_services_due,
            accepted: self.basis.take_accepted(),
            cluster: None,
            is_sound: self.published.is_some(),
            unamended: self.published.as_mut().and_then(|it| it.replaced.take()),
        };
        Following::take_turns(news, engine, recorder, (self.writer, lock))
    }
}

fn is_in_line(live: Option<&LiveCache>, list: &Overrides) -> bool {
    let cache = live.and_then(|it| it.cache().ok());
    cache.is_some_and(|it| is_made_under(&it, list))
}

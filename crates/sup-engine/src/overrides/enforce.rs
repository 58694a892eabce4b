//! Bringing the live generation, and then the targets, in line with the list.

use jiff::Timestamp;
use sup_cache::Counts;
use sup_io::parallel::side_by_side;
use sup_model::generation::View;
use sup_model::lineage::Lineage;
use sup_model::overrides::Overrides;
use sup_model::standstill::Standstill;
use sup_policy::audit::{Cause, RunLog};
use sup_policy::overrides::{Amended, Amendment};
use sup_policy::plan::Plan;
use sup_store::{LiveCache, Publication, Store, StoreError, Succession, Transaction, Writer};
use tracing::{error, warn};

use super::basis::{Basis, Setup};
use super::list::replace;
use crate::error::RunError;
use crate::host::{now, rows_here};
use crate::live::Live;
use crate::report::{Scope, TargetReport};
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
    amended: Amended,
    totals: Counts,
    replaced: Option<LiveCache>,
}

impl<'a> Enforcer<'a> {
    /// Whether the live cache is as the list has it, which is so in nearly every sync.
    pub fn is_idle(store: &Store, writer: &Writer) -> Result<bool, StoreError> {
        let list = writer.overrides()?;
        let has_run_out = list.iter().any(|it| !it.holds_at(now()));
        Ok(!has_run_out && is_made_under(store.live().ok().flatten().as_ref(), &list))
    }

    /// Strikes off those that have run out.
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

    pub fn has_amended(&self) -> bool {
        self.published.is_some()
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
        if is_made_under(live.as_ref(), &self.list) {
            return Ok(());
        }
        let passwords = store.live_passwords().map(|(bytes, _)| bytes);
        let view = (live.as_ref()).and_then(|it| View::open(it.bytes(), passwords.as_deref()).ok());
        // Damage must not get a new checksum.
        let (amended, is_sound) = side_by_side(
            || view.as_ref().map(|it| self.basis.amend(it, &self.list)),
            || live.as_ref().is_some_and(|it| it.verify().is_ok()),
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
                amended,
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
            time: Timestamp::now(),
            generation: store.record_to_update().generation.saturating_add(1),
            by: self.by,
            remarks: Vec::new(),
            plan: &self.plan,
        });
        let drafts = (self.writer).draft_amended(amended, &Publication { succession, log })?;
        let mut transaction = Transaction::default();
        if let Some(Setup { settings, .. }) = self.basis.setup {
            let live = Live {
                unamended: old.map_or(wanted.bytes, |it| it.bytes),
                ..self.live(&wanted)
            };
            settings.targets.announce(live, &mut transaction);
        }
        // Damage to the state must not hold up a lock. The targets still have the plan.
        (self.writer.commit(transaction)).unwrap_or_else(|error| error!("{error}"));
        self.writer.put_in_place(drafts)?;
        Ok(totals)
    }

    fn live<'b>(&'b self, wanted: &'b View<'b>) -> Live<'b> {
        let replaced = self.published.as_ref().and_then(|it| it.replaced.as_ref());
        Live {
            // During a hold the targets go by the cache alone, as they did in the rollback.
            fetched: (self.basis.fetched()).filter(|_| matches!(self.store.hold(), Ok(None))),
            unamended: replaced.map_or(wanted.bytes, LiveCache::bytes),
            ..Live::of_cache(
                wanted,
                &self.plan,
                &self.list,
                self.store,
                Some(self.writer),
            )
        }
    }

    /// Has this host and the fleet follow the live generation, and the services if they are `due`.
    /// `trouble` is why a sync has published no new directory.
    pub fn follow(
        &self,
        are_services_due: bool,
        trouble: Option<&Standstill>,
        recorder: &mut Recorder<'_>,
    ) -> Vec<TargetReport> {
        let Some(Setup { settings, .. }) = self.basis.setup else {
            return Vec::new();
        };
        let (targets, store) = (&settings.targets, self.store);
        let is_due = |scope| are_services_due || scope != Scope::Service;
        let has_services =
            are_services_due && targets.iter().any(|it| it.scope() == Scope::Service);
        let (served, passwords);
        let wanted = match &self.published {
            Some(published) => {
                recorder.note_totals(published.totals);
                published.amended.generation().open().ok()
            }
            None => {
                served = store.served().ok().filter(|it| it.verify().is_ok());
                passwords = has_services.then(|| store.live_passwords()).flatten();
                let passwords = passwords.as_ref().map(|it| &it.0[..]);
                (served.as_ref()).and_then(|it| View::open(it.bytes(), passwords).ok())
            }
        };
        let Some(wanted) = wanted else {
            return Vec::new();
        };
        let live = || Live {
            trouble,
            ..self.live(&wanted)
        };
        let mut reports = targets.apply_to(|scope| scope != Scope::Service, live());
        if has_services {
            self.basis.accepted();
            reports.extend(targets.apply_to(|scope| scope == Scope::Service, live()));
        }
        let is_left_out = |name: &str| {
            targets
                .iter()
                .any(|it| it.name() == name && !is_due(it.scope()))
        };
        recorder.note_some_targets(|name| !is_left_out(name), &mut reports, &self.plan);
        if are_services_due {
            note_followed(&reports, self.writer);
        }
        reports
    }
}

fn is_made_under(live: Option<&LiveCache>, list: &Overrides) -> bool {
    let cache = live.and_then(|it| it.cache().ok());
    cache.is_some_and(|it| matches!(Amendment::of(&it, &rows_here(list)), Ok(None)))
}

/// Takes the reports of all targets.
pub fn note_followed(reports: &[TargetReport], writer: &Writer) {
    if reports.iter().all(|it| it.error().is_none()) {
        (writer.note_overrides_followed()).unwrap_or_else(|error| warn!("{error}"));
    }
}

//! The turn at one target: a pass for the run that has taken it, and one more for as long as other
//! runs have published meanwhile.

use std::cell::Cell;
use std::mem;
use std::sync::Arc;

use sup_model::accepted::Accepted;
use sup_model::generation::View;
use sup_model::lineage::Lineage;
use sup_model::overrides::Overrides;
use sup_policy::plan::Plan;
use sup_store::{Backlog, LiveCache, Occasion, StoreError, Transaction, Turn, Work, Writer};
use tracing::error;

use super::published::{Published, Reader};
use crate::basis::Basis;
use crate::cluster_view::{ClusterView, LostView};
use crate::context::Engine;
use crate::guard_window::Delivery;
use crate::live::{Fetched, Live};
use crate::losers::losers;
use crate::report::{Scope, TargetError, TargetReport};
use crate::run_record::Recorder;
use crate::settings::Settings;
use crate::upstream::ReadAccepted;

pub struct Pass {
    engine: Engine,
    /// Its own, so that the lock keeps the threads apart too.
    writer: Arc<Writer>,
    turn: Turn,
    name: &'static str,
    scope: Scope,
    settings: Arc<Settings>,
    reader: ReadAccepted,
    backlog: Backlog,
    /// The part of it that is to outlast this run. A `--force` that is killed is not carried on.
    lasting: Backlog,
    /// The cache that the target was last given, if it has missed some, and what has changed since.
    missed: Option<(LiveCache, Plan)>,
}

impl Reader for Pass {
    fn does_without_cache(&self) -> bool {
        let target = self.settings.targets.named(self.name);
        self.backlog.occasion == Occasion::Overrides
            && target.is_some_and(|it| it.adopted(&self.engine.store).is_some())
    }

    fn cluster_view(&self, list: &Overrides) -> Option<Result<Option<ClusterView>, LostView>> {
        let folder = self.engine.store.accepted_folder();
        (self.follows_cluster())
            .then(|| Basis::reading(self.reader, &self.settings, folder).cluster_view(list))
    }

    fn accepted(&self) -> Option<Accepted> {
        let is_needed = self.scope == Scope::Service
            || self.scope == Scope::Fleet && self.backlog.occasion == Occasion::Read;
        is_needed.then(|| (self.reader)(&self.engine.store.accepted_folder(), &self.settings))?
    }
}

impl Pass {
    /// `inherited` is what a run that was killed has left undone.
    pub fn new(
        (engine, settings, reader): (&Engine, &Arc<Settings>, ReadAccepted),
        (name, scope, turn): (&'static str, Scope, Turn),
        inherited: Backlog,
        own: &Backlog,
    ) -> Result<Self, StoreError> {
        let is_forced = false;
        let lasting = (inherited.clone()).then(&Backlog {
            is_forced,
            ..own.clone()
        });
        Ok(Self {
            writer: engine.store.writer()?.into(),
            engine: engine.clone(),
            turn,
            name,
            scope,
            settings: Arc::clone(settings),
            reader,
            backlog: inherited.then(own),
            lasting,
            missed: None,
        })
    }

    fn follows_cluster(&self) -> bool {
        (self.settings.targets.named(self.name)).is_some_and(|it| it.follows_cluster())
    }

    /// `writer` has the lock.
    pub fn begin(&mut self, published: &Published, recorder: &mut Recorder<'_>, writer: &Writer) {
        self.take_settings();
        recorder.note_begun(self.name, Work::begun(self.lasting.clone()));
        self.missed = self.engine.store.last_given_to(self.name).map(|earlier| {
            let plan = changes_since(&earlier, published).unwrap_or_else(|error| {
                error!("{error}");
                Plan::default()
            });
            (earlier, plan)
        });
        if let Some((_, plan)) = &self.missed {
            let announced = self.announce(published, plan, writer);
            announced.unwrap_or_else(|error| error!("{error}"));
        }
    }

    /// A read counts only under the settings with which the guard has approved it.
    fn take_settings(&mut self) {
        let are_meant = |it: &Arc<Settings>| it.digest.short() == self.backlog.settings;
        if are_meant(&self.settings) {
            return;
        }
        let reloaded = (self.engine.reload)(&self.engine.store).filter(are_meant);
        match reloaded.filter(|it| it.targets.named(self.name).is_some()) {
            Some(settings) => self.settings = settings,
            None if self.backlog.occasion == Occasion::Read && self.scope == Scope::Fleet => {
                self.backlog.occasion = Occasion::Overrides;
            }
            None => {}
        }
    }

    /// What the runs that found the target busy could not tell it.
    fn announce(
        &self,
        published: &Published,
        plan: &Plan,
        writer: &Writer,
    ) -> Result<(), TargetError> {
        let (wanted, mut transaction) = (published.open()?, Transaction::default());
        let live = self.live(published, &wanted, plan, writer);
        (self.settings.targets.named(self.name)).inspect(|it| it.announce(live, &mut transaction));
        writer.commit(transaction)?;
        Ok(writer.note_caught_up(self.name)?)
    }

    fn live<'a>(
        &'a self,
        published: &'a Published,
        wanted: &'a View<'a>,
        plan: &'a Plan,
        writer: &'a Writer,
    ) -> Live<'a> {
        let (backlog, store) = (&self.backlog, &self.engine.store);
        let restored =
            (published.restored.as_ref()).filter(|_| backlog.occasion == Occasion::Rollback);
        let missed = self.missed.as_ref().map(|it| &it.0);
        let unamended = restored.or(missed).or(published.unamended.as_ref());
        Live {
            occasion: backlog.occasion,
            edition: Some(&published.edition),
            unamended: unamended.map_or(wanted.bytes, LiveCache::bytes),
            trouble: backlog.trouble.as_ref(),
            is_forced: backlog.is_forced,
            follows_lost_state: backlog.follows_lost_state,
            fetched: (published.accepted.as_ref()).map(|it| Fetched::of(it, &self.settings.access)),
            ..Live::of_cache(wanted, plan, &published.overrides, store, Some(writer))
        }
    }

    /// `plan` is that of the run which has taken the turn. The report has the changes of every pass.
    pub fn see_through(mut self, first: &Published, plan: &Plan) -> TargetReport {
        let (mut later, no_change) = (None, Plan::default());
        let mut report = TargetReport::new(self.name, self.scope);
        loop {
            let (published, plan) = match &later {
                Some(later) => (later, &no_change),
                None => (first, plan),
            };
            let plan = self.missed.as_ref().map_or(plan, |it| &it.1);
            let is_whole = self.apply(published, plan, &mut report);
            let sent = published.accepted.as_ref().map(|it| &it.directory);
            let delivery = (self.settings.targets.named(self.name))
                .and_then(|it| Delivery::of(it, sent, &self.backlog, &report, &self.engine.store));

            let _lock = match self.writer.lock() {
                Ok(lock) => lock,
                Err(error) => {
                    report.attempt(|_| Err(error.into()));
                    return report;
                }
            };
            let engine = self.engine.clone();
            let mut recorder = Recorder::open(&engine, None);
            if let Some(delivery) = delivery {
                delivery.note(&self.settings.guard, &engine.store, &self.writer);
            }
            let waiting = recorder.work(self.name).and_then(|it| it.waiting.clone());
            let is_behind = !is_whole
                || published.edition != engine.store.edition()
                || waiting.as_ref().is_some_and(|it| self.is_changed_by(it));
            if is_whole {
                recorder.note_target(&mut report, plan);
                self.keep_overrides_pending(&report);
            }
            // Otherwise the log has changes that this snapshot lacks.
            if let Some(stamp) = (report.published.as_ref()).filter(|_| !is_behind) {
                self.writer.log_snapshot(stamp.serial);
            }
            self.take_over(waiting, is_whole);

            let load = || {
                Published::load(
                    &engine.store,
                    [&self].into_iter(),
                    (None, None),
                    None,
                    false,
                )
            };
            later = is_behind.then(load).flatten();
            match &later {
                Some(later) => {
                    let writer = Arc::clone(&self.writer);
                    self.begin(later, &mut recorder, &writer);
                }
                // Otherwise the next sync finds it unfinished.
                None if !is_behind => recorder.note_ended(self.name),
                None => {}
            }
            recorder.save(&self.writer);
            if later.is_none() {
                drop(self.turn);
                return report;
            }
        }
    }

    /// False if the target has stopped early, to make way for a later pass.
    fn apply(&self, published: &Published, plan: &Plan, report: &mut TargetReport) -> bool {
        let has_made_way = Cell::new(false);
        let is_superseded = || {
            let record = self
                .engine
                .store
                .record()
                .ok()
                .flatten()
                .unwrap_or_default();
            let waiting = record
                .work
                .get(self.name)
                .and_then(|it| it.waiting.as_ref());
            let is_urgent = waiting.is_some_and(|it| it.is_urgent)
                && published.edition != self.engine.store.edition();
            has_made_way.set(has_made_way.get() || is_urgent);
            has_made_way.get()
        };
        let earlier = mem::replace(report, TargetReport::new(self.name, self.scope));
        (report.changes, report.behind_on) = (earlier.changes, earlier.behind_on);
        report.attempt(|report| {
            let wanted = published.open()?;
            let live = Live {
                superseded: &is_superseded,
                ..self.live(published, &wanted, plan, &self.writer)
            };
            let target = self.settings.targets.named(self.name);
            let live = live.with_cluster(&published.cluster);
            live.in_cluster_view(self.follows_cluster(), |live| {
                let applied = target.map_or(Ok(()), |it| it.apply(live, report));
                // The cluster's plan may name people whom this host's does not.
                if applied.is_err() && self.follows_cluster() {
                    (report.behind_on).extend(losers(live.plan).into_iter().map(String::from));
                }
                applied
            })?
        });
        if has_made_way.get() {
            (report.behind_on).extend(losers(plan).into_iter().map(String::from));
        }
        !has_made_way.get()
    }

    /// Whether it calls for another pass although nothing has been published.
    fn is_changed_by(&self, later: &Backlog) -> bool {
        let own = &self.backlog;
        let tells_nodes = later.trouble.as_ref().map(|it| it.cause)
            != own.trouble.as_ref().map(|it| it.cause)
            || later.occasion == Occasion::Read && own.occasion != Occasion::Read;
        later.is_forced
            || later.settings != own.settings
            || self.scope == Scope::Fleet && tells_nodes
    }

    /// So that even a sync that fails tries a service again.
    fn keep_overrides_pending(&self, report: &TargetReport) {
        if self.scope == Scope::Service && self.backlog.has_overrides && report.error().is_some() {
            (self.writer.note_overrides_pending()).unwrap_or_else(|error| error!("{error}"));
        }
    }

    fn take_over(&mut self, waiting: Option<Backlog>, is_done: bool) {
        if is_done {
            let done = Backlog {
                settings: self.backlog.settings.clone(),
                ..Backlog::default()
            };
            (self.backlog, self.lasting) = (done.clone(), done);
        }
        if let Some(waiting) = waiting {
            self.backlog = mem::take(&mut self.backlog).then(&waiting);
            self.lasting = mem::take(&mut self.lasting).then(&waiting);
        }
    }
}

fn changes_since(earlier: &LiveCache, published: &Published) -> Result<Plan, TargetError> {
    earlier.verify_unchanged()?;
    let (old, new) = (earlier.bytes(), published.cache_bytes());
    let (unknown, accepted) = (Lineage::default(), published.accepted.as_ref());
    let lineage = accepted.map_or(&unknown, |it| &it.directory.lineage);
    Ok(Plan::between(
        Some(&View::open(old, None)?),
        &View::open(new, None)?,
        lineage,
    )?)
}

//! From a candidate to the next generation, and what the guard says of that. Nothing is changed.

mod cluster;
mod excused;
mod refresh;

use std::collections::BTreeSet;
use std::sync::Arc;

use sup_io::failure::Failure;
use sup_io::memory;
use sup_io::parallel::side_by_side;
use sup_model::accepted::Accepted;
use sup_model::directory::Directory;
use sup_model::findings::Finding;
use sup_model::generation::{Generation, View};
use sup_model::overrides::Overrides;
use sup_model::records::Projects;
use sup_policy::guard::{
    Approved, Circumstances, Excused, Mode, Parking, Proposal, Refused, Stalemate, Window,
};
use sup_policy::ledger::Book;
use sup_policy::local_accounts::LocalAccounts;
use sup_policy::plan::{Impact, Plan};
use sup_store::{Store, StoreError, Transaction, Writer, read_accepted};
use tracing::warn;

use crate::baseline::Baseline;
use crate::candidate::{Candidate, Content, FollowUp, Fresh};
use crate::cluster_view::ClusterView;
use crate::context::Context;
use crate::error::RunError;
use crate::host::{now, rows_here};
use crate::last_published::LastPublished;
use crate::live::Fetched;
use crate::losers::losers;
use crate::overrides;
use crate::report::TargetReport;
use crate::settings::Settings;
use crate::upstream::Upstream;
use cluster::{ClusterChange, HostSide};

/// The generation that is to be live after a run, and what it is made from.
pub struct Next {
    pub settings: Arc<Settings>,
    pub findings: Vec<Finding>,
    /// The locks and grants that go with it.
    pub overrides: Overrides,
    /// Those that hold until it is live.
    pub(crate) standing: Overrides,
    pub(crate) follow_up: Box<dyn FollowUp>,
    /// `None` if the live one is reused.
    generation: Option<Generation>,
    /// `None` if it is reused and no target needs it.
    directory: Option<Directory>,
    projects: Projects,
    /// With the upstream's own locks and grants. `None` if it is reused.
    made_with: Option<(LocalAccounts, Option<Overrides>)>,
    /// The users in the generation, less the leavers who are kept parked.
    current_users: usize,
    parking: Parking,
    /// In a dry run, what the ledger would hold.
    unsaved_book: Option<Book>,
    baseline: Result<Option<Baseline>, StoreError>,
    published: LastPublished,
    pub(crate) cluster: Option<ClusterChange>,
}

impl Next {
    /// The transaction holds the ledger's changes.
    pub fn build_or_reuse(
        candidate: Candidate,
        cx: &Context<'_>,
    ) -> Result<(Self, Transaction), RunError> {
        let (mut next, transaction) = match candidate.0 {
            Content::Changed(changed) => Self::build(changed.0, changed.1, cx)?,
            Content::Unchanged {
                settings,
                follow_up,
                findings,
                directory,
                baseline,
            } => {
                let standing = cx.store.overrides()?;
                let next = Self {
                    settings,
                    findings,
                    overrides: standing.clone(),
                    standing,
                    follow_up,
                    generation: None,
                    directory: directory.map(|it| *it),
                    projects: Projects::new(),
                    made_with: None,
                    current_users: baseline.totals.users,
                    parking: Parking::default(),
                    unsaved_book: None,
                    baseline: Ok(Some(*baseline)),
                    published: LastPublished::default(),
                    cluster: None,
                };
                (next, Transaction::default())
            }
        };
        next.view_cluster(cx.store)?;
        Ok((next, transaction))
    }

    fn view_cluster(&mut self, store: &Store) -> Result<(), RunError> {
        let cluster = self.host_side().map(|it| ClusterChange::of(&it, store));
        self.cluster = cluster.transpose()?.flatten();
        (self.cluster.iter()).for_each(|it| it.add_findings(&mut self.findings));
        Ok(())
    }

    fn host_side(&self) -> Option<HostSide<'_>> {
        Some(HostSide {
            settings: &self.settings,
            directory: self.directory.as_ref()?,
            overrides: &self.overrides,
            live: self.baseline().and_then(|it| it.open().ok()),
        })
    }

    pub(crate) fn cluster_view(&self) -> Option<&ClusterView> {
        self.cluster.as_ref()?.view()
    }

    /// Once it is live.
    pub(crate) fn keep_cluster_view(&self, writer: &Writer) -> Result<(), StoreError> {
        match self.cluster_view() {
            Some(view) => writer.keep_cluster_view(&view.kept),
            None if self.directory.is_some() => writer.remove_cluster_view(),
            None => Ok(()),
        }
    }

    pub(crate) fn take_cluster_view(&mut self) -> Option<ClusterView> {
        self.cluster.take()?.into_view()
    }

    pub(crate) fn preview_cluster(&self) -> Option<TargetReport> {
        self.cluster.as_ref().and_then(ClusterChange::preview)
    }

    fn build(
        fresh: Fresh,
        baseline: Result<Option<Baseline>, StoreError>,
        cx: &Context<'_>,
    ) -> Result<(Self, Transaction), RunError> {
        let Fresh {
            settings,
            admitted,
            projects,
            local,
            mut ledger,
            inherited,
            published,
            follow_up,
        } = fresh;
        let ((directory, mut findings), writer) = (admitted.without_origins(), cx.writer);
        let standing = cx.store.overrides()?;
        let overrides = list_for(&standing, inherited.as_ref(), &directory, &settings);
        let rows = rows_here(&overrides);
        let unsaved_book = ledger.take_if(|_| writer.is_none()).map(|it| it.book);
        let prepare = || {
            let prepared = ledger
                .zip(writer)
                .map(|(ledger, writer)| ledger.prepare(writer));
            memory::give_back();
            prepared
        };
        let now = now();
        let encode = || {
            let contents = settings.view(&local, &directory, &rows, now, &mut findings)?;
            let generation = Generation::encode(&contents, &directory)?;
            let parking = Parking::of(&directory, &contents, now);
            Ok::<_, RunError>((
                generation,
                contents.users.len() - parking.leavers(),
                parking,
            ))
        };
        let (encoded, ledger) = side_by_side(encode, prepare);
        let (generation, current_users, parking) = encoded?;
        memory::give_back();
        findings.retain(Finding::may_be_shown);
        findings.sort_unstable();
        let ledger = ledger.transpose().map_err(StoreError::from)?;
        let next = Self {
            settings,
            findings,
            overrides,
            standing,
            follow_up,
            generation: Some(generation),
            directory: Some(directory),
            projects,
            made_with: Some((local, inherited)),
            current_users,
            parking,
            unsaved_book,
            baseline,
            published,
            cluster: None,
        };
        Ok((next, ledger.unwrap_or_default().into()))
    }

    pub fn fetched(&self) -> Option<Fetched<'_>> {
        Some(Fetched {
            directory: self.directory.as_ref()?,
            findings: &self.findings,
            projects: &self.projects,
            access: &self.settings.access,
            unsaved_book: self.unsaved_book.as_ref(),
        })
    }

    /// The live generation, if there is a sound one.
    pub(crate) fn baseline(&self) -> Option<&Baseline> {
        self.baseline.as_ref().ok()?.as_ref()
    }

    pub(crate) fn open(&self) -> Result<View<'_>, sup_cache::Error> {
        match (&self.generation, self.baseline()) {
            (Some(generation), _) => generation.open(),
            (None, Some(live)) => live.open(),
            (None, None) => Err(sup_cache::Error::NotACache),
        }
    }

    /// Compares it with the live generation.
    pub(crate) fn propose(&self) -> Result<Proposal<'_>, RunError> {
        match &self.baseline {
            Err(StoreError::Flawed { path, flaw }) => {
                warn!(
                    "{} is unusable, so the guard has nothing to compare with: {flaw}",
                    path.display()
                );
            }
            Err(error) => return Err(Failure::fatal(error.to_string()).into()),
            Ok(_) => {}
        }
        let baseline = self.baseline();
        let totals = baseline.map(|it| it.totals).unwrap_or_default();
        let Some((next, directory)) = self.generation.as_ref().zip(self.directory.as_ref()) else {
            return Ok(Proposal::keeping(totals));
        };
        let live = baseline.map(Baseline::open).transpose()?;
        if let Some(same) = live
            .as_ref()
            .and_then(|live| Proposal::repeating(live, totals, next))
        {
            return Ok(same);
        }
        let rest = || baseline.iter().for_each(|it| it.cache.rest());
        Ok(Proposal::replacing(
            live.as_ref(),
            next,
            &directory.lineage,
            rest,
        )?)
    }

    pub(crate) fn judge<'a>(
        &self,
        proposal: Proposal<'a>,
        window: Option<&Window>,
        upstream: &dyn Upstream,
        cx: &Context<'_>,
    ) -> Result<Approved<'a>, Box<Refused<'a>>> {
        let cluster = self.cluster.as_ref();
        let own_part_in_cluster = || cluster?.own_impact(&self.host_side()?, upstream, cx);
        let circumstances = Circumstances {
            current_users: self.current_users,
            findings: &self.findings,
            parking: &self.parking,
            excused: &match proposal.is_same() {
                true => Excused::default(),
                false => excused::load(cx.store),
            },
            passed: &Vec::from_iter(self.standing.passed_the_guard()),
            own_part: &|all| (self.follow_up).own_impact(&self.baseline()?.open().ok()?, all, cx),
            impact_elsewhere: &|| {
                (self.impact_on_fleet(cx)).or_else(|| self.impact_since_backup(cx))
            },
            cluster: cluster.and_then(|it| it.impact(&self.settings, &own_part_in_cluster)),
            window,
            of_sources: self.follow_up.objections(),
        };
        let mode = Mode {
            force: cx.options.force,
            strict: cx.options.strict,
        };
        self.settings.guard.judge(proposal, &circumstances, mode)
    }

    /// Once it is live. A reused generation parks the same people for the same reasons.
    pub(crate) fn note_parking(&self, plan: &Plan, store: &Store, writer: &Writer) {
        if self.generation.is_some() {
            excused::update(&self.parking, &plan.impact, store, writer);
        }
    }

    /// A reused directory has been judged before.
    fn impact_on_fleet(&self, cx: &Context<'_>) -> Option<Impact> {
        let directory = self.generation.as_ref().and(self.directory.as_ref())?;
        let last = self.last_published(cx.store)?;
        (last != directory).then(|| Impact::between_directories(last, directory, now()))
    }

    /// For a publisher's log. What the nodes lack after a failed upload has been logged already, so
    /// it compares with the last directory that was accepted.
    pub(crate) fn changes_elsewhere(&self, plan: &Plan, store: &Store) -> Option<Plan> {
        let directory = self.generation.as_ref().and(self.directory.as_ref())?;
        self.settings.targets.reach_fleet().then_some(())?;
        let since = |last: &Directory| plan.elsewhere(last, directory, now());
        if let Some(last) = self.published.as_accepted() {
            return (last != directory).then(|| since(last));
        }
        let accepted = read_accepted(&store.accepted_folder()).map(|it| it.directory);
        let last = accepted.as_ref().or_else(|| self.last_published(store));
        Some(since(last.unwrap_or(&Directory::default())))
    }

    /// A restored host has no cache, but its backup had.
    fn impact_since_backup(&self, cx: &Context<'_>) -> Option<Impact> {
        let directory = self
            .directory
            .as_ref()
            .filter(|_| self.baseline().is_none())?;
        let (backed_up, next) = (cx.store.guard_baseline()?, self.open().ok()?);
        let backed_up = View::open(&backed_up, None).ok()?;
        let plan = Plan::between(Some(&backed_up), &next, &directory.lineage);
        let (mut impact, excused) = (plan.ok()?.impact, excused::load(cx.store));
        (impact.parked).retain(|it| self.parking.counts(it.uid, &excused));
        Some(impact)
    }

    fn last_published(&self, store: &Store) -> Option<&Directory> {
        self.published.get(&self.settings, store)
    }

    /// For a run that the guard has refused: the list, with those whom the source has disabled.
    pub(crate) fn with_disabled(&self, window: Option<&Window>, cx: &Context<'_>) -> Overrides {
        let live = self.baseline().and_then(|it| it.open().ok());
        let cluster = self.cluster.as_ref().and_then(ClusterChange::live);
        let passing = self.directory.as_ref().zip(live).map(|(refused, live)| {
            self.settings.guard.disabled_that_pass(&Stalemate {
                refused,
                live: &live.cache,
                cluster: cluster.as_ref().map(|it| &it.cache),
                sent: self.last_published(cx.store),
                overrides: &self.standing,
                window,
                now: now(),
            })
        });
        let standing = self.standing.iter().cloned();
        standing.chain(passing.into_iter().flatten()).collect()
    }

    /// Everybody from whom it would take something, here or on other nodes.
    pub(crate) fn losers(&self, plan: &Plan, cx: &Context<'_>) -> Vec<String> {
        let plans = [plan]
            .into_iter()
            .chain(self.cluster.iter().filter_map(ClusterChange::plan));
        let mut names = BTreeSet::from_iter(plans.flat_map(losers).map(String::from));
        if let Some(directory) = &self.directory {
            let targets = self.settings.targets.iter();
            names.extend(targets.flat_map(|it| it.losers_elsewhere(directory, cx.store)));
        }
        names.into_iter().collect()
    }

    /// With all that the targets need of it.
    pub(crate) fn into_findings(self) -> (Vec<Finding>, Option<Accepted>) {
        let accepted = self.directory.map(|directory| Accepted {
            directory,
            findings: self.findings.clone(),
            projects: self.projects,
            ..Accepted::default()
        });
        (self.findings, accepted)
    }
}

fn list_for(
    standing: &Overrides,
    inherited: Option<&Overrides>,
    directory: &Directory,
    settings: &Settings,
) -> Overrides {
    let mut list = standing.clone();
    inherited.inspect(|it| list.inherit(it));
    overrides::after_read(&list, directory, settings)
}

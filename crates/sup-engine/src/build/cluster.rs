//! What a run makes of the cluster's view, and what the guard is told of that.

use sup_cache::{Grant, OverrideRow};
use sup_io::failure::Failure;
use sup_model::checked::Moment;
use sup_model::directory::Directory;
use sup_model::findings::{Finding, Problem};
use sup_model::generation::{Generation, View};
use sup_model::overrides::Overrides;
use sup_policy::access::Access;
use sup_policy::guard::{ClusterImpact, Parking};
use sup_policy::overrides::Amendment;
use sup_policy::plan::{Impact, Plan};
use sup_store::{
    KeptView, Store, StoreError, ViewNotes, Writer, expects_cluster_view, read_cluster_view,
};
use tracing::warn;

use super::excused;
use crate::cluster_view::ClusterView;
use crate::context::Context;
use crate::error::RunError;
use crate::host::{local_accounts, now, rows_here};
use crate::report::{Scope, TargetReport};
use crate::settings::{Audience, Settings};
use crate::upstream::Upstream;

/// What the run has for this host's own view.
pub struct HostSide<'a> {
    pub settings: &'a Settings,
    pub directory: &'a Directory,
    pub overrides: &'a Overrides,
    pub live: Option<View<'a>>,
}

pub struct ClusterChange {
    /// Where `[cluster]` has just been taken out, this is the host's view.
    next: ClusterView,
    is_configured: bool,
    before: Before,
    users_left: usize,
    /// All of them, where the view keeps only some.
    findings: Vec<Finding>,
    is_same: bool,
}

/// What the services have followed so far.
enum Before {
    HostsView,
    Kept(KeptView),
    Lost,
}

impl Before {
    fn load(host: &HostSide<'_>, store: &Store) -> Result<Self, RunError> {
        let (folder, mut targets) = (store.accepted_folder(), host.settings.targets.iter());
        if expects_cluster_view(&folder) {
            return Ok(read_cluster_view(&folder).map_or(Self::Lost, Self::Kept));
        }
        let adopted = (!store.has_accepted()).then(|| targets.find_map(|it| it.adopted(store)));
        match adopted.flatten() {
            Some((directory, defaults)) => Self::of_snapshot(&directory, defaults, host, store),
            None => Ok(Self::HostsView),
        }
    }

    /// A restored publisher has kept no view, but its snapshot says what the nodes have.
    fn of_snapshot(
        directory: &Directory,
        defaults: String,
        host: &HostSide<'_>,
        store: &Store,
    ) -> Result<Self, RunError> {
        let (settings, now) = (host.settings, now());
        let access = Access::of_defaults(&defaults).map_err(Failure::fatal)?;
        let audience = Audience {
            access: &access,
            ..settings.cluster_audience()
        };
        let (local, rows) = (local_accounts()?, rows(settings, host.overrides));
        let contents =
            settings.view_for(audience, &local, directory, &rows, now, &mut Vec::new())?;
        Ok(Self::Kept(KeptView {
            generation: Generation::encode(&contents, directory)?,
            notes: ViewNotes {
                settings: defaults,
                made_at: now.second(),
                findings: Vec::new(),
                excused: excused::load(store),
            },
        }))
    }

    fn kept(&self) -> Option<&KeptView> {
        match self {
            Self::Kept(kept) => Some(kept),
            Self::HostsView | Self::Lost => None,
        }
    }

    /// The plan from it to `next`, which was made under `rows`. No lock or grant is part of that.
    fn plan_to(
        &self,
        next: &Generation,
        rows: &[OverrideRow],
        host: &HostSide<'_>,
    ) -> Result<Plan, RunError> {
        let (next, kept) = (next.open()?, self.kept().map(|it| it.generation.open()));
        let kept = kept.transpose()?;
        let before = match self {
            Self::HostsView => host.live.as_ref(),
            Self::Kept(_) | Self::Lost => kept.as_ref(),
        };
        let mut amended = None;
        if let Some(before) = before
            && let Some(amendment) = Amendment::of(&before.cache, rows)?
        {
            amended = Some(amendment.apply(before, Some(&next), |_| None)?);
        }
        let amended = (amended.as_ref().map(|it| it.generation().open())).transpose()?;
        let before = amended.as_ref().or(before);
        Ok(Plan::between(before, &next, &host.directory.lineage)?)
    }
}

fn has_login(view: &View<'_>, uid: u32) -> bool {
    let user = view.cache.user_by_uid(uid).ok().flatten();
    user.is_some_and(|it| (view.cache.account(&it)).is_ok_and(|it| it.grant != Grant::Parked))
}

/// Those under which the services' view is made.
fn rows(settings: &Settings, overrides: &Overrides) -> Vec<OverrideRow> {
    match settings.cluster {
        Some(_) => overrides.rows(None, now()),
        None => rows_here(overrides),
    }
}

impl ClusterChange {
    /// `None` on a host that has no `[cluster]`, and had none.
    pub fn of(host: &HostSide<'_>, store: &Store) -> Result<Option<Self>, RunError> {
        let (settings, directory, before) =
            (host.settings, host.directory, Before::load(host, store)?);
        let cluster = settings.cluster.as_ref();
        match before {
            Before::HostsView if cluster.is_none() => return Ok(None),
            Before::Lost => {
                warn!("the cluster's view is lost, so the guard cannot compare with it")
            }
            _ if cluster.is_some() && !settings.targets.need_directory() => {
                warn!(
                    "[cluster] has no effect, since this host has no [target]. Its own logins follow [access]"
                );
            }
            _ => {}
        }
        let (local, rows, now) = (local_accounts()?, rows(settings, host.overrides), now());
        let (audience, mut findings) = (settings.cluster_audience(), Vec::new());
        let contents = settings.view_for(audience, &local, directory, &rows, now, &mut findings)?;
        let mut generation = Generation::encode(&contents, directory)?;
        // Only a service has any use for the hashes.
        if !settings.targets.iter().any(|it| it.follows_cluster()) {
            generation.passwords = None;
        }
        let parking = Parking::of(directory, &contents, now);
        let users_left = contents.users.len() - parking.leavers();
        drop(contents);

        let same = (before.kept()).filter(|it| {
            (&it.generation.cache, &it.generation.passwords)
                == (&generation.cache, &generation.passwords)
        });
        let mut plan = match same {
            Some(_) => Plan::default(),
            None => before.plan_to(&generation, &rows, host)?,
        };
        let kept_excused = before.kept().map(|it| it.notes.excused.clone());
        let excused = kept_excused.unwrap_or_else(|| excused::load(store));
        (plan.impact.parked).retain(|it| parking.counts(it.uid, &excused));
        let may_cost_a_grant =
            |it: &&Finding| it.is_refusal() || matches!(it.problem, Problem::GrantsNothing(_));
        let notes = ViewNotes {
            settings: cluster.map(|it| it.text.clone()).unwrap_or_default(),
            made_at: same.map_or(now.second(), |it| it.notes.made_at),
            findings: findings.iter().filter(may_cost_a_grant).cloned().collect(),
            excused: parking.excused(&excused, &plan.impact),
        };
        let access = Access::of_defaults(&notes.settings).map_err(Failure::fatal)?;
        Ok(Some(Self {
            is_same: same.is_some(),
            next: ClusterView {
                kept: KeptView { generation, notes },
                plan: Some(plan),
                access,
            },
            is_configured: cluster.is_some(),
            before,
            users_left,
            findings,
        }))
    }

    /// `None` if the services are to follow the host's view.
    pub fn view(&self) -> Option<&ClusterView> {
        self.is_configured.then_some(&self.next)
    }

    pub fn into_view(self) -> Option<ClusterView> {
        self.is_configured.then_some(self.next)
    }

    pub fn plan(&self) -> Option<&Plan> {
        self.next.plan.as_ref()
    }

    pub fn is_same(&self) -> bool {
        self.is_same
    }

    /// Unless the services have followed the host's view so far.
    pub fn live(&self) -> Option<View<'_>> {
        self.before.kept()?.generation.open().ok()
    }

    /// Adds what is amiss with the cluster's lists, unless the host's own have the same flaw.
    pub fn add_findings(&self, all: &mut Vec<Finding>) {
        let of_lists = self
            .findings
            .iter()
            .filter(|it| it.problem.is_about_access());
        for finding in of_lists {
            let for_cluster = Finding {
                problem: Problem::ForCluster(finding.problem.clone().into()),
                ..finding.clone()
            };
            if !all.contains(finding) && !all.contains(&for_cluster) {
                all.push(for_cluster);
            }
        }
    }

    pub fn impact<'a>(
        &'a self,
        settings: &Settings,
        own_part: &'a dyn Fn() -> Option<Impact>,
    ) -> Option<ClusterImpact<'a>> {
        let approved = self.before.kept().map(|it| &it.notes.settings);
        Some(ClusterImpact {
            impact: &self.plan()?.impact,
            users_left: (!self.is_same).then_some(self.users_left),
            findings: &self.findings,
            has_new_settings: !settings.is_admitted_elsewhere
                && approved != Some(&self.next.kept.notes.settings),
            is_published: (settings.targets.iter()).any(|it| it.scope() == Scope::Fleet),
            own_part,
        })
    }

    /// On a node: what its settings and accounts of today would make of the last snapshot.
    pub fn own_impact(
        &self,
        host: &HostSide<'_>,
        upstream: &dyn Upstream,
        cx: &Context<'_>,
    ) -> Option<Impact> {
        host.settings.is_admitted_elsewhere.then_some(())?;
        let last = upstream.accepted(&cx.store.accepted_folder(), host.settings)?;
        let settings = cx.config.settings_under(&last.defaults).ok()?;
        let made_at = self.before.kept().map(|it| it.notes.made_at);
        let (local, rows) = (local_accounts().ok()?, rows(&settings, host.overrides));
        let (audience, then) = (
            settings.cluster_audience(),
            made_at.map_or(now(), Moment::of_second),
        );
        let directory = &last.directory;
        let contents = settings.view_for(audience, &local, directory, &rows, then, &mut Vec::new());
        let again = Generation::encode(&contents.ok()?, directory).ok()?;
        Some(self.before.plan_to(&again, &rows, host).ok()?.impact)
    }

    /// For a dry run, whose own plan shows only this host's cache.
    pub fn preview(&self) -> Option<TargetReport> {
        let (mut report, plan) = (TargetReport::new("cluster", Scope::Fleet), self.plan()?);
        let next = self.next.generation().open().ok();
        for it in &plan.demotions {
            let keeps_login = next.as_ref().is_some_and(|view| has_login(view, it.uid));
            let lost = if keeps_login { "sudo" } else { "login" };
            report.changes.push(format!("take {lost} from {}", it.name));
        }
        for it in plan.users.added.iter().chain(&plan.users.changed) {
            let name = it.name.as_str();
            (report.changes).extend(it.raised_to.map(|grant| format!("give {name} {grant}")));
        }
        Some(report)
    }

    /// Before the cache is replaced. When a hold ends, the file may be from before the rollback.
    pub fn void_earlier(&self, lifts_hold: bool, writer: &Writer) -> Result<(), StoreError> {
        match self.is_same && !lifts_hold {
            true => Ok(()),
            false => writer.void_cluster_view(),
        }
    }
}

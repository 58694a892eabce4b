//! What this host's settings make of a directory, as in a sync.

use std::collections::BTreeSet;

use sup_cache::Contents;
use sup_engine::Settings;
use sup_model::directory::Directory;
use sup_model::findings::Finding;
use sup_model::nesting::TooManyMemberships;
use sup_model::origin::Origin;
use sup_model::overrides::Overrides;
use sup_policy::access::Access;
use sup_policy::local_accounts::LocalAccounts;
use sup_policy::obstacles::Decision;

pub struct HostView<'a> {
    settings: &'a Settings,
    directory: &'a Directory,
    contents: Contents<'a>,
    pub findings: Vec<Finding>,
    cluster_access: Option<Access>,
}

impl<'a> HostView<'a> {
    pub fn of(
        settings: &'a Settings,
        local: &'a LocalAccounts,
        directory: &'a Directory,
        mut findings: Vec<Finding>,
        overrides: &Overrides,
    ) -> Result<Self, TooManyMemberships> {
        let (rows, now) = (sup_engine::rows_here(overrides), sup_engine::now());
        let mut own = Vec::new();
        let contents = settings.view(local, directory, &rows, now, &mut own)?;
        // Those that a sync has kept include the findings of its own view.
        let known = BTreeSet::from_iter(&findings);
        own.retain(|it| !known.contains(it));
        findings.extend(own);
        Ok(Self {
            contents,
            cluster_access: cluster_access(settings),
            settings,
            directory,
            findings,
        })
    }

    pub fn decision<'b>(
        &'b self,
        user_origins: &'b [Option<Origin>],
        is_certain: bool,
    ) -> Decision<'b> {
        Decision {
            directory: self.directory,
            user_origins,
            contents: &self.contents,
            findings: &self.findings,
            access: &self.settings.access,
            cluster_access: self.cluster_access.as_ref(),
            rules: &self.settings.accounts,
            empty_login: self.settings.empty_login.as_ref(),
            is_admitted_elsewhere: self.settings.is_admitted_elsewhere,
            is_certain,
        }
    }
}

/// As it holds on the nodes that override none of it.
fn cluster_access(settings: &Settings) -> Option<Access> {
    let own = (settings.cluster.as_ref()).filter(|_| !settings.is_admitted_elsewhere);
    Access::of_defaults(own.map_or(&settings.cluster_defaults, |it| &it.text)).ok()
}

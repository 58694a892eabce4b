//! Gathers the evidence about one user, for `obstacles` to judge.

use sup_cache::{Record, User};
use sup_engine::Live;
use sup_io::text::lossy;
use sup_model::findings::IdField;
use sup_model::generation::View;
use sup_model::overrides::Overrides;
use sup_node::KeyMethod;
use sup_policy::ledger::State;
use sup_policy::obstacles::{
    Decision, Evidence, HostFacts, Obstacle, Obstacles, Overridden, obstacles,
};
use sup_store::Store;

use super::cached::{Cached, shell_fault};
use super::explanation::Explanation;
use super::host;
use super::inputs::Inputs;
use super::subject::{Identity, Subject};
use crate::doctor;
use crate::health::Health;

pub struct Login<'a> {
    pub inputs: &'a Inputs,
    pub store: &'a Store,
    pub view: Option<&'a View<'a>>,
    /// `None` for whoever may not read the list.
    pub overrides: Option<&'a Overrides>,
    pub decision: Option<&'a Decision<'a>>,
    pub dry_run: Option<Live<'a>>,
}

impl<'a> Login<'a> {
    fn cached(&self, subject: &Subject) -> Option<Cached<'a>> {
        Cached::find(self.view?, subject.own_name()?).ok()?
    }

    pub fn overridden(&self, subject: &Subject) -> Overridden<'a> {
        let is_called = |it: &str| subject.is_called(it);
        let uid = match subject.identity {
            Identity::Id(uid) => Some(uid),
            _ => (self.cached(subject).map(|it| it.served.uid))
                .or_else(|| self.decision?.uid_of(&is_called)),
        };
        let rows = self.view.into_iter().flat_map(|it| it.cache.overrides());
        Overridden::of(uid, &is_called, rows.flatten(), self.overrides)
    }

    pub fn obstacles(
        &self,
        subject: &Subject,
        renamed_to: Option<&str>,
        not_checked: &mut Explanation,
    ) -> Obstacles {
        let now = sup_engine::now();
        let cached = self.cached(subject);
        let served = cached.as_ref().map(|it| &it.served);
        let active = cached.as_ref().filter(|it| it.served.is_active_at(now));
        let shell_fault = |shell: &str| shell_fault(shell, active);
        let keys = (self.inputs.config.as_ref()).and_then(|it| it.node.switches.ssh_keys);
        let mut facts = HostFacts {
            sync_fault: (active.is_none())
                .then(|| host::sync_fault(Health::examine(self.store, None)))
                .flatten(),
            wants_keys: keys.is_some(),
            keys_lapse: (self
                .store
                .keys_lapse()
                .filter(|_| keys != Some(KeyMethod::File)))
            .map(|it| it.to_string()),
            ..HostFacts::new(&shell_fault)
        };
        let is_local = subject
            .own_name()
            .is_some_and(|it| self.inputs.local.has_user(it));
        // sshd passes no SUP_DIR on, so a cache in another folder has no part in this host's logins.
        if let Some((view, active)) = self.view.zip(active)
            && self.store.is_the_default()
            && !is_local
        {
            self.ask_host(view, &active.user, keys, &mut facts, not_checked);
        }
        let holders = self
            .inputs
            .book
            .iter()
            .flat_map(|it| it.register(IdField::Uid).iter());
        let latest = holders
            .filter(|it| subject.is_holder(it))
            .max_by_key(|it| (it.state.holds_name(), it.since));
        let mut found = obstacles(&Evidence {
            name: &subject.name,
            is_called: &|it| subject.is_called(it),
            record: subject.record(),
            served: (self.inputs.live.as_ref().map(|_| served)).map_err(String::as_str),
            overridden: &self.overridden(subject),
            decision: self.decision,
            renamed_to,
            has_left: latest.is_some_and(|it| matches!(it.state, State::Left | State::Disabled)),
            host: &facts,
            now,
        });
        if is_local {
            (found.present).retain(|it| {
                !matches!(
                    it,
                    Obstacle::NoRecord
                        | Obstacle::NotInSnapshot
                        | Obstacle::NotInCache
                        | Obstacle::NoCache(_)
                )
            });
        }
        found
    }

    fn ask_host(
        &self,
        view: &View<'a>,
        user: &User<'a>,
        keys: Option<KeyMethod>,
        facts: &mut HostFacts<'_>,
        not_checked: &mut Explanation,
    ) {
        let (name, is_root) = (lossy(user.name()), sup_io::host::is_root());
        facts.nologin_file = host::nologin_file();
        let lookup = doctor::lookup_fault(&view.cache, user, is_root);
        facts.lookup_fault = lookup
            .map_err(|error| not_checked.say("lookup", error))
            .ok()
            .flatten();
        if !is_root {
            return not_checked.say("sshd", "only root may ask for its settings");
        }
        facts.sshd = host::sshd(&name, keys, not_checked);
        let followed = (self.inputs.config.as_ref().zip(self.dry_run))
            .filter(|_| keys == Some(KeyMethod::File));
        facts.key_file_fault =
            followed.and_then(|(config, live)| host::key_file_fault(&name, config, live));
    }
}

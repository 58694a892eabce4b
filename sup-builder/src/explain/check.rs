//! Whether somebody may log in here. The verdict comes from what anybody can read, so that it is the
//! same for all who ask. What only root can read adds the reasons.

use std::path::Path;

use sup_cache::Grant;
use sup_cache::file::PASSWORDS_NAME;
use sup_model::checked::Moment;
use sup_model::generation::View;
use sup_model::overrides::Overrides;
use sup_policy::local_accounts::LocalAccounts;
use sup_policy::obstacles::{
    Decision, Doubt, Evidence, HostFacts, Obstacle, Obstacles, Overridden, Stops, obstacles,
};
use sup_store::{LiveCache, Store};

use super::answer::{Access, Answer, Verdict};
use super::cached::{Cached, shell_fault};
use super::explanation::Explanation;
use super::subject::is_same;
use super::view::HostView;
use super::{glibc, host, stored};
use crate::context::Context;

/// Without `wants_reasons` it reads nothing but what the verdict needs.
pub fn check(name: &str, wants_reasons: bool, context: &Context) -> Answer {
    answer(name, wants_reasons, context).unwrap_or_else(|why| Answer::cannot_tell(name, why))
}

fn answer(name: &str, wants_reasons: bool, context: &Context) -> Result<Answer, Obstacle> {
    let store = &context.store;
    let local = sup_engine::local_accounts().map_err(|it| Doubt::Failed(it.to_string()))?;
    if local.has_user(name) {
        return Err(Doubt::Local.into());
    }
    let live = sound_cache(store).map_err(Doubt::Cache)?;
    let flawed = |error| Doubt::Cache(live.flawed(error).to_string());
    let passwords = store.live_passwords().map(|it| it.0);
    let view = View::open(live.bytes(), passwords.as_deref()).map_err(flawed)?;
    let cached = Cached::find(&view, name).map_err(flawed)?;
    let (cached, now) = (cached.as_ref(), sup_engine::now());
    let shell_fault = |shell: &str| shell_fault(shell, cached);
    let mut facts = HostFacts {
        wants_keys: true,
        keys_lapse: store.keys_lapse().map(|it| it.to_string()),
        ..HostFacts::new(&shell_fault)
    };
    // sshd passes no SUP_DIR on, so a cache in another folder has no part in this host's logins.
    if store.is_the_default() {
        let own = cached.filter(|it| it.served.name == name);
        facts.lookup_fault = glibc::lookup_fault(name, own.map(|it| &it.user))?;
        facts.nologin_file = host::nologin_file();
        let depends_on_pam = own.map(|it| facts.depends_on_pam(&it.served, now));
        // That finding would hide a lapse, which the verdict goes by.
        let looks_at_keys = wants_reasons && facts.keys_lapse.is_none();
        facts.sshd = depends_on_pam.map(|it| host::sshd_without_rules(name, it, looks_at_keys));
    }
    let list = wants_reasons.then(|| stored::overrides(store)).flatten();
    let case = Case {
        name,
        view: &view,
        cached,
        list: list.as_ref(),
        host: &facts,
        now,
    };
    let mut answer = case.answer(None);
    if let Verdict::Yes(_) = answer.verdict {
        let hides_passwords = view.cache.has_passwords() && passwords.is_none();
        if let Some(doubt) = case.doubt(&answer.obstacles, hides_passwords, store) {
            return Err(doubt);
        }
    }
    let is_vague = |it: &Obstacle| matches!(it, Obstacle::Parked | Obstacle::NotInCache);
    if wants_reasons
        && answer.obstacles.present.iter().any(is_vague)
        && let Some(told) = case.by_the_last_sync(&local, context)
        && matches!(told.verdict, Verdict::No)
    {
        answer = told;
        let caveat = "as of the last sync that published. `sup-builder explain` asks it afresh";
        answer.facts.say("source", caveat);
    }
    Ok(answer)
}

/// One that is whole, and that the module takes in every user's processes.
fn sound_cache(store: &Store) -> Result<LiveCache, String> {
    if store.is_the_default() && store.is_closed_to_others() {
        return Err("other users than its owner cannot enter the cache's folder".into());
    }
    let checked = store.served().and_then(|live| {
        live.check_access()?;
        live.cache()?;
        sup_cache::verify_checksum(live.bytes()).map_err(|flaw| live.flawed(flaw))?;
        Ok(live)
    });
    checked.map_err(|error| error.to_string())
}

struct Case<'a> {
    name: &'a str,
    view: &'a View<'a>,
    cached: Option<&'a Cached<'a>>,
    list: Option<&'a Overrides>,
    host: &'a HostFacts<'a>,
    now: Moment,
}

impl Case<'_> {
    fn answer(&self, decision: Option<&Decision<'_>>) -> Answer {
        let is_called = |it: &str| is_same(it, self.name);
        let served = self.cached.map(|it| &it.served);
        let uid = served.map(|it| it.uid);
        let uid = uid.or_else(|| decision?.uid_of(&is_called));
        let rows = self.view.cache.overrides().flatten();
        let overridden = Overridden::of(uid, &is_called, rows, self.list);
        let obstacles = obstacles(&Evidence {
            name: self.name,
            is_called: &is_called,
            record: None,
            served: Ok(served),
            overridden: &overridden,
            decision,
            renamed_to: None,
            has_left: false,
            host: self.host,
            now: self.now,
        });
        let mut facts = Explanation::default();
        stored::grants(&overridden, self.now, &mut facts);
        Answer {
            name: self.name.into(),
            verdict: match self.cached.filter(|_| !obstacles.stop(Stops::Login)) {
                Some(cached) => Verdict::Yes(self.access(cached)),
                None => Verdict::No,
            },
            facts,
            obstacles,
        }
    }

    fn access(&self, cached: &Cached<'_>) -> Access {
        let (level, until) = (cached.served.grant, cached.served.end());
        let sudo_end = self.view.cache.sudo_end(&cached.user);
        let sudo_end = sudo_end.map(Moment::of_second);
        let has_lost_sudo = sudo_end.is_some_and(|end| end <= self.now);
        Access {
            level: if has_lost_sudo { Grant::Login } else { level },
            until,
            sudo_until: sudo_end.filter(|&end| !has_lost_sudo && until.is_none_or(|it| end < it)),
        }
    }

    /// What may stop somebody in whose way nothing was found.
    fn doubt(&self, found: &Obstacles, hides_passwords: bool, store: &Store) -> Option<Obstacle> {
        let lapse = (found.present.iter()).find(|it| matches!(it, Obstacle::KeysLapsed(_)));
        let shell = &self.cached?.served.shell;
        if hides_passwords && store.folder().join(PASSWORDS_NAME).exists() {
            Some(Doubt::RootOnly("whether their password is due for change").into())
        } else if Path::new(&**shell).try_exists().is_err() {
            Some(Doubt::RootOnly("whether their shell is installed").into())
        } else {
            lapse.cloned()
        }
    }

    /// `None` unless both the configuration and the accepted directory can be read.
    fn by_the_last_sync(&self, local: &LocalAccounts, context: &Context) -> Option<Answer> {
        let (list, config) = (self.list?, context.load_config().ok()?);
        let (folder, settings) = (context.store.accepted_folder(), &config.settings);
        let accepted = config.input.upstream().accepted(&folder, settings)?;
        let (directory, findings) = (&accepted.directory, accepted.findings);
        let view = HostView::of(settings, local, directory, findings, list).ok()?;
        Some(self.answer(Some(&view.decision(&[], true))))
    }
}

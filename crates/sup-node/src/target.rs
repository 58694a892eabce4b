//! This host as a target of each sync.

use sup_engine::{Checks, Live, Observation, Scope, Subject, Target, TargetError, TargetReport};
use sup_store::{Store, Transaction};

use crate::homes::key_files::{self, KeyFiles};
use crate::settings::{NAME, NodeSettings, Role, Switches};
use crate::{automount, revocation, setup, subids, sudo_rules, sudoers, sudoers_file};

impl Target for NodeSettings {
    fn name(&self) -> &'static str {
        NAME
    }

    fn scope(&self) -> Scope {
        Scope::Host
    }

    fn is_in_use(&self, store: &Store) -> bool {
        let applied = setup::applied(store);
        !self.pending(applied, store).is_empty()
            || applied.is_some_and(Switches::goes_beyond_users)
            || self.end_processes
            || sudoers::FILE.is_kept_by(store)
            || sudoers_file::OF_RULES.is_kept_by(store)
            || self.switches.subids
            || subids::is_kept_by(store)
            || self.switches.automount
            || automount::is_kept_by(store)
            || key_files::is_kept(store)
            || revocation::is_pending(store)
            || revocation::has_lock_to_follow(store)
    }

    fn awaits_source(&self, store: &Store) -> bool {
        revocation::is_pending(store)
    }

    fn announce(&self, live: Live<'_>, transaction: &mut Transaction) {
        revocation::announce(self, live, transaction);
    }

    fn explain(&self, subject: Subject<'_>, live: Live<'_>) -> Vec<String> {
        [
            sudo_rules::explain(self, subject, live),
            subids::explain(self, subject, live),
            automount::explain_home(self, subject, live).unwrap_or_default(),
        ]
        .concat()
    }

    /// Ways in are closed before processes are ended.
    fn apply(&self, live: Live<'_>, report: &mut TargetReport) -> Result<(), TargetError> {
        let (wanted, mut applied) = (self.switches, setup::applied(live.store));
        let pending = self.pending(applied, live.store);
        // Other hosts may have these switches, and these homes, without ever having been set up.
        let seems_set_up = || self.role == Role::Alone && setup::seems_done(live.store);
        let (store, writer) = (live.store, live.writer());
        let mut files = KeyFiles::open(wanted, applied, seems_set_up, store, writer, report);
        files.note_newcomers(live.plan);
        if !pending.is_empty() && applied.is_some() && self.role == Role::Follower {
            report.attempt(|report| {
                setup::follow(wanted, live, report)?;
                files.note_setup();
                Ok(())
            });
            applied = setup::applied(live.store);
        } else if !pending.is_empty() {
            report.warnings.push(format!(
                "this host is not set up as [node] {} says. Run `sup-builder setup`",
                pending.join(", ")
            ));
        }
        let applied = applied.unwrap_or_default();
        report.attempt(|report| Ok(sudoers::follow(wanted.sudo, applied.sudo, live, report)?));
        report.attempt(|report| Ok(sudo_rules::follow(self, applied.sudo_rules, live, report)?));
        let (cache, makes_homes) = (Some(&live.wanted.cache), wanted.homes && applied.homes);
        report.attempt(|report| {
            files.follow(cache, makes_homes, live.is_forced, report)?;
            Ok(())
        });
        report.attempt(|report| subids::apply(self, live, report));
        report.attempt(|report| revocation::follow(self, live, report));
        automount::follow(self, live, report)
    }

    fn check(&self, live: Live<'_>) -> Vec<Observation> {
        let mut checks = Checks::default();
        automount::check(self, live, &mut checks);
        subids::check(self, live, &mut checks);
        checks.observations
    }
}

impl NodeSettings {
    /// The keys that `setup` has yet to apply.
    fn pending(&self, applied: Option<Switches>, store: &Store) -> Vec<&'static str> {
        let wanted = self.switches;
        let mut keys = match (applied, self.role) {
            (Some(applied), _) => return wanted.differences(applied),
            (None, Role::Publisher) => return Vec::new(),
            (None, _) => Switches {
                users: true,
                ..wanted
            }
            .differences(Switches::HAND_MADE),
        };
        // These need no wiring, and wait only for this host's first `setup`.
        keys.extend((wanted.subids && !subids::is_on(self, store)).then_some("subids"));
        keys.extend((wanted.automount && !automount::is_on(self, store)).then_some("automount"));
        keys
    }
}

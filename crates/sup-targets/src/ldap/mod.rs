//! `[target.ldap]`: accounts and groups in an OpenLDAP tree that others write to as well.
//!
//! `Desired` is what the cache calls for, and the `Tree` is a copy of what the server has.
//! `matching` ties the two together by the keys in `ownership`. A `Pass` then makes its writes one
//! by one, to the server and to the copy, so a dry run and a refused write both leave the later
//! decisions right, and `audit` finds in it who has kept what they have lost. Nothing is remembered outside the tree.

mod accounts;
mod audit;
mod departures;
mod desired;
mod error;
mod groups;
mod identity;
mod keys;
mod lists;
mod locks;
mod log;
mod matching;
mod observed;
mod old_names;
mod ownership;
mod pass;
mod passwords;
mod pending_renames;
mod reconcile;
mod renames;
mod settings;
mod tree;
mod weeding;

use sup_config::Keys as _;
use sup_engine::{Live, Observation, Subject, Target, TargetError, TargetKind, TargetReport};
use sup_io::text::Printable;
use sup_net::runtime::OnShutdown;

use desired::Desired;
use error::TreeError;
use keys::LdapKeys;
use log::PassLog;
use observed::Observed;
use pass::Pass;
use settings::Settings;
use tree::Class;

pub const KIND: TargetKind = TargetKind {
    name: "ldap",
    keys: LdapKeys::DESCRIPTION,
    read: |section| Ok(Box::new(Ldap(Settings::new(section.read()?)?))),
};

struct Ldap(Settings);

impl Ldap {
    fn reconcile(&self, live: Live<'_>, log: &mut PassLog) -> Result<(), TreeError> {
        let (settings, desired) = (&self.0, Desired::new(&self.0, live)?);
        // It outlasts the work, which a deadline may cut off anywhere.
        let mut pass = None;
        let work = async {
            let observed = Observed::read(settings, &desired).await?;
            let pass = pass.insert(Pass::new(settings, &desired, observed, live));
            pass.run().await
        };
        let outcome = (settings.server.limits).run(OnShutdown::Finish, work);
        if let Some(mut pass) = pass {
            pass.audit();
            *log = pass.log;
            if outcome.is_ok() {
                let close = async {
                    pass.connection.close().await;
                    Ok::<_, TreeError>(())
                };
                (settings.server.limits).run(OnShutdown::Finish, close)?;
            }
        }
        outcome
    }
}

impl Target for Ldap {
    fn name(&self) -> &'static str {
        KIND.name
    }

    fn apply(&self, live: Live<'_>, report: &mut TargetReport) -> Result<(), TargetError> {
        let mut log = PassLog::default();
        let outcome = self.reconcile(live, &mut log);
        log.report(report);
        Ok(outcome?)
    }

    fn check(&self, live: Live<'_>) -> Vec<Observation> {
        let if_well = format!("{} agrees with the cache", Printable(&self.0.base));
        self.check_by_dry_run(live, &if_well)
    }

    fn explain(&self, subject: Subject<'_>, live: Live<'_>) -> Vec<String> {
        let mut log = PassLog::default();
        if let Err(error) = self.reconcile(live, &mut log) {
            return vec![format!("not checked: {error}")];
        }
        match subject {
            Subject::User(name) => log.about(Class::Account, name),
            Subject::Group(name) => log.about(Class::Group, name),
        }
    }
}

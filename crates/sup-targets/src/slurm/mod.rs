//! `[target.slurm]`: accounts, associations and admin levels, through `sacctmgr`.
//!
//! `Desired` is what the directory calls for, the `State` is what slurmdbd has, and the `Claims`
//! say which parts of that are SUP's. `compare` turns the three into steps, and `rounds` takes
//! steps and reads the state back until none is left.

mod claims;
mod compare;
mod desired;
mod diagnosis;
mod dry_run;
mod error;
mod limits;
mod names;
mod observed;
mod rounds;
mod sacctmgr;
mod settings;
mod skipped;
mod state;
mod step;

use sup_config::Keys as _;
use sup_engine::{
    Checks, Live, Observation, Subject, Target, TargetError, TargetKind, TargetReport,
};
use sup_store::Transaction;

use claims::Claims;
use observed::Observed;
use sacctmgr::Sacctmgr;
use settings::{NAME, Settings, SlurmKeys};

pub(super) use names::{Label, Name, default_account};

pub const KIND: TargetKind = TargetKind {
    name: NAME,
    keys: SlurmKeys::DESCRIPTION,
    read: |section| Ok(Box::new(Slurm(Settings::new(section.read()?)?))),
};

struct Slurm(Settings);

impl Target for Slurm {
    fn name(&self) -> &'static str {
        KIND.name
    }

    fn announce(&self, live: Live<'_>, transaction: &mut Transaction) {
        Claims::note_lost_groups(live, transaction);
    }

    fn apply(&self, live: Live<'_>, report: &mut TargetReport) -> Result<(), TargetError> {
        let sacctmgr = Sacctmgr::new(&self.0)?;
        let mut observed = Observed::read(&sacctmgr, live)?;
        Ok(rounds::run(&mut observed, &sacctmgr, live, report)?)
    }

    fn check(&self, live: Live<'_>) -> Vec<Observation> {
        let mut checks = Checks::default();
        diagnosis::examine(&self.0, live, &mut checks);
        checks.observations
    }

    fn explain(&self, subject: Subject<'_>, live: Live<'_>) -> Vec<String> {
        diagnosis::explain(&self.0, subject, live)
            .unwrap_or_else(|error| vec![format!("not checked: {error}")])
    }
}

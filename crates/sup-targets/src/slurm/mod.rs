//! `[target.slurm]`: accounts, associations and admin levels, through `sacctmgr`.
//!
//! `Desired` is what the directory calls for, the `State` is what slurmdbd has, and the `Claims`
//! say which parts of that are SUP's. `compare` turns the three into steps, and `rounds` takes
//! steps and reads the state back until none is left. `audit` names those who still have what
//! they have lost. A lock sets all aside in a `Suspension`, and the `Queue` holds the person's jobs.

mod adoption;
mod audit;
mod claims;
mod compare;
mod deferrals;
mod desired;
mod diagnosis;
mod dry_run;
mod enforcement;
mod error;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod holds;
mod jobs;
mod limits;
mod names;
mod observed;
mod obstacles;
mod outsiders;
mod queue;
mod receipt;
mod reconcile;
mod restored;
mod rounds;
mod sacctmgr;
mod settings;
mod skipped;
mod state;
mod step;
mod suspension;
mod unresolved;

use sup_config::Keys as _;
use sup_engine::{
    Checks, Live, Observation, Subject, Target, TargetError, TargetKind, TargetReport,
};
use sup_store::{Key, Store, Transaction};

use claims::Claims;
use sacctmgr::Sacctmgr;
use settings::{NAME, Settings, SlurmKeys};

pub(super) use names::{Label, Name, default_account};
pub use restored::{is_whole_record, restored_record};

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

    fn privileged_groups(&self) -> &[String] {
        &self.0.operators
    }

    fn announce(&self, live: Live<'_>, transaction: &mut Transaction) {
        Claims::note_lost_groups(live, transaction);
    }

    fn misses_state(&self, store: &Store) -> bool {
        !store.has(Key::Slurm)
    }

    fn apply(&self, live: Live<'_>, report: &mut TargetReport) -> Result<(), TargetError> {
        let sacctmgr = Sacctmgr::new(&self.0)?;
        reconcile::run(&sacctmgr, live, report)?;
        Ok(())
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

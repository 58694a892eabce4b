//! `[target.kubernetes]`: admission for Slurm-bridge.
//!
//! The `rules` are CEL and depend on the settings alone. `Desired` is who may use which account,
//! and reaches the rules only as data, in `shards`. Both become `objects`, and `reconcile` writes
//! those that differ. The set of objects is fixed, so none is ever deleted and no user ever moves
//! from one to another: every state between two writes is a sound one.

mod api;
mod connection;
mod desired;
mod error;
mod kyverno;
mod objects;
mod pod_groups;
mod policy;
mod probe;
mod reconcile;
mod rules;
mod settings;
mod shards;
mod workloads;

use serde_json::Value;
use sup_config::{ConfigError, Keys as _};
use sup_engine::{Live, Observation, Subject, Target, TargetError, TargetKind, TargetReport};
use sup_io::text::counted;
use sup_net::NetError;
use sup_net::runtime::OnShutdown;

use api::Api;
use desired::Desired;
use error::KubernetesError;
use reconcile::Unwritten;
use settings::{KubernetesKeys, Settings};

pub use kyverno::KyvernoKind;
pub use workloads::optional_kinds;

pub const KIND: TargetKind = TargetKind {
    name: "kubernetes",
    keys: KubernetesKeys::DESCRIPTION,
    read: |section| Ok(Box::new(Kubernetes(Settings::new(section.read()?)?))),
};

pub struct Kubernetes(Settings);

impl Kubernetes {
    /// The policies, for every workload but those in `without`.
    pub fn kyverno(
        &self,
        kind: KyvernoKind,
        without: &[String],
    ) -> Result<Vec<Value>, ConfigError> {
        let namespace = self.0.parameters_namespace()?;
        Ok(kyverno::policies(&self.0, &namespace, kind, without))
    }
}

impl Target for Kubernetes {
    fn name(&self) -> &'static str {
        KIND.name
    }

    fn apply(&self, live: Live<'_>, report: &mut TargetReport) -> Result<(), TargetError> {
        let mut unwritten = Unwritten::default();
        let work = async |client| {
            let api = Api::new(&self.0.connection, client)?;
            Ok(reconcile::run(&self.0, &api, live, report, &mut unwritten).await)
        };
        let outcome = self.0.connection.client.run(OnShutdown::Finish, work);
        unwritten.report(report);
        match outcome {
            Err(NetError::Deadline(limit)) => Err(KubernetesError::Deadline(limit).into()),
            outcome => Ok(outcome??),
        }
    }

    fn check(&self, live: Live<'_>) -> Vec<Observation> {
        let if_well = "the API server answers, and its admission rules agree with the directory";
        self.check_by_dry_run(live, if_well)
    }

    fn explain(&self, subject: Subject<'_>, live: Live<'_>) -> Vec<String> {
        if live.fetched().is_none() {
            return Vec::new();
        }
        let desired = match Desired::new(&self.0, live) {
            Ok(desired) => desired,
            Err(error) => return vec![format!("not checked: {error}")],
        };
        let line = match subject {
            Subject::User(name) => Some(match desired.people.get(name) {
                Some(person) => format!("may submit to {}", person.account_list()),
                None => "not active, so their pods are denied".into(),
            }),
            Subject::Group(name) => self.0.account_of(name).map(|account| {
                let people = desired.people.values();
                let members = people.filter(|it| it.accounts.contains(&account));
                format!("account {account}, {}", counted(members.count(), "user"))
            }),
        };
        Vec::from_iter(line)
    }
}

//! A cluster in memory, which takes steps as slurmdbd does and panics at one that it would refuse.

use std::collections::BTreeSet;

use sup_model::checked::Moment;
use sup_model::directory::Directory;
use sup_policy::refusals::Refusals;

use super::{Comparison, book_losses};
use crate::slurm::claims::Claims;
use crate::slurm::desired::Desired;
use crate::slurm::names::{Label, stump};
use crate::slurm::state::{Account, Association, Bars, State};
use crate::slurm::step::{Action, Step, Values};

const MOST_ROUNDS: usize = 12;

pub struct Cluster {
    pub state: State,
    pub claims: Claims,
    /// Users and accounts with jobs, whose removal waits.
    pub busy: BTreeSet<(String, Label)>,
    /// For the names of its refused records. `None` is a run without the source.
    pub directory: Option<Directory>,
}

impl Cluster {
    pub fn new() -> Self {
        let mut cluster = Self {
            state: State::default(),
            claims: Claims::default(),
            busy: BTreeSet::new(),
            directory: Some(Directory::default()),
        };
        cluster.add_account("root", Label::listed(""));
        cluster
    }

    pub fn add_account(&mut self, name: &str, parent: Label) {
        let values = Default::default();
        let account = Account { parent, values };
        let replaced = self.state.accounts.insert(Label::listed(name), account);
        assert!(replaced.is_none(), "{name} exists");
    }

    /// Takes round after round until no step is left, and gives all that it took.
    pub fn sync(&mut self, desired: &Desired) -> Vec<Step> {
        let mut taken = Vec::new();
        for _ in 0..MOST_ROUNDS {
            self.claims.settle(desired, &self.state);
            let now = Moment::of_day(20_000).unwrap();
            let refusals = (self.directory.as_ref()).map(|it| Refusals::of(it, &[], now));
            book_losses(&mut self.claims, desired, &self.state, refusals.as_ref());
            let steps = self.next_round(desired, refusals.as_ref());
            if steps.is_empty() {
                return taken;
            }
            for step in &steps {
                self.claims.announce(step, desired, &self.state);
            }
            for step in steps {
                assert!(!taken.contains(&step), "no run tries twice to {step}");
                self.take(&step);
                self.claims.confirm(&step, desired);
                taken.push(step);
            }
        }
        panic!("there is no end to {taken:#?}");
    }

    fn next_round(&self, desired: &Desired, refusals: Option<&Refusals<'_>>) -> BTreeSet<Step> {
        let comparison = Comparison {
            desired,
            state: &self.state,
            claims: &self.claims,
            refusals,
        };
        let mut steps = comparison.steps();
        let is_rename = |step: &Step| matches!(step.action, Action::Rename(_));
        if steps.iter().any(is_rename) {
            steps.retain(is_rename);
        }
        steps.retain(|Step { action, name }| match action {
            Action::Remove { account, .. } => !self.busy.contains(&(name.clone(), account.clone())),
            _ => true,
        });
        steps
    }

    /// Without a claim, this is a change by hand.
    pub fn take(&mut self, step: &Step) {
        let (Step { action, name }, users) = (step, &mut self.state.users);
        let exists = |account| self.state.accounts.contains_key(account);
        match action {
            Action::AddAccount(parent, values) => {
                assert!(exists(parent), "cannot {step}");
                self.add_account(name, parent.clone());
                self.set(name, values);
            }
            Action::MoveAccount(parent) => {
                assert!(exists(parent), "cannot {step}");
                self.account(name).parent = parent.clone();
            }
            Action::SetAccount(values) => self.set(name, values),
            Action::Rename(to) => {
                let user = users.remove(name).unwrap();
                assert!(users.insert(to.clone(), user).is_none(), "cannot {step}");
            }
            Action::Join { account, .. } => {
                let user = users.entry(name.clone()).or_default();
                user.default_account.get_or_insert(account.clone());
                let replaced = user.accounts.insert(account.clone(), Bars::default());
                assert!(exists(account) && replaced.is_none(), "cannot {step}");
            }
            Action::SetLevel(level) => users.get_mut(name).unwrap().level = *level,
            Action::SetDefault(account) => {
                let user = users.get_mut(name).unwrap();
                assert!(user.all_accounts().any(|it| it == account), "cannot {step}");
                user.default_account = Some(account.clone());
            }
            Action::Bar(account) => *self.bars(name, account) = ["0".into(), "0".into()],
            Action::Unbar(account, bars) => *self.bars(name, account) = bars.clone(),
            Action::Remove { account, .. } => {
                let user = users.get_mut(name).unwrap();
                let bars = user.accounts.remove(account).unwrap();
                user.starts.remove(&Association::of(account));
                assert_eq!(bars, ["0", "0"], "a job could slip in before {step}");
                if !user.has_no_association() {
                    assert_ne!(user.default_account.as_ref(), Some(account), "{step}");
                }
                let name = stump(name).unwrap_or(name);
                if (users.get(name)).is_some_and(|it| it.has_no_association() && !it.is_elsewhere) {
                    users.remove(name);
                }
            }
            _ => self.state.pretend(step),
        }
    }

    pub fn account(&mut self, name: &str) -> &mut Account {
        self.state.accounts.get_mut(&Label::listed(name)).unwrap()
    }

    pub fn bars(&mut self, name: &str, account: &Label) -> &mut Bars {
        let user = self.state.users.get_mut(name).unwrap();
        user.accounts.get_mut(account).unwrap()
    }

    /// Slurm lists a time in another form than it was given.
    fn set(&mut self, name: &str, values: &Values) {
        let all = &mut self.account(name).values;
        for (key, value) in values {
            match (*key, value.as_str()) {
                (_, "-1") => all.remove(key),
                ("MaxWall", minutes) => all.insert(key, format!("00:{minutes}:00")),
                _ => all.insert(key, value.clone()),
            };
        }
    }
}

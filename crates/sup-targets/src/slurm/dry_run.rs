//! What a step would make of the state, since a dry run cannot read it back.

use super::names::Label;
use super::state::{Account, Bars, Level, State, User, barred};
use super::step::{Action, Step};

impl State {
    pub fn pretend(&mut self, Step { action, name }: &Step) {
        match action {
            Action::Rename(to) => {
                let user = self.users.remove(name).unwrap_or_default();
                self.users.insert(to.clone(), user);
            }
            Action::AddAccount(parent, _) | Action::MoveAccount(parent) => {
                let values = self
                    .accounts
                    .remove(&Label::listed(name))
                    .map(|it| it.values);
                let (parent, values) = (parent.clone(), values.unwrap_or_default());
                self.accounts
                    .insert(Label::listed(name), Account { parent, values });
            }
            Action::SetAccount(_) => {}
            Action::RemoveUser => _ = self.users.remove(name),
            _ => {
                let user = self.users.entry(name.clone()).or_default();
                user.pretend(action);
                if action.is_removal() && user.has_no_association() && !user.is_elsewhere {
                    self.users.remove(name);
                }
            }
        }
    }
}

impl User {
    pub fn pretend(&mut self, action: &Action) {
        match action {
            Action::Join { account, .. } => {
                self.default_account.get_or_insert_with(|| account.clone());
                self.accounts.insert(account.clone(), Bars::default());
            }
            Action::SetLevel(level) | Action::ResumeLevel(level) => self.level = *level,
            Action::SuspendLevel => self.level = Level::None,
            Action::SuspendCoordinator(accounts) => {
                self.coordinates.retain(|it| !accounts.contains(it))
            }
            Action::ResumeCoordinator(account) => _ = self.coordinates.insert(account.clone()),
            Action::Suspend(association) => self.set_bars(association.clone(), barred()),
            Action::Resume(association, bars) => self.set_bars(association.clone(), bars.clone()),
            Action::Freeze => self.freeze(),
            Action::ResumeStarts(association, starts) => {
                self.starts.insert(association.clone(), starts.clone());
            }
            Action::SetDefault(account) => self.default_account = Some(account.clone()),
            Action::Bar(account) => _ = self.accounts.insert(account.clone(), barred()),
            Action::Unbar(account, bars) => _ = self.accounts.insert(account.clone(), bars.clone()),
            Action::Remove { account, .. } => _ = self.accounts.remove(account),
            _ => {}
        }
    }
}

//! Whom the rules plainly make root on some host, for the guard.

use std::collections::BTreeSet;

use sup_cache::{Cache, Error};
use sup_model::tables::Tables;
use sup_model::tables::sudo_rules::{Role, SudoRule};

use super::commands::Command;
use super::people::{People, Uids};
use super::terms::by_source;
use super::value::Value;

const SHELLS: &str = "bash csh dash env fish ksh runuser sh su sudo tcsh zsh";

pub fn root_holders(cache: &Cache<'_>) -> Result<Uids, Error> {
    // The plan reports rows that cannot be read.
    let rows: Vec<SudoRule> = Tables::within(cache.tables()).rows().unwrap_or_default();
    let mut holders = Uids::new();
    for source in by_source(&rows) {
        let giving = source.1.iter().filter(|it| gives_root(&it.role));
        let lists = BTreeSet::from_iter(giving.map(|it| &it.role.users));
        if !lists.is_empty() {
            let people = People::new(cache, source, None, None, i64::MIN)?;
            for users in lists {
                holders.extend(people.of(users, &mut Vec::new())?.narrow);
            }
        }
    }
    Ok(holders)
}

fn listed(values: &[String]) -> impl Iterator<Item = &str> {
    let values = values.iter().map(|it| Value::of(it));
    values.filter(|it| !it.is_negated).map(|it| it.text)
}

fn gives_root(role: &Role) -> bool {
    let may_be_root = |it: &str| {
        it == "ALL" || it.eq_ignore_ascii_case("root") || it.starts_with(['#', '%', '+'])
    };
    let is_as_root = role.run_as_users.is_empty() || listed(&role.run_as_users).any(may_be_root);
    let runs_anything = |it: Command<'_>| {
        let name = it.program.rsplit('/').next();
        it.is_for_many_programs() || SHELLS.split(' ').any(|shell| Some(shell) == name)
    };
    let mut commands = listed(&role.commands).filter_map(Command::parse);
    is_as_root && !role.hosts.is_empty() && commands.any(runs_anything)
}

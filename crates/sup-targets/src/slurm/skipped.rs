//! Who cannot be added. sacctmgr would accept each of them, and they could never submit a job.

use std::collections::{HashMap, HashSet};

use sup_cache::Record;
use sup_engine::Live;
use sup_io::subprocess::{Program, ProgramError};
use sup_io::text::Printable;

use super::claims::Claims;
use super::desired::{Desired, Person, SkipReason};
use super::error::SlurmError;
use super::names::{Collation, Label, skeleton, would_be_folded};
use super::sacctmgr::Sacctmgr;
use super::state::State;

const NAMES_PER_LOOKUP: usize = 2000;

pub fn find(
    desired: &mut Desired,
    state: &State,
    claims: &Claims,
    sacctmgr: &Sacctmgr<'_>,
    live: Live<'_>,
) -> Result<(), SlurmError> {
    leave_out_lookalike_accounts(desired, state);
    let locks = &desired.locks;
    let claimed = claims.users.values().filter_map(|it| it.uid);
    let claimed = HashSet::<_>::from_iter(claimed.filter(|it| locks.contains_key(it)));
    let is_settled = |name: &str, person: &Person| {
        let is_theirs = claims.users.get(name).and_then(|it| it.uid) == Some(person.uid);
        // One who is locked joins nothing, but may be renamed.
        if locks.contains_key(&person.uid) {
            return state.users.contains_key(name) || !claimed.contains(&person.uid);
        }
        let user = state.users.get(name).filter(|_| is_theirs);
        user.is_some_and(|user| {
            person
                .accounts
                .iter()
                .all(|it| user.accounts.contains_key(it))
        })
    };
    let mut joining = Vec::from_iter(
        desired
            .people
            .iter_mut()
            .filter(|(name, person)| !is_settled(name, person)),
    );
    if joining.is_empty() {
        return Ok(());
    }
    let folds =
        joining.iter().any(|(name, _)| would_be_folded(name)) && !sacctmgr.preserves_case()?;
    let resolving = resolving(
        &Vec::from_iter(joining.iter().map(|(name, it)| (name.as_str(), it.uid))),
        live,
    )?;

    let mut names = state.users.keys().chain(joining.iter().map(|it| it.0));
    let collation = match names.any(|it| Collation::matters_for(it)) {
        true => sacctmgr.collation()?,
        false => Collation::General,
    };
    let skeleton = |name: &str| collation.skeleton(name);
    let mut taken: HashMap<String, &str> =
        (state.users.keys().map(|it| (skeleton(it), it.as_str()))).collect();
    for (name, person) in &mut joining {
        person.skip_reason = if folds && would_be_folded(name) {
            Some(SkipReason::Folded)
        } else if !resolving.contains(&format!("{name}:{}", person.uid)) {
            Some(SkipReason::Unresolved)
        } else {
            let twin = *taken.entry(skeleton(name)).or_insert(name);
            let is_their_old_name =
                claims.users.get(twin).and_then(|it| it.uid) == Some(person.uid);
            (twin != *name && !is_their_old_name).then(|| SkipReason::Lookalike(twin.into()))
        };
    }
    Ok(())
}

/// One such account would fail the call that adds all the others.
fn leave_out_lookalike_accounts(desired: &mut Desired, state: &State) {
    let is_missing = |account: &&Label| !state.accounts.contains_key(*account);
    let missing = Vec::from_iter(desired.accounts.keys().filter(is_missing).cloned());
    if missing.is_empty() {
        return;
    }
    let existing = state.accounts.keys();
    let mut taken = HashMap::<_, _>::from_iter(existing.map(|it| (skeleton(it.as_str()), it)));
    for account in &missing {
        let twin = *taken.entry(skeleton(account.as_str())).or_insert(account);
        if twin != account {
            desired.warnings.push(format!(
                "there can be no Slurm account {account}, since Slurm's database would take the \
                 name for {}. Rename one of them",
                Printable(twin.as_str())
            ));
            desired.accounts.remove(account);
            (desired.people.values_mut()).for_each(|it| _ = it.accounts.remove(account));
        }
    }
}

/// `name:uid` of those who resolve as slurmctld would look them up.
fn resolving(people: &[(&str, u32)], live: Live<'_>) -> Result<HashSet<String>, ProgramError> {
    let mut found = HashSet::new();
    for batch in people.chunks(NAMES_PER_LOOKUP) {
        // getent would take a name of digits for a uid.
        let keys =
            batch.iter().map(
                |(name, uid)| match name.bytes().all(|it| it.is_ascii_digit()) {
                    true => uid.to_string(),
                    false => name.to_string(),
                },
            );
        let lines = Program::new("getent")?
            .args(["passwd", "--"])
            .args(keys)
            .reply()?
            .stdout;
        found.extend(lines.lines().filter_map(|line| {
            let mut fields = line.split(':');
            Some(format!("{}:{}", fields.next()?, fields.nth(1)?))
        }));
    }
    // A dry run has not published its newcomers.
    if live.writer().is_none() {
        let will_resolve = |uid| matches!(live.here.cache.user_by_uid(uid), Ok(Some(_)));
        let live = live.store.served().ok();
        let cache = live.as_ref().and_then(|live| live.cache().ok());
        let published = |uid| Some(cache.as_ref()?.user_by_uid(uid).ok()??.name());
        let newcomers = people
            .iter()
            .filter(|(name, uid)| will_resolve(*uid) && published(*uid) != Some(name.as_bytes()));
        found.extend(newcomers.map(|(name, uid)| format!("{name}:{uid}")));
    }
    Ok(found)
}

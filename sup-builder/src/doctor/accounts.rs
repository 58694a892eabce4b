//! The cached accounts, held against this host's shells and local accounts.

use std::collections::BTreeMap;

use sup_cache::{Cache, Grant, Record};
use sup_engine::Checks;
use sup_io::text::{Printable, lossy, some_of};
use sup_model::checked::bars_login;
use sup_model::findings::IdField;

use super::host::{Failure, Host};

pub fn examine(host: &Host<'_>, checks: &mut Checks) {
    let Some(cache) = host.cache else {
        return;
    };
    checks.check("shells", "each user's is installed", |checks| {
        check_shells(cache, checks)
    });
    let allowed_gids = host
        .config
        .map_or(&[][..], |it| &it.settings.accounts.allow_gids);
    let summary = "no cached name or id is also a local account's";
    checks.check("local-accounts", summary, |checks| {
        check_clashes(cache, allowed_gids, checks)
    });
}

fn check_shells(cache: &Cache<'_>, checks: &mut Checks) -> Result<(), Failure> {
    let mut users_by_shell = BTreeMap::<_, Vec<_>>::new();
    for user in cache.users().iter() {
        let user = user?;
        if cache.account(&user)?.grant != Grant::Parked {
            users_by_shell
                .entry(lossy(user.shell()))
                .or_default()
                .push(lossy(user.name()));
        }
    }
    for (shell, users) in users_by_shell {
        if let Some(fault) = crate::shell::fault(&shell, None).filter(|_| !bars_login(&shell)) {
            let (shell, users) = (Printable(&shell), some_of(&users));
            let message = format!("{shell} {fault}, so sshd refuses {users}");
            checks.problem(
                message,
                "Install it, or give them another shell in the source",
            );
        }
    }
    Ok(())
}

/// A sync leaves out what clashes, so these local accounts were made since the last one.
fn check_clashes(
    cache: &Cache<'_>,
    allowed_gids: &[u32],
    checks: &mut Checks,
) -> Result<(), Failure> {
    let local = sup_engine::local_accounts()?;
    let users = cache
        .users()
        .iter()
        .flatten()
        .map(|it| (IdField::Uid, it.name(), it.uid()));
    let groups = cache
        .groups()
        .iter()
        .flatten()
        .map(|it| (IdField::Gid, it.name(), it.gid()));
    let clashing = users.chain(groups).filter_map(|(field, name, id)| {
        let name = lossy(name);
        let clashes = match local.id_of(field, &name) {
            Some(local_id) => local_id != id,
            None => {
                local.has_id(field, id) && !(field == IdField::Gid && allowed_gids.contains(&id))
            }
        };
        clashes.then(|| format!("{} {name}", field.holder_noun()))
    });
    let clashing = Vec::from_iter(clashing);
    if !clashing.is_empty() {
        checks.problem(
            format_args!(
                "a local account has the name or the id of {}",
                some_of(&clashing)
            ),
            "Rename or renumber the local one, with its files, or the next sync leaves these out",
        );
    }
    Ok(())
}

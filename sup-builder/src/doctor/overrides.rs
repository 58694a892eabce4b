//! Locks and grants: which stand, and whether the cache has followed them.

use sup_engine::Checks;
use sup_io::text::some_of;
use sup_model::overrides::{Effect, Override, Overrides};
use sup_policy::overrides::Amendment;

use super::host::{Failure, Host};

const RUN_SYNC: &str = "Run `sup-builder sync`";

pub fn examine(host: &Host<'_>, checks: &mut Checks) {
    let list = host.store.overrides();
    let summary = list.as_ref().map(standing).unwrap_or_default();
    checks.check("overrides", summary, |checks| match &list {
        Ok(list) => check_cache(list, host, checks),
        Err(error) => {
            let error = error.to_string();
            let (message, remedy) = sup_engine::split_remedy(&error);
            checks.problem(message, remedy);
            Ok(())
        }
    });
}

fn names<'a>(all: impl Iterator<Item = &'a Override>) -> Option<String> {
    let mut names = Vec::from_iter(all.map(|it| &it.name));
    names.sort_unstable();
    names.dedup();
    (!names.is_empty()).then(|| some_of(&names))
}

fn standing(list: &Overrides) -> String {
    let now = sup_engine::now();
    let part = |label: &str, is_of_kind: fn(&Effect) -> bool| {
        let all = (list.iter()).filter(|it| is_of_kind(&it.effect) && it.holds_at(now));
        names(all).map(|names| format!("{label} {names}"))
    };
    let parts = [
        part("locked:", Effect::is_lock),
        part("parked ahead of the guard:", |it| *it == Effect::Disabled),
        part("with a grant:", Effect::is_grant),
    ];
    let parts = Vec::from_iter(parts.into_iter().flatten());
    match parts.is_empty() {
        true => "no lock or grant stands".into(),
        false => parts.join("; ") + ". See `lock --list` and `grant --list`",
    }
}

fn check_cache(list: &Overrides, host: &Host<'_>, checks: &mut Checks) -> Result<(), Failure> {
    let Some(cache) = host.cache else {
        return Ok(());
    };
    let Some(due) = Amendment::of(cache, &sup_engine::rows_here(list))? else {
        return Ok(());
    };
    let now = sup_engine::now();
    let is_let_in = |uid| {
        let user = cache.user_by_uid(uid).ok().flatten();
        user.is_some_and(|it| cache.is_active(&it, now.second()) == Ok(true))
    };
    let parking = (list.iter()).filter(|it| !it.effect.is_grant() && it.holds_at(now));
    match names(parking.filter(|it| due.concerns(it.uid) && is_let_in(it.uid))) {
        Some(names) => checks.problem(
            format_args!("the cache still lets in {names}, who should be locked out"),
            RUN_SYNC,
        ),
        None => checks.warning(
            "a lock or a grant has changed or run out, and the cache has yet to follow",
            RUN_SYNC,
        ),
    }
    Ok(())
}

//! Records that were renamed in being shut down. Entra, and many an administrator, move a leaver's
//! name aside so that it can be used again. Following that would hand the name, and the home at its
//! path, to the next person who asks for it.

use std::borrow::Cow;
use std::cell::LazyCell;

use foldhash::HashMap;
use sup_model::checked::{AbsolutePath, Moment, UserName, fold_case};
use sup_model::findings::Problem;

use super::candidate::Candidate;
use super::check::UserDraft;
use crate::accounts::{Accounts, NamePolicy};
use crate::ledger::Register;

/// Entra deletes a user by putting their object id, as 32 hex digits, before their name and address.
pub fn before_deletion(name: &str) -> Option<&str> {
    let is_hex = |text: &str| text.bytes().all(|byte| byte.is_ascii_hexdigit());
    let (id, old) = name.split_at_checked(32)?;
    let local = local_part(old);
    // A name may be a longer hash, but `ada` is a name.
    let is_hash = is_hex(local) && local.len() >= 8;
    (is_hex(id) && !local.is_empty() && !is_hash).then_some(old)
}

fn local_part(name: &str) -> &str {
    name.split_once('@').map_or(name, |(local, _)| local)
}

/// As `deleted_ana` and `ana.old` do to `ana`.
fn adds_to(name: &str, old: &str) -> bool {
    name != old && {
        let (name, old) = (fold_case(name), fold_case(old));
        name != old && name.contains(local_part(&old))
    }
}

/// Before the records are looked up in the ledger.
pub fn mark_deleted(users: &mut [Candidate<UserDraft>]) {
    for user in users {
        user.is_deleted = user.record.as_ref().is_ok_and(|it| it.inactive)
            && before_deletion(&user.source_name).is_some();
    }
}

/// Leaves such records their old name and home, and refuses whoever else wants the name.
pub fn keep_names(
    users: &mut [Candidate<UserDraft>],
    register: &Register,
    rules: &Accounts,
    now: Moment,
) {
    let namesakes = LazyCell::new(|| {
        let mut places = HashMap::<_, Vec<usize>>::default();
        for (place, holder) in register.iter().enumerate() {
            places
                .entry(fold_case(&holder.name))
                .or_default()
                .push(place);
        }
        places
    });
    let (mut keepers, spelling) = (HashMap::<String, usize>::default(), &rules.spelling);
    for (place, user) in users.iter_mut().enumerate() {
        let Ok(draft) = &mut user.record else {
            continue;
        };
        let holder = user.holder.map(|place| &register[place]);
        // The new name may be pushed before the word that they are inactive.
        let was_called =
            |old| user.stable_id.is_some() && holder.is_some_and(|it| it.is_called(old));
        let deleted =
            before_deletion(&user.source_name).filter(|old| user.is_deleted || was_called(old));
        user.is_deleted = deleted.is_some();
        draft.inactive |= user.is_deleted;
        if rules.names != NamePolicy::Attribute {
            continue;
        }
        let is_parked = draft.inactive || draft.expiry.is_some_and(|end| end <= now);
        let new = user.given_name.as_deref().unwrap_or(&user.source_name);
        let moved_aside = holder.filter(|it| {
            is_parked
                && it.state.holds_name()
                && adds_to(spelling.short(new), spelling.short(&it.name))
        });
        if let Some(profile) = moved_aside.and_then(|it| it.profile.as_ref()) {
            draft.home = AbsolutePath::new(&profile.home).ok();
            draft.is_home_kept = draft.home.is_some();
        }
        // The ledger may never have had the old name, or release 0.1.0 may have followed the rename.
        let is_free = |old: &Cow<'_, str>| {
            let mut holders = namesakes.get(&fold_case(old)).into_iter().flatten();
            UserName::new(old, rules.allow_numeric_names).is_ok()
                && holders.all(|&place| Some(place) == user.holder)
        };
        let name = (moved_aside.map(|it| it.name.as_str().into()))
            .or_else(|| deleted.map(|old| spelling.published(old)).filter(is_free));
        if let Some(name) = name
            && *keepers.entry(fold_case(&name).into()).or_insert(place) == place
        {
            user.given_name = Some(name.into());
        }
    }
    if keepers.is_empty() {
        return;
    }
    for (place, user) in users.iter_mut().enumerate() {
        if (keepers.get(&*fold_case(user.name()))).is_some_and(|&keeper| keeper != place) {
            user.refuse(Problem::NameHeld);
        }
    }
}

//! Brings the ledger up to date with a run's verdicts.

use sup_model::directory::User;

use super::candidate::Candidate;
use super::retired::before_deletion;
use crate::ledger::{Holder, Profile, Register, State};

/// Those who are in no record have left. Returns the places of all who are now `Disabled`.
pub fn departures<T>(
    candidates: &[Candidate<T>],
    register: &mut Register,
    leavers: State,
    now: i64,
) -> Vec<usize> {
    let mut has_record = vec![false; register.iter().len()];
    candidates
        .iter()
        .filter_map(|it| it.holder)
        .for_each(|place| has_record[place] = true);
    let mut is_admitted = vec![false; has_record.len()];
    let admitted = candidates.iter().filter(|it| it.record.is_ok());
    admitted
        .filter_map(|it| it.holder)
        .for_each(|place| is_admitted[place] = true);

    let mut disabled = Vec::new();
    for (place, (has_record, is_admitted)) in has_record.into_iter().zip(is_admitted).enumerate() {
        let state = register[place].state;
        let is_gone =
            state == State::Present && !has_record || state == State::Disabled && !is_admitted;
        if is_gone && state != leavers {
            register.edit(place).enter(leavers, now);
        }
        disabled.extend((is_gone && leavers == State::Disabled).then_some(place));
    }
    disabled
}

/// `user` is the record of one who is not a group, and whether their gid is derived.
pub fn admitted<T>(
    candidate: &Candidate<T>,
    id: u32,
    user: Option<(&User, bool)>,
    register: &mut Register,
    now: i64,
) {
    let name = candidate.name();
    // Where the stable id finds them, the old name is kept, by which the next run sees the deletion.
    let is_deleted = candidate.is_deleted && candidate.stable_id.is_some();
    let old_name = before_deletion(&candidate.source_name).filter(|_| is_deleted);
    let source_name = Some(old_name.unwrap_or(&candidate.source_name));
    let source_name = source_name.filter(|&own| own != name && *candidate.source_name != *name);
    let profile = user.map(|(user, is_derived)| {
        (
            user.gid.get(),
            is_derived,
            user.gecos.as_str(),
            user.home.as_str(),
        )
    });
    let is_current = |it: &Holder| {
        (it.id, &*it.name, it.state) == (id, name, State::Present)
            && (it.source_name.as_deref(), it.stable_id.as_deref())
                == (source_name, candidate.stable_id())
            && it
                .profile
                .as_ref()
                .map(|it| (it.gid, it.is_gid_derived, &*it.gecos, &*it.home))
                == profile
    };
    let place = match candidate.holder {
        Some(place) if is_current(&register[place]) => return,
        Some(place) => place,
        None => {
            register.add(Holder::new(id, name, State::Present, now));
            register.iter().len() - 1
        }
    };
    let holder = register.edit(place);
    if holder.id != id {
        holder.former_ids.retain(|&former| former != id);
        holder
            .former_ids
            .push(std::mem::replace(&mut holder.id, id));
    }
    holder.enter(State::Present, now);
    holder.name = name.into();
    holder.source_name = source_name.map(Box::from);
    holder.stable_id = candidate.stable_id().map(Box::from);
    holder.is_assigned |= candidate.claimed_id.is_none();
    holder.profile = profile.map(|(gid, is_gid_derived, gecos, home)| Profile {
        gid,
        is_gid_derived,
        gecos: gecos.into(),
        home: home.into(),
    });
}

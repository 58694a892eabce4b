//! Records that claim the same name or uid. Identical ones merge; of the others none wins.

use super::candidate::Candidate;
use crate::checked::fold_case;
use crate::findings::Problem;
use crate::source::Origin;

pub fn settle_names<T: PartialEq>(candidates: &mut Vec<Candidate<T>>) {
    let same_name = |a: &Candidate<T>, b: &Candidate<T>| fold_case(&a.name) == fold_case(&b.name);
    candidates.sort_by_cached_key(|candidate| fold_case(&candidate.name).into_owned());
    for rivals in candidates.chunk_by_mut(same_name) {
        rivals.sort_by(|a, b| a.origin.cmp(&b.origin));
    }
    // Only neighbours are compared: if anything stands between twins, all are refused anyway.
    candidates.dedup_by(|later, earlier| {
        let is_twin =
            later.name == earlier.name && later.record.is_ok() && later.record == earlier.record;
        if is_twin {
            earlier.handles.append(&mut later.handles);
        }
        is_twin
    });
    for rivals in candidates.chunk_by_mut(same_name) {
        refuse_if_several(rivals, Problem::DuplicateName);
    }
}

pub fn settle_uids<T>(candidates: &mut [Candidate<T>]) {
    candidates.sort_unstable_by(|a, b| (a.id, &a.origin).cmp(&(b.id, &b.origin)));
    for rivals in candidates.chunk_by_mut(|a, b| a.id == b.id) {
        if let Some(uid) = rivals.first().and_then(|first| first.id) {
            refuse_if_several(rivals, |other| Problem::DuplicateUid(uid, other));
        }
    }
}

/// Each refusal points to another of the rivals.
fn refuse_if_several<T>(rivals: &mut [Candidate<T>], problem: impl Fn(Origin) -> Problem) {
    if let [first, others @ ..] = rivals
        && let Some(second) = others.first()
    {
        first.refuse(problem(second.origin.clone()));
        for other in others {
            other.refuse(problem(first.origin.clone()));
        }
    }
}

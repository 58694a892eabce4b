//! Each user's primary gid. It can carry a grant, so it must never land in a group that the source
//! did not mean.

use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;
use sup_io::text::Text;
use sup_model::checked::{Gid, fold_case};
use sup_model::directory::User;
use sup_model::findings::Problem;

use super::candidate::Candidate;
use super::check::{GroupDraft, UserDraft};
use super::members::Entry;
use crate::ledger::Register;

/// What users need to know of the groups, the refused ones included. Names are folded.
#[derive(Default)]
pub struct GroupFacts {
    names: HashSet<Text>,
    /// From a gid in the source to the one that its group has here, or `None` if that group is
    /// refused and has never had one.
    meanings: HashMap<u32, Option<u32>>,
    claimed: Names,
    admitted: Names,
    /// In the ledger, leavers' and former gids included.
    reserved: Names,
}

#[derive(Default)]
struct Names(HashMap<u32, SmallVec<[Text; 1]>>);

impl Names {
    fn add(&mut self, gids: impl IntoIterator<Item = u32>, name: &str) {
        for gid in gids {
            self.0.entry(gid).or_default().push(fold_case(name).into());
        }
    }

    /// A group with `gid` that is not called `name`.
    fn other_than(&self, gid: u32, name: &str) -> Option<&str> {
        let names = self.0.get(&gid)?.iter().map(Text::as_str);
        names.filter(|it| *it != fold_case(name)).min()
    }
}

impl GroupFacts {
    pub fn new(groups: &[Candidate<GroupDraft>], register: &Register) -> Self {
        let mut facts = Self::default();
        for holder in register.iter() {
            facts.reserved.add(holder.ids(), &holder.name);
        }
        let mut claims = Vec::new();
        for group in groups {
            let admitted = group.id.filter(|_| group.record.is_ok());
            let here = admitted.or(group.holder.map(|place| register[place].id));
            facts.names.insert(fold_case(group.name()).into());
            facts.claimed.add(group.claimed_id, group.name());
            facts.admitted.add(admitted, group.name());
            claims.extend(group.claimed_id.map(|gid| {
                let rank = (admitted.is_none(), here != Some(gid), here.is_none());
                (rank, here, gid)
            }));
        }
        claims.sort_unstable();
        for (_, here, gid) in claims {
            facts.meanings.entry(gid).or_insert(here);
        }
        facts
    }

    /// The gid follows the source. Where it stands for a group, or for the user's own uid, whose
    /// old number is kept, it is that number.
    pub fn settle(&self, user: &mut Candidate<UserDraft>, uid: u32, register: &Register) {
        let Ok(draft) = &user.record else { return };
        let last = user.holder.and_then(|it| register[it].profile.as_ref());
        let had = |gid| last.is_some_and(|it| it.gid == gid);
        let (name, given) = (user.name(), draft.gid.map(Gid::get));
        let admitted = |gid| self.admitted.other_than(gid, name);
        let reserved = |gid| self.reserved.other_than(gid, name).filter(|_| !had(gid));

        let (gid, other) = match given.map(|gid| (gid, self.meanings.get(&gid))) {
            Some((_, Some(&Some(here)))) => (here, None),
            Some((gid, Some(None))) => {
                let any = self.admitted.other_than(gid, "");
                (gid, any.or(reserved(gid)))
            }
            Some((gid, None)) if Some(gid) == user.claimed_id => {
                let own = if had(uid) { uid } else { gid };
                (own, admitted(own).filter(|_| !had(own)).or(reserved(own)))
            }
            Some((gid, None)) => (gid, None),
            None => {
                let claimed = self.claimed.other_than(uid, name).filter(|_| !had(uid));
                (uid, admitted(uid).or(claimed).or(reserved(uid)))
            }
        };
        if let Some(group) = other {
            user.refuse(Problem::GidIsAnotherGroups(gid, group.into()));
        } else if let Ok(draft) = &mut user.record {
            draft.is_gid_derived = gid == uid && given != Some(gid);
            draft.gid = Gid::new(gid);
        }
    }

    /// Only where the name and the gid are no real group's, and the gid is this user's own: their
    /// uid or, with `any_gid`, one that nobody shares.
    pub fn give_personal_groups(&self, entries: &mut [Entry<User>], any_gid: bool) {
        let mut sharers = HashMap::<Gid, usize>::default();
        let sharing = entries.iter().take_while(|_| any_gid);
        for user in sharing.filter_map(|entry| entry.record.as_ref()) {
            *sharers.entry(user.gid).or_default() += 1;
        }
        for user in entries.iter_mut().filter_map(|entry| entry.record.as_mut()) {
            let (name, gid) = (user.name.as_str(), user.gid.get());
            let is_own = gid == user.uid.get() || any_gid && sharers.get(&user.gid) == Some(&1);
            user.has_personal_group = is_own
                && !self.claimed.0.contains_key(&gid)
                && !self.admitted.0.contains_key(&gid)
                && self.reserved.other_than(gid, name).is_none()
                && !self.names.contains(&*fold_case(name));
        }
    }
}

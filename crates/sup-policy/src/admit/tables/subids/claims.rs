//! The ranges that a source has for its users. What the ledger has given out comes first.

use foldhash::HashSet;
use sup_model::findings::{Finding, Kind, Problem, SubidFault};
use sup_model::records::Handle;
use sup_model::tables::Table;
use sup_model::tables::subids::{Owners, RawSubids, Span, SubidRange};

use crate::accounts::Accounts;
use crate::admit::tables::people::{Found, Given};
use crate::ledger::Subids;

pub struct Claims<'a> {
    pub rules: &'a Accounts,
    /// Ascending.
    pub real_ids: &'a [u32],
}

impl Claims<'_> {
    /// Enters the sound ones in the ledger, and gives the span of uids of each.
    pub fn settle(
        &self,
        source: &Given<'_>,
        ledger: &mut Subids,
        findings: &mut Vec<Finding>,
    ) -> HashSet<Span> {
        let mut warn = |raw: &RawSubids, name: &str, fault: SubidFault| {
            let finding = Finding::new(
                Kind::Row(Table::Subids),
                name,
                Problem::Subids(fault.into()),
            );
            findings.push(finding.at(raw.origin.clone()));
        };
        let (owners, mut sound, mut new) =
            (Owners::of(&ledger.held), HashSet::default(), Vec::new());
        for raw in &source.tables.subids {
            // FreeIPA keeps the range of a user whom it has preserved, or whom a filter hides.
            let Found::At(place) = source.users.with_handle(&Handle((&*raw.owner).into())) else {
                continue;
            };
            let user = &source.directory.users[place as usize];
            let is_ordinary = |it: &[Span; 2]| it.iter().all(|it| it.first() >= self.rules.min_id);
            let Some([uids, gids]) = raw.spans.filter(is_ordinary) else {
                warn(raw, user.name.as_str(), SubidFault::BadNumbers);
                continue;
            };
            let range = SubidRange {
                uids,
                gids,
                uid: user.uid.get(),
                name: user.name.as_str().into(),
                is_from_source: true,
                is_in_force: false,
            };
            let rivals = || owners.rivals(&range).map(|it| &ledger.held[it]);
            if rivals().any(|it| it.uid == range.uid && it.is_from_source && it.is_same_as(&range))
            {
                sound.insert(uids);
            } else if let Some(rival) = rivals().find(|it| it.uid != range.uid) {
                warn(
                    raw,
                    &range.name,
                    SubidFault::Held(rival.name.as_str().into()),
                );
            } else if let Some(id) = range.spans().into_iter().find_map(|it| self.real_id_in(it)) {
                warn(raw, &range.name, SubidFault::HoldsRealId(id));
            } else {
                new.push((range.clone(), raw));
            }
        }
        new.sort_unstable_by(|a, b| (&a.0, &a.1.origin).cmp(&(&b.0, &b.1.origin)));
        new.dedup_by(|a, b| a.0 == b.0);
        let (ranges, raws): (Vec<_>, Vec<_>) = new.into_iter().unzip();
        let (contested, mut accepted) = (Owners::of(&ranges).overlapping(), Vec::new());
        for (place, range) in ranges.into_iter().enumerate() {
            // One that the source has changed takes the place of the owner's old one, unless it has both.
            let is_second = owners
                .rivals(&range)
                .any(|it| sound.contains(&ledger.held[it].uids));
            match is_second || contested.contains(&place) {
                true => warn(raws[place], &range.name, SubidFault::Contested),
                false => accepted.push(range),
            }
        }
        sound.extend(accepted.iter().map(|it| it.uids));
        ledger.overrule(accepted);
        sound
    }

    fn real_id_in(&self, span: Span) -> Option<u32> {
        let from = self.real_ids.partition_point(|&id| id < span.first());
        let of_pool = (self.rules.id_pool.as_ref())
            .filter(|pool| span.first() <= *pool.0.end())
            .map(|pool| span.first().max(*pool.0.start()));
        let mut ids = self.real_ids.get(from).copied().into_iter().chain(of_pool);
        ids.find(|&id| id <= span.last())
    }
}

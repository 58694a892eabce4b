//! Who still has what they have lost, as each target reports it.

use std::collections::{BTreeMap, BTreeSet};

use sup_engine::TargetReport;
use sup_io::text::{Printable, some_of};

#[derive(Default)]
pub struct Leftovers {
    /// What each user keeps, by the cause.
    unrevoked: BTreeMap<(String, String), BTreeSet<String>>,
    /// The users of each warning.
    cautions: BTreeMap<&'static str, BTreeSet<String>>,
}

impl Leftovers {
    /// Fails the target. `what` reads like "is still in group x", and `why` like "since …. Do this".
    pub fn note(&mut self, user: &str, what: String, why: &str) {
        let kept = self.unrevoked.entry((user.into(), why.into()));
        kept.or_default().insert(what);
    }

    /// For what SUP did not give, and so leaves.
    pub fn caution(&mut self, user: &str, warning: &'static str) {
        let users = self.cautions.entry(warning).or_default();
        users.insert(Printable(user).to_string());
    }

    /// Everybody is named, however many there are.
    pub fn report(self, report: &mut TargetReport) {
        for ((user, why), kept) in self.unrevoked {
            let kept = some_of(&Vec::from_iter(kept));
            report.not_revoked(&user, format_args!("{kept}, {why}"));
        }
        for (warning, users) in self.cautions {
            report.caution(format!("{}: {warning}", Vec::from_iter(users).join(", ")));
        }
    }
}

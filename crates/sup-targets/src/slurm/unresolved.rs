//! Under `[cluster.access]`, Slurm may be given people whom this host's cache lacks.

use sup_cache::{Grant, Record};
use sup_engine::{Live, TargetReport};
use sup_io::text::{lossy, some_of};
use sup_policy::access::NOLOGIN;

/// slurmctld needs the uid of each of its users, and looks up the groups that their jobs run with.
pub fn warn(live: Live<'_>, report: &mut TargetReport) -> Result<(), sup_cache::Error> {
    let (cluster, here) = (&live.wanted.cache, &live.here.cache);
    if std::ptr::eq(cluster, here) {
        return Ok(());
    }
    let mut names = Vec::new();
    for user in cluster.users().iter() {
        let user = user?;
        if cluster.account(&user)?.grant == Grant::Parked {
            continue;
        }
        let is_whole = match here.user_by_uid(user.uid())? {
            Some(found) => found.shell() != NOLOGIN.as_bytes() || found.shell() == user.shell(),
            None => false,
        };
        names.extend((!is_whole).then(|| lossy(user.name())));
    }
    if !names.is_empty() {
        report.caution(format!(
            "people who belong in Slurm do not resolve with their groups on this host, so their \
             jobs are refused or lack those groups: {}. Set [access] others = \"resolve\"",
            some_of(&names)
        ));
    }
    Ok(())
}

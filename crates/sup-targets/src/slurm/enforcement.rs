//! Whether Slurm honours a bar.

use std::collections::BTreeMap;

use sup_io::subprocess::ProgramError;
use sup_io::text::Printable;

use super::sacctmgr::Sacctmgr;
use super::state::Association;

const ENFORCE: &str = "AccountingStorageEnforce";
pub const REMEDY: &str =
    "Set AccountingStorageEnforce=associations,limits in slurm.conf, and restart slurmctld";

/// What the running controller goes by, or else what slurm.conf says.
pub fn gap(sacctmgr: &Sacctmgr<'_>, has_controller: bool) -> Option<String> {
    let config = has_controller.then(|| sacctmgr.ask_controller("scontrol", &["show", "config"]));
    let effective = config.and_then(Result::ok).and_then(|config| {
        let line = config.lines().find_map(|line| line.strip_prefix(ENFORCE))?;
        Some(line.trim_matches([' ', '=']).to_owned())
    });
    let value = effective
        .or_else(|| sacctmgr.written_setting(ENFORCE))
        .unwrap_or("none".into())
        .to_ascii_lowercase();
    let has_any = |words: &[&str]| value.split(',').any(|word| words.contains(&word));
    let consequence = if has_any(&["limits", "safe", "all", "2"]) {
        return None;
    } else if has_any(&["associations", "qos", "wckeys", "1"]) {
        "a leaver with running jobs can submit more, and no limit holds"
    } else {
        "anybody can submit, with or without an association"
    };
    Some(format!(
        "{ENFORCE} is {}, so {consequence}",
        Printable(&value)
    ))
}

/// For each of the users, the associations that may use a QOS which sets both limits of a bar, and
/// so overrides it.
pub fn overriding_qos(
    sacctmgr: &Sacctmgr<'_>,
    users: &[&str],
) -> Result<BTreeMap<(String, Association), String>, ProgramError> {
    let all = sacctmgr.list(&["qos", "format=name,maxsubmitjobsperuser,grpsubmitjobs"])?;
    let overriding = Vec::from_iter(all.lines().filter_map(|line| {
        let (name, limits) = line.split_once('|')?;
        let mut limits = limits.split('|');
        limits.all(|it| !matches!(it, "" | "0")).then_some(name)
    }));
    if overriding.is_empty() {
        return Ok(BTreeMap::new());
    }
    let cluster = format!("cluster={}", sacctmgr.cluster);
    let request = ["association", "format=user,account,partition,qos", &cluster];
    let associations = sacctmgr.list_of_users(&request, users)?;
    let overridden = associations.lines().filter_map(|line| {
        let [user, account, partition, allowed] = Vec::from_iter(line.split('|'))[..] else {
            return None;
        };
        let qos = allowed.split(',').find(|it| overriding.contains(it))?;
        let association = Association::listed(account, partition);
        Some(((user.into(), association), qos.into()))
    });
    Ok(overridden.collect())
}

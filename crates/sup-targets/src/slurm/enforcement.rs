//! Whether Slurm honours a bar.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use sup_io::subprocess::ProgramError;
use sup_io::text::Printable;

use super::jobs::controller_answers;
use super::sacctmgr::Sacctmgr;
use super::state::Association;

const ENFORCE: &str = "AccountingStorageEnforce";
pub const REMEDY: &str =
    "Set AccountingStorageEnforce=associations,limits in slurm.conf, and restart slurmctld";

/// A value of `ENFORCE` under which no limit holds.
pub struct Gap {
    value: String,
    pub admits_anybody: bool,
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let consequence = match self.admits_anybody {
            true => "anybody can submit, with or without an association",
            false => "a leaver with running jobs can submit more, and no limit holds",
        };
        write!(
            f,
            "{ENFORCE} is {}, so {consequence}",
            Printable(&self.value)
        )
    }
}

/// What the running controller goes by, or else what slurm.conf says.
pub fn gap(sacctmgr: &Sacctmgr<'_>, has_controller: bool) -> Option<Gap> {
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
    let admits_anybody = !has_any(&["associations", "qos", "wckeys", "1"]);
    (!has_any(&["limits", "safe", "all", "2"])).then_some(Gap {
        value,
        admits_anybody,
    })
}

/// Which limits a QOS sets, of `limits::BARS` and of `limits::STARTS`. Slurm then ignores the
/// association's.
type Sets = [[bool; 2]; 2];

/// A QOS that lets somebody past their limits, alone or together with a partition's.
#[derive(Default)]
pub struct Overriding {
    pub submitting: Option<String>,
    pub starting: Option<String>,
}

/// For each association of the users. The partitions' QOSs are weighed only for those who are locked.
pub fn overriding_qos(
    sacctmgr: &Sacctmgr<'_>,
    users: &[&str],
    locked: &BTreeSet<&str>,
) -> Result<BTreeMap<(String, Association), Overriding>, ProgramError> {
    let format = "format=name,maxsubmitjobsperuser,maxsubmitjobsperaccount,grpsubmitjobs,\
        maxjobsperuser,maxjobsperaccount,grpjobs";
    let all = sacctmgr.list(&["qos", format])?;
    let all = BTreeMap::<_, Sets>::from_iter(all.lines().filter_map(|line| {
        let (name, limits) = line.split_once('|')?;
        let limits = Vec::from_iter(limits.split('|').map(|it| !matches!(it, "" | "0")));
        let sets = |at: usize| match limits.get(at..at + 3) {
            Some(&[per_user, per_account, group]) => [per_user || per_account, group],
            _ => [false; 2],
        };
        Some((name, [sets(0), sets(3)]))
    }));
    let may_override = |[bars, starts]: &Sets| match locked.is_empty() {
        true => *bars == [true; 2],
        false => bars[1] || starts[1],
    };
    if !all.values().any(may_override) {
        return Ok(BTreeMap::new());
    }
    let partitions = match locked.is_empty() {
        true => Vec::new(),
        false => partitions_qos(sacctmgr),
    };
    let cluster = format!("cluster={}", sacctmgr.cluster);
    let request = ["association", "format=user,account,partition,qos", &cluster];
    let associations = sacctmgr.list_of_users(&request, users)?;
    let overridden = associations.lines().filter_map(|line| {
        let [user, account, partition, allowed] = Vec::from_iter(line.split('|'))[..] else {
            return None;
        };
        let reached = partitions.iter().filter(|(name, _)| {
            locked.contains(user) && (partition.is_empty() || name.eq_ignore_ascii_case(partition))
        });
        let [submitting, starting] = [0, 1].map(|pair| {
            let sets = |qos: &str| all.get(qos).map_or([false; 2], |it| it[pair]);
            let own = allowed.split(',').find(|it| sets(it) == [true; 2]);
            let joint = reached.clone().find(|(_, qos)| {
                let completes = |own: &str| (0..2).all(|at| sets(qos)[at] || sets(own)[at]);
                allowed.split(',').any(completes)
            });
            let joint = joint.map(|(name, qos)| format!("{qos} of partition {name}"));
            own.map(String::from).or(joint)
        });
        let association = Association::listed(account, partition);
        Some((
            (user.into(), association),
            Overriding {
                submitting,
                starting,
            },
        ))
    });
    Ok(overridden.collect())
}

/// Each partition's name and QOS. A controller that is down is reported with the jobs.
fn partitions_qos(sacctmgr: &Sacctmgr<'_>) -> Vec<(String, String)> {
    let request = ["--all", "--oneliner", "show", "partition"];
    let listed =
        controller_answers(sacctmgr).then(|| sacctmgr.ask_controller("scontrol", &request));
    let listed = listed.and_then(Result::ok).unwrap_or_default();
    let partitions = listed.lines().filter_map(|line| {
        let field = |key| line.split(' ').find_map(|it| it.strip_prefix(key));
        Some((field("PartitionName=")?.into(), field("QoS=")?.into()))
    });
    partitions.collect()
}

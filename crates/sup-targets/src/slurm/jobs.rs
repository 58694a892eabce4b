//! Jobs, as slurmctld lists them and as `scontrol` and `scancel` are told of them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};
use sup_io::subprocess::ProgramError;

use super::sacctmgr::Sacctmgr;

/// In one call. scontrol asks the controller about each in turn.
const MOST_JOBS: usize = 200;
/// The kernel takes no argument of more than 128 KiB.
const LONGEST_LIST: usize = 100_000;
/// In one list of an array's tasks. Each takes up to 16 bytes.
const MOST_RANGES: usize = 5000;

/// `7`, `7_2` or `7+1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct JobId {
    number: u32,
    part: Part,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Whole,
    /// Of an array.
    Task(u32),
    /// Of a heterogeneous job.
    Component(u32),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Job {
    pub phase: Phase,
    pub hold: Option<Hold>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Phase {
    Pending,
    Started,
    Ending,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hold {
    ByUser,
    /// It begins as a user's hold, and Slurm lists it alike once it is an administrator's.
    OnRequeue,
    /// An administrator's, or Slurm's own.
    Other,
}

/// One person's.
pub type Jobs = BTreeMap<JobId, Job>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Order {
    Cancel,
    /// So that only an administrator can release them.
    Hold,
    /// So that their owner can.
    HoldForUser,
    Release,
}

/// What a command has said against an order.
#[derive(Default)]
pub struct Refusal {
    pub complaint: Option<String>,
    /// Slurm lets nobody hold these.
    pub cron_jobs: BTreeSet<JobId>,
}

impl JobId {
    pub fn parse(text: &str) -> Option<Self> {
        let (number, part) = match (text.split_once('_'), text.split_once('+')) {
            (Some((number, task)), _) => (number, Part::Task(task.parse().ok()?)),
            (_, Some((number, offset))) => (number, Part::Component(offset.parse().ok()?)),
            _ => (text, Part::Whole),
        };
        let number = number.parse().ok()?;
        Some(Self { number, part })
    }
}

impl fmt::Display for JobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.part {
            Part::Whole => write!(f, "{}", self.number),
            Part::Task(task) => write!(f, "{}_{task}", self.number),
            Part::Component(offset) => write!(f, "{}+{offset}", self.number),
        }
    }
}

impl TryFrom<String> for JobId {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Self::parse(&text).ok_or("not the id of a job")
    }
}

impl From<JobId> for String {
    fn from(id: JobId) -> Self {
        id.to_string()
    }
}

/// With an array's tasks together, as in `7_[1-3,5]`. Named one by one, Slurm would split it up.
pub fn spell(ids: &BTreeSet<JobId>) -> Vec<String> {
    let mut words = Vec::new();
    for alike in Vec::from_iter(ids).chunk_by(|a, b| a.number == b.number) {
        let mut tasks = Vec::new();
        for id in alike {
            match id.part {
                Part::Task(task) if alike.len() > 1 => tasks.push(task),
                _ => words.push(id.to_string()),
            }
        }
        let ranges = tasks.chunk_by(|a, b| b - a == 1).map(|run| match run {
            [first, .., last] => format!("{first}-{last}"),
            _ => run[0].to_string(),
        });
        for ranges in Vec::from_iter(ranges).chunks(MOST_RANGES) {
            words.push(format!("{}_[{}]", alike[0].number, ranges.join(",")));
        }
    }
    words
}

/// It answers at once, where any other command keeps trying a controller that is down.
pub fn controller_answers(sacctmgr: &Sacctmgr<'_>) -> bool {
    let reply = (sacctmgr.controller("scontrol")).and_then(|it| it.args(["ping"]).reply());
    reply.is_ok_and(|it| it.stdout.contains(" is UP"))
}

/// By uid. Each task has a line, since squeue would merge those that are held with the others.
pub fn list(sacctmgr: &Sacctmgr<'_>, uids: &[u32]) -> Result<BTreeMap<u32, Jobs>, ProgramError> {
    let request = ["--all", "--array", "--noheader", "--format=%U|%i|%T|%Q|%r"];
    let users = Vec::from_iter(uids.iter().map(u32::to_string)).join(",");
    let squeue = sacctmgr.controller("squeue")?.args(request);
    let reply = (squeue.args([format!("--user={users}")])).reply()?;
    // It refuses a uid that does not resolve, with exit status 0.
    let listed = if reply.stderr.contains("Invalid user") {
        sacctmgr.ask_controller("squeue", &request)?
    } else if reply.status.success() {
        reply.stdout
    } else {
        return Err(ProgramError::Failed("squeue".into(), reply.complaint()));
    };
    let mut jobs = BTreeMap::from_iter(uids.iter().map(|&uid| (uid, Jobs::new())));
    for line in listed.lines() {
        let Some((uid, rest)) = line.split_once('|') else {
            continue;
        };
        if let Some(own) = uid.parse().ok().and_then(|uid: u32| jobs.get_mut(&uid)) {
            let unreadable = || format!("SUP cannot read its line \"{line}\"");
            let job =
                parse(rest).ok_or_else(|| ProgramError::Failed("squeue".into(), unreadable()));
            own.extend([job?]);
        }
    }
    Ok(jobs)
}

pub(super) fn parse(line: &str) -> Option<(JobId, Job)> {
    let [id, state, priority, reason] = Vec::from_iter(line.splitn(4, '|'))[..] else {
        return None;
    };
    let phase = match state {
        "PENDING" | "SPECIAL_EXIT" | "RESV_DEL_HOLD" => Phase::Pending,
        _ if state.starts_with("REQUEUE") => Phase::Pending,
        "COMPLETING" | "STAGE_OUT" => Phase::Ending,
        _ => Phase::Started,
    };
    let hold = (priority == "0").then(|| match reason {
        "JobHeldUser" => Hold::ByUser,
        _ if reason.contains("requeued") => Hold::OnRequeue,
        _ => Hold::Other,
    });
    Some((JobId::parse(id)?, Job { phase, hold }))
}

/// Only a later `list` tells what has happened, since a job may end meanwhile.
pub fn give(
    sacctmgr: &Sacctmgr<'_>,
    order: Order,
    ids: &BTreeSet<JobId>,
) -> Result<Refusal, ProgramError> {
    let mut refusal = Refusal::default();
    // Slurm cancels a pending heterogeneous job only as a whole.
    let whole = ids.iter().map(|&id| JobId {
        part: Part::Whole,
        ..id
    });
    let words = match order {
        Order::Cancel => spell(&whole.collect()),
        _ => spell(ids),
    };
    let longest = words.iter().map(String::len).max().unwrap_or_default();
    for words in words.chunks((LONGEST_LIST / (longest + 1)).clamp(1, MOST_JOBS)) {
        let scontrol = |verb: &str| {
            (sacctmgr
                .controller("scontrol")?
                .args([verb, &words.join(",")]))
            .reply()
        };
        let scancel =
            |flags: &[&str]| (sacctmgr.controller("scancel")?.args(flags).args(words)).reply();
        let reply = match order {
            Order::Hold => scontrol("hold")?,
            Order::HoldForUser => scontrol("uhold")?,
            Order::Release => scontrol("release")?,
            Order::Cancel => match scancel(&[])? {
                // ScronParameters=explicit_scancel. Older releases have neither it nor the flag.
                reply if reply.stderr.contains("--cron") => scancel(&["--cron"])?,
                reply => reply,
            },
        };
        refusal.cron_jobs.extend(cron_jobs(&reply.stderr));
        if !reply.status.success() || !reply.stderr.is_empty() {
            let first = reply.stderr.lines().next().map(String::from);
            (refusal.complaint).get_or_insert(first.unwrap_or_else(|| reply.complaint()));
        }
    }
    Ok(refusal)
}

/// From `Cannot modify scrontab jobs through scontrol for job 7`.
fn cron_jobs(complaints: &str) -> impl Iterator<Item = JobId> {
    let lines = (complaints.lines()).filter(|it| it.contains("Cannot modify scrontab jobs"));
    lines.filter_map(|it| JobId::parse(it.rsplit(' ').next()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tasks_of_an_array_are_named_together() {
        let ids = "10 9 7_5 7_1 7_2 7_3 8_4 11+0 11+1".split(' ');
        let ids = ids.map(|it| JobId::parse(it).unwrap()).collect();
        assert_eq!(spell(&ids), ["7_[1-3,5]", "8_4", "9", "10", "11+0", "11+1"]);
    }

    #[test]
    fn no_list_of_tasks_outgrows_an_argument() {
        let tasks = (3_900_000..4_000_000).filter(|it| it % 3 != 0);
        let ids = tasks.map(|it| JobId::parse(&format!("7_{it}")).unwrap());
        let words = spell(&ids.collect());
        assert!(words.len() > 1 && words.iter().all(|it| it.len() < LONGEST_LIST));
    }

    #[test]
    fn nothing_but_numbers_is_an_id() {
        for text in ["", "-u", "7_[1-3]", "7_*", "7,8", "name=x", "7_1+2"] {
            assert_eq!(JobId::parse(text), None, "{text}");
        }
    }
}

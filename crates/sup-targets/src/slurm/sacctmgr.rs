//! Slurm's commands, and what they print.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::{env, thread};

use sup_io::subprocess::{Program, ProgramError};
use sup_io::text;

use super::error::SlurmError;
use super::limits::{self, BARS, STARTS};
use super::names::{Collation, Label};
use super::receipt::{self, Receipt};
use super::settings::Settings;
use super::state::{Account, Association, Level, State};
use super::step::Action;

/// Debian's and Red Hat's, older Debian's, a build from source, and a node without files.
const USUAL_FILES: [&str; 4] = [
    "/etc/slurm/slurm.conf",
    "/etc/slurm-llnl/slurm.conf",
    "/usr/local/etc/slurm.conf",
    "/run/slurm/conf/slurm.conf",
];
const DEEPEST_INCLUDE: usize = 8;
/// The kernel takes no argument of more than 128 KiB, and a name has up to 255 bytes.
const NAMES_PER_LIST: usize = 500;

pub struct Sacctmgr<'a> {
    pub settings: &'a Settings,
    pub cluster: Label,
    /// Only if the usual one is not meant.
    chosen_file: Option<PathBuf>,
    is_local: bool,
}

/// A job's account, with its owner's name or uid.
pub type Busy = HashSet<(Label, String)>;

impl<'a> Sacctmgr<'a> {
    pub fn new(settings: &'a Settings) -> Result<Self, SlurmError> {
        let chosen_file =
            (settings.slurm_conf.clone()).or_else(|| Some(env::var_os("SLURM_CONF")?.into()));
        let mut sacctmgr = Self {
            settings,
            cluster: Label::root(),
            chosen_file,
            is_local: true,
        };
        let local = sacctmgr
            .written_setting("ClusterName")
            .and_then(|name| Label::new(&name));
        let cluster = settings.cluster.clone().or(local.clone());
        sacctmgr.is_local = cluster == local;
        sacctmgr.cluster = match cluster {
            Some(cluster) => cluster,
            None => sacctmgr
                .program("sacctmgr")
                .map_err(SlurmError::from)
                .and(Err(SlurmError::NoClusterName))?,
        };
        Ok(sacctmgr)
    }

    /// From slurm.conf, which takes no daemon.
    pub fn written_setting(&self, key: &str) -> Option<String> {
        let usual = || {
            USUAL_FILES
                .into_iter()
                .map(Path::new)
                .find(|it| it.exists())
        };
        find_setting(self.chosen_file.as_deref().or_else(usual)?, key, 0)
    }

    fn program(&self, name: &str) -> Result<Program, ProgramError> {
        let file = self
            .settings
            .bin_dir
            .as_deref()
            .unwrap_or(Path::new(""))
            .join(name);
        let program = Program::new(file)?.patience(self.settings.timeout);
        Ok(match &self.chosen_file {
            Some(file) => program.env("SLURM_CONF", file),
            None => program,
        })
    }

    /// `squeue`, `scontrol` or `scancel`, for this cluster.
    pub fn controller(&self, name: &str) -> Result<Program, ProgramError> {
        let elsewhere = (!self.is_local).then(|| format!("--clusters={}", self.cluster));
        Ok(self.program(name)?.args(elsewhere))
    }

    pub fn ask_controller(&self, name: &str, arguments: &[&str]) -> Result<String, ProgramError> {
        self.controller(name)?.args(arguments).output()
    }

    /// An error can come with exit status 0, and an empty list must be believed.
    pub fn list(&self, arguments: &[&str]) -> Result<String, ProgramError> {
        let reply = self
            .program("sacctmgr")?
            .args(["-nP", "list"])
            .args(arguments)
            .reply()?;
        if !reply.status.success() || reply.stdout.is_empty() && !reply.stderr.is_empty() {
            return Err(ProgramError::Failed("sacctmgr".into(), reply.complaint()));
        }
        Ok(reply.stdout)
    }

    pub fn list_of_users(&self, request: &[&str], users: &[&str]) -> Result<String, ProgramError> {
        let lists = users
            .chunks(NAMES_PER_LIST)
            .map(|names| self.list(&[request, &[&format!("users={}", names.join(","))]].concat()));
        lists.collect()
    }

    /// What costs slurmdbd a query for each user, and so is read only for a few.
    pub fn read_details(&self, users: &[&str], state: &mut State) -> Result<(), SlurmError> {
        let request = [
            "user",
            "withassoc",
            "withcoord",
            "format=user,cluster,coordinators",
        ];
        for line in self.list_of_users(&request, users)?.lines() {
            let [name, cluster, accounts] = Vec::from_iter(line.split('|'))[..] else {
                return Err(SlurmError::BadLine(line.into()));
            };
            if let Some(user) = state.users.get_mut(name) {
                user.is_elsewhere |= !cluster.is_empty() && cluster != self.cluster.as_str();
                let accounts = accounts.split(',').map(Label::listed);
                (user.coordinates).extend(accounts.filter(|it| state.accounts.contains_key(it)));
            }
        }
        Ok(())
    }

    pub fn write_receipt(&self, receipt: &Receipt, is_new: bool) -> Result<(), ProgramError> {
        let (cluster, server) = (&self.cluster, receipt::SERVER);
        let words = match is_new {
            true => format!("add resource names={cluster} server={server} type=license count=0"),
            // If only the description is set, slurmdbd 26.05 reads past its row, and may crash.
            false => format!("modify resource where names={cluster} server={server} set count=0"),
        };
        let sacctmgr = self
            .program("sacctmgr")?
            .args(["-i"])
            .args(words.split(' '));
        (sacctmgr.args([format!("description={receipt}")]).output()).map(drop)
    }

    /// The lists are fetched side by side, since each call mostly waits.
    pub fn read(&self) -> Result<State, SlurmError> {
        let cluster = format!("cluster={}", self.cluster);
        let columns = Vec::from_iter(limits::columns()).join(",");
        let format = format!("format=account,user,partition,parentname,{columns}");
        let requests: [&[&str]; 4] = [
            &["cluster", "format=cluster,controlport,rpc"],
            &["association", "woplimits", "where", &cluster, &format],
            &[
                "user",
                "where",
                &cluster,
                "format=user,defaultaccount,adminlevel",
            ],
            &["resource", "format=name,server,description"],
        ];
        let [clusters, associations, users, resources] = thread::scope(|scope| {
            let calls = requests.map(|request| scope.spawn(move || self.list(request)));
            calls.map(|call| {
                call.join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
        });
        let clusters = clusters?;
        let mut ports = clusters.lines().filter_map(|line| line.split_once('|'));
        let Some((_, port)) = ports.find(|(name, _)| *name == self.cluster.as_str()) else {
            return Err(SlurmError::UnknownCluster(self.cluster.to_string()));
        };
        let (port, protocol) = port.split_once('|').unwrap_or((port, ""));
        let (resources, own) = (resources?, format!("{}|{}|", self.cluster, receipt::SERVER));
        let description = resources.lines().find_map(|line| line.strip_prefix(&own));
        let mut state = State {
            receipt: description.map(Receipt::parse),
            has_controller: port.parse::<u16>().is_ok_and(|port| port != 0),
            is_unused: protocol == "0",
            ..State::default()
        };
        parse_users(&users?, &mut state)?;
        parse_associations(&associations?, &mut state)?;
        Ok(state)
    }

    pub fn all_names_ever(&self) -> Result<String, ProgramError> {
        self.list(&["user", "withdeleted", "format=user"])
    }

    /// Those whose name the database takes for this one. `None` if it cannot hold the name.
    pub fn users_called(&self, name: &str) -> Result<Option<String>, ProgramError> {
        match self.list(&["user", "format=user", &format!("users={name}")]) {
            Err(ProgramError::Failed(_, said)) if is_failed_query(&said) => Ok(None),
            listed => listed.map(Some),
        }
    }

    pub fn collation(&self) -> Result<Collation, ProgramError> {
        Ok(match self.users_called("røøt,ł")? {
            None => Collation::Swedish,
            Some(users) if users.lines().any(|it| it == "root") => Collation::Unicode,
            Some(_) => Collation::General,
        })
    }

    /// From lines such as `UserName=amara(61001) DefAccount=…`.
    pub fn controllers_uids(&self) -> Result<BTreeMap<String, u32>, ProgramError> {
        let users = self.ask_controller("scontrol", &["show", "assoc_mgr", "flags=users"])?;
        let uids = users.lines().filter_map(|line| {
            let (name, rest) = line.strip_prefix("UserName=")?.split_once('(')?;
            Some((name.into(), rest.split_once(')')?.0.parse().ok()?))
        });
        Ok(uids.collect())
    }

    pub fn preserves_case(&self) -> Result<bool, ProgramError> {
        let config = self.list(&["config"])?.to_ascii_lowercase();
        let mut lines = config.lines();
        Ok(lines.any(|line| line.starts_with("parameters") && line.contains("preservecaseuser")))
    }

    /// Pending jobs count, since they keep an association from being removed too.
    pub fn busy(&self) -> Result<Busy, ProgramError> {
        let jobs = self.ask_controller("squeue", &["--all", "--noheader", "--format=%a|%U|%u"])?;
        let owners = jobs.lines().filter_map(|line| line.split_once('|'));
        let owners = owners.flat_map(|(account, owner)| {
            owner
                .split('|')
                .map(|owner| (Label::listed(account), owner.into()))
        });
        Ok(owners.collect())
    }

    /// Gives its complaint, if it has one. Only a later `read` tells what has happened.
    pub fn change(&self, action: &Action, names: &[&str]) -> Result<Option<String>, ProgramError> {
        let arguments = action.arguments(names, &self.cluster);
        let reply = self
            .program("sacctmgr")?
            .args(["-i"])
            .args(arguments)
            .reply()?;
        let said = Vec::from_iter(
            [&reply.stderr, &reply.stdout]
                .into_iter()
                .flat_map(|it| it.split_whitespace()),
        )
        .join(" ");
        // This refusal comes with exit status 0.
        let has_failed = !reply.status.success() || said.contains("access to their default qos");
        Ok(Some(said).filter(|said| has_failed && said != "Nothing modified"))
    }
}

/// 1267 is the database's number for a text that does not fit a column's character set.
fn is_failed_query(complaint: &str) -> bool {
    complaint.contains("error 1267") || complaint.contains("Problem with query")
}

fn find_setting(file: &Path, key: &str, depth: usize) -> Option<String> {
    let text = text::read(file).ok().filter(|_| depth < DEEPEST_INCLUDE)?;
    let mut lines = text.lines().rev().filter_map(|line| line.split('#').next());
    lines.find_map(|line| {
        let (word, rest) = line.trim().split_once(['=', ' ', '\t'])?;
        let value = rest
            .trim_start_matches(['=', ' ', '\t'])
            .split_whitespace()
            .next()?
            .trim_matches('"');
        if word.eq_ignore_ascii_case("include") {
            return find_setting(&file.with_file_name("").join(value), key, depth + 1);
        }
        word.eq_ignore_ascii_case(key).then(|| value.into())
    })
}

pub(super) fn parse_users(list: &str, state: &mut State) -> Result<(), SlurmError> {
    for line in list.lines() {
        let [name, default_account, level] = Vec::from_iter(line.split('|'))[..] else {
            return Err(SlurmError::BadLine(line.into()));
        };
        let user = state.users.entry(name.into()).or_default();
        user.default_account =
            (!default_account.is_empty()).then(|| Label::listed(default_account));
        user.level = match level {
            "Administrator" => Level::Administrator,
            "Operator" => Level::Operator,
            _ => Level::None,
        };
    }
    Ok(())
}

pub(super) fn parse_associations(list: &str, state: &mut State) -> Result<(), SlurmError> {
    for line in list.lines() {
        let fields = Vec::from_iter(line.split('|'));
        let (&[account, user, partition, parent], values) = (fields.split_first_chunk())
            .filter(|(_, values)| values.len() == limits::columns().count())
            .ok_or_else(|| SlurmError::BadLine(line.into()))?;
        let values = limits::columns()
            .zip(values)
            .filter(|(_, value)| !value.is_empty());
        let mut values = BTreeMap::from_iter(values.map(|(key, value)| (key, value.to_string())));
        if user.is_empty() {
            let (account, parent) = (Label::listed(account), Label::listed(parent));
            state.accounts.insert(account, Account { parent, values });
            continue;
        }
        let user = state.users.entry(user.into()).or_default();
        let [bars, starts] =
            [BARS, STARTS].map(|keys| keys.map(|key| values.remove(key).unwrap_or_default()));
        let association = Association::listed(account, partition);
        if starts.iter().any(|it| !it.is_empty()) {
            user.starts.insert(association.clone(), starts);
        }
        user.set_bars(association, bars);
    }
    // Every cluster has it, so a list without it is not whole.
    match state.accounts.contains_key(&Label::root()) {
        true => Ok(()),
        false => Err(SlurmError::BadLine("no root account".into())),
    }
}

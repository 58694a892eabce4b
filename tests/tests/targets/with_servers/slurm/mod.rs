//! `[target.slurm]` against real munge, MariaDB, slurmdbd, slurmctld and slurmd.

mod accounts;
mod checkups;
mod faults;
mod hand_made;
mod jobs;
mod locks;
mod lost_record;
mod names;
mod ownership;
mod restore;

use std::ops::Deref;

use sup_tests::Outcome;
use sup_tests::host::Host;

const ACCESS: &str = "[access]\nlogin = ['cluster']\nadmin = ['wardens']\n";
const PROJECTS: &str = "[target.slurm.accounts.projects]\ngroups = 'proj-*'\n";
const PEOPLE: [&str; 4] = ["amara", "boris", "chiyo", "dmitri"];
const FIRST_UID: u32 = 61001;

struct Cluster(Host);

impl Deref for Cluster {
    type Target = Host;

    fn deref(&self) -> &Host {
        &self.0
    }
}

impl Cluster {
    /// With the people in the source, and no groups yet.
    fn new(settings: &str) -> Self {
        let cluster = Self(Host::with_slurmdbd());
        let databases = ["passwd", "group", "shadow"].map(|it| format!("{it}: files sup\n"));
        cluster.write("/etc/nsswitch.conf", databases.concat() + "hosts: files\n");
        cluster.people(&PEOPLE).slurm(settings);
        cluster
    }

    fn slurm(&self, settings: &str) -> &Self {
        self.configure(&format!(
            "{ACCESS}[target.slurm]\ndefault_account = 'base'\n{settings}"
        ));
        self
    }

    /// Uids go by place, and an empty name leaves its uid out.
    fn people(&self, names: &[&str]) -> &Self {
        let people = names
            .iter()
            .zip(FIRST_UID..)
            .filter(|(name, _)| !name.is_empty());
        let lines = people.map(|(name, uid)| format!("{name}:x:{uid}:62000::/tmp:/bin/sh\n"));
        self.map("passwd", String::from_iter(lines));
        self
    }

    /// Each is `name:members`. Gids go by place.
    fn groups(&self, groups: &[&str]) -> &Self {
        let always = ["people:", "wardens:"].into_iter();
        let missing = always.filter(|it| !groups.iter().any(|group| group.starts_with(it)));
        let lines = groups
            .iter()
            .copied()
            .chain(missing)
            .zip(62001..)
            .map(|(group, gid)| {
                let (name, members) = group.split_once(':').unwrap();
                let gid = match name {
                    "people" => 62000,
                    "wardens" => 62999,
                    _ => gid,
                };
                format!("{name}:x:{gid}:{members}\n")
            });
        self.map("group", String::from_iter(lines));
        self
    }

    #[track_caller]
    fn synced(&self) -> Outcome {
        self.sync().succeeds()
    }

    /// Sorted lines, with spaces between the fields that are set.
    #[track_caller]
    fn list(&self, what: &str) -> Vec<String> {
        let listed = self.sacctmgr(&format!("list {what}")).succeeds().stdout;
        let lines = listed
            .lines()
            .filter(|line| !line.starts_with("root|") && !line.starts_with('|'));
        let mut lines = Vec::from_iter(
            lines.map(|line| Vec::from_iter(line.split('|').filter(|it| !it.is_empty())).join(" ")),
        );
        lines.sort();
        lines
    }

    /// User, account, partition and own MaxSubmitJobs.
    #[track_caller]
    fn associations(&self) -> Vec<String> {
        self.list("assoc woplimits cluster=c1 format=user,account,partition,maxsubmitjobs")
    }

    #[track_caller]
    fn users(&self) -> Vec<String> {
        self.list("user format=user,defaultaccount,adminlevel")
    }

    /// The verbs of the calls to sacctmgr that `run` causes.
    fn calls_during(&self, run: impl FnOnce(&Self)) -> Vec<String> {
        let spy = "#!/bin/sh\necho \"$2\" >>/run/calls\nexec /usr/bin/sacctmgr \"$@\"\n";
        self.write("/usr/local/bin/sacctmgr", spy)
            .write("/run/calls", "");
        self.sh("chmod 755 /usr/local/bin/sacctmgr").succeeds();
        run(self);
        self.sh("rm /usr/local/bin/sacctmgr").succeeds();
        self.read("/run/calls").lines().map(String::from).collect()
    }

    #[track_caller]
    fn assert_settled(&self) {
        let calls = self.calls_during(|it| _ = it.synced().never_shows("> slurm"));
        assert!(
            !calls.is_empty() && calls.iter().all(|verb| verb == "list"),
            "{calls:?}"
        );
    }

    /// By number, as from a session that outlasted the account.
    fn as_uid(&self, uid: u32, script: &str) -> Outcome {
        let ids = [
            "--reuid",
            &uid.to_string(),
            "--regid",
            "62000",
            "--clear-groups",
        ];
        self.run(
            "setpriv",
            &[&ids[..], &["sh", "-ec", &format!("cd /tmp; {script}")]].concat(),
        )
    }
}

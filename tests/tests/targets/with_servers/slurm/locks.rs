//! A locked person does not compute. A cluster takes long to start, so one tells the whole story.

use sup_tests::Outcome;
use sup_tests::loopback::wait_until;

use super::Cluster;

const AMARA: u32 = 61001;
const BORIS: u32 = 61002;
/// From job 2 on, one of each kind that waits.
const SUBMIT_ALL: &str = "later='sbatch --begin=now+1hour'
    $later --wrap true
    $later --hold --wrap true
    $later --array=1-4 --wrap true
    $later -n1 : -n1 --wrap true
    $later --dependency=afterok:2 --partition=unseen --wrap true
    $later --wrap true
    scontrol hold 4_3";

impl Cluster {
    /// Each pending job, with whose hold it has.
    fn queue(&self) -> String {
        let listed = self.sh("squeue --all --array -h -t PD -o '%i %r' | sort -V");
        let listed = listed.succeeds().stdout;
        let jobs = listed.lines().map(|line| {
            let (id, reason) = line.split_once(' ').unwrap();
            (reason.strip_prefix("JobHeld")).map_or(id.into(), |whose| format!("{id}:{whose}"))
        });
        Vec::from_iter(jobs).join(" ")
    }

    /// All that a lock touches in slurmdbd.
    fn rights(&self) -> Vec<String> {
        let limits = "format=user,account,partition,maxsubmitjobs,grpsubmitjobs,maxjobs,grpjobs,id";
        let associations = self.list(&format!("assoc woplimits cluster=c1 {limits}"));
        [associations, self.powers(), self.users()].concat()
    }

    /// Runs the builder with a script in front of one of Slurm's commands.
    fn with_wrapped(&self, command: &str, script: &str, arguments: &[&str]) -> Outcome {
        let path = format!("/usr/local/bin/{command}");
        self.write(
            &path,
            format!("#!/bin/sh\n{script}\nexec /usr/bin/{command} \"$@\"\n"),
        );
        self.run("chmod", &["755", &path]).succeeds();
        let outcome = self.builder(arguments);
        self.run("rm", &[&path]).succeeds();
        outcome
    }
}

#[test]
fn a_lock_stops_all_jobs_and_its_end_puts_back_what_was_there() {
    let cluster = Cluster::new("");
    cluster.write("/etc/sup/sup.d/park.toml", "access.others = 'park'");
    cluster
        .sh("printf 'PartitionName=unseen Nodes=ALL Hidden=YES\nSchedulerParameters=batch_sched_delay=0,sched_interval=1\n' >>/etc/slurm/slurm.conf")
        .succeeds();
    cluster
        .groups(&["cluster:amara,boris", "wardens:boris"])
        .synced();
    cluster.by_hand(&[
        "add account own",
        "add user amara,chiyo account=own partition=main maxsubmitjobs=5 maxjobs=3",
        "add coordinator names=amara account=own",
    ]);
    one_without_login_is_locked_before_any_controller_has_run(&cluster);
    cluster.start_scheduler();
    all_is_barred_and_held_and_comes_back(&cluster);
    a_bar_that_does_not_hold_is_named(&cluster);
    jobs_stay_held_for_a_leaver_and_end_on_request(&cluster);
}

fn one_without_login_is_locked_before_any_controller_has_run(cluster: &Cluster) {
    let before = cluster.rights();
    cluster.builder(&["lock", "chiyo"]).succeeds();
    assert!(cluster.associations().contains(&"chiyo own main 0".into()));
    cluster.builder(&["unlock", "chiyo"]).succeeds();
    assert_eq!(cluster.rights(), before);
}

fn all_is_barred_and_held_and_comes_back(cluster: &Cluster) {
    cluster
        .as_uid(AMARA, "sbatch --wrap 'echo >>/tmp/runs'")
        .succeeds();
    wait_until("it has ended", || cluster.sh("squeue -h").stdout.is_empty());
    cluster.as_uid(AMARA, SUBMIT_ALL).succeeds();
    cluster.sh("scontrol hold 8").succeeds();
    let before = cluster.rights();
    assert_eq!(
        cluster.queue(),
        "2 3:User 4_1 4_2 4_3:User 4_4 5+0 5+1 7 8:Admin"
    );

    // The source is down, and job 10 comes in between the holds and the bar.
    cluster.sh("mv /etc/sup/source /etc/sup/away").succeeds();
    let slip_in = "case $* in *GrpJobs=0*) cd /tmp; setpriv --reuid amara --regid people \
        --clear-groups sbatch --begin=now+1hour --wrap true >&2;; esac";
    (cluster
        .with_wrapped("sacctmgr", slip_in, &["lock", "amara"])
        .succeeds())
    .says("hold 9 jobs (2, 3, 4_[1-4], 5+0, 5+1 and 1 more) of amara")
    .says("hold 1 job (10) of amara");
    cluster.sh("mv /etc/sup/away /etc/sup/source").succeeds();
    let held = "2 3 4_1 4_2 4_3 4_4 5+0 5+1 7 8 10 ".replace(' ', ":Admin ");
    assert_eq!(cluster.queue(), held.trim());
    assert_eq!(cluster.powers()[0], "amara None");
    cluster.wait_until_submitting(AMARA, "", false);
    cluster.wait_until_submitting(AMARA, "-A own", false);
    cluster.as_uid(AMARA, "scontrol release 3").exits(1);

    // Slurm lets her requeue a job that has ended, and then it must not start.
    cluster.as_uid(AMARA, "scontrol requeue 1").succeeds();
    cluster.sh("scontrol update job=1 starttime=now").succeeds();
    wait_until("the limit stops it", || {
        cluster.sh("squeue -h -j 1 -o %r").stdout == "AssocGrpJobsLimit\n"
    });
    (cluster.builder(&["sync", "--dry-run"]).succeeds()).says("hold 1 job (1) of amara");
    (cluster.builder(&["explain", "amara"]))
        .says("in account base, barred while they are locked")
        .says("to do: hold 1 job (1) of amara");
    cluster
        .people(&["amy", "boris"])
        .groups(&["cluster:amy,boris", "wardens:boris"]);
    (cluster.synced().says("rename user amara to amy")).says("hold 1 job (1) of amy");
    cluster.assert_settled();
    assert_eq!(cluster.read("/tmp/runs"), "\n");

    cluster.builder(&["unlock", "amy"]).succeeds();
    let before = before.iter().map(|it| it.replace("amara", "amy"));
    assert_eq!(cluster.rights(), Vec::from_iter(before));
    wait_until("the requeued job has run", || {
        cluster.read("/tmp/runs") == "\n\n"
    });
    assert_eq!(
        cluster.queue(),
        "2 3:User 4_1 4_2 4_3:User 4_4 5+0 5+1 7 8:Admin 10"
    );
    let silent = cluster.with_wrapped("scontrol", "touch /run/asked", &["sync"]);
    assert!(silent.status.success() && !cluster.has("/run/asked"));
}

fn a_bar_that_does_not_hold_is_named(cluster: &Cluster) {
    let submitted = cluster.as_uid(BORIS, "sbatch --parsable --begin=now+1hour --wrap true");
    let job = submitted.succeeds().stdout.trim().to_owned();
    cluster.by_hand(&[
        "add cluster c2",
        "add account far cluster=c2",
        "add user boris account=far cluster=c2",
        "modify qos normal set MaxJobsPerUser=4 GrpJobs=9",
    ]);
    let refuse =
        |why: &str| format!("case $1 in hold) echo \"{why} for job $2\" >&2; exit 1;; esac");
    (cluster
        .with_wrapped("scontrol", &refuse("Not now"), &["lock", "boris"])
        .exits(4))
    .complains(&format!(
        "not revoked from boris: has 1 job ({job}) not held"
    ))
    .complains("can still submit on cluster c2")
    .complains("can still requeue and start a job in account base, since the QOS normal");
    assert!(cluster.users().contains(&"boris base None".into()));

    cluster.by_hand(&[
        "modify user boris where cluster=c2 set MaxSubmitJobs=0",
        "modify qos normal set GrpJobs=-1",
    ]);
    // Debian has no scrontab. These are slurmctld's words for a job of it.
    let cron = refuse("Cannot modify scrontab jobs through scontrol");
    cluster
        .with_wrapped("scontrol", &cron, &["sync"])
        .succeeds();
    cluster.builder(&["unlock", "boris"]).succeeds();
    assert!(cluster.users().contains(&"boris base Administrator".into()));
}

fn jobs_stay_held_for_a_leaver_and_end_on_request(cluster: &Cluster) {
    cluster
        .as_uid(AMARA, "sbatch --wrap 'sleep 600'")
        .succeeds();
    wait_until("it runs", || {
        !cluster.sh("squeue -h -t R").stdout.is_empty()
    });
    let away = "echo 'Connection refused' >&2; exit 1";
    (cluster
        .with_wrapped("sacctmgr", away, &["lock", "amy"])
        .exits(4))
    .complains("not revoked from amy: can still submit or start jobs");
    assert!(cluster.queue().starts_with("2:Admin 3:Admin"));

    cluster.map("shadow", "amy:*::::::5:\n").sync().succeeds();
    (cluster.builder(&["unlock", "amy"]).succeeds())
        .complains("amy: their lock is over, but their jobs stay held");
    assert!(cluster.queue().starts_with("2:Admin 3:Admin"));
    assert!(cluster.associations().contains(&"amy base 0".into()));

    cluster.builder(&["lock", "amy", "--end"]).succeeds();
    assert_eq!(
        cluster.sh("squeue --all -h -t PD,R -o %u").stdout,
        "boris\n"
    );

    cluster.sh("kill $(cat /run/slurmctld.pid)").succeeds();
    wait_until("slurmdbd has heard", || {
        cluster.list("cluster c1 format=controlport") == ["0"]
    });
    (cluster.sync().exits(4))
        .complains("slurmctld is not running")
        .complains("not revoked from amy: may have jobs that are not cancelled");
}

#[test]
fn a_lock_in_the_middle_of_a_pass_goes_ahead_of_the_rest() {
    let cluster = Cluster::new("");
    cluster.groups(&["cluster:amara"]).synced();
    cluster.groups(&["cluster:amara,boris", "wardens:boris"]);
    let script = r#"echo "$*" >>/run/calls
        [ "$2" != add ] || [ -e /run/said ] || sup-builder lock amara >/run/said 2>&1"#;
    (cluster.with_wrapped("sacctmgr", script, &["sync"])).succeeds();
    let (said, calls) = (cluster.read("/run/said"), cluster.read("/run/calls"));
    assert!(said.contains("[target.slurm] is busy"), "{said}");
    assert_eq!(cluster.associations(), ["amara base 0", "boris base"]);
    let calls = calls.to_lowercase();
    let [bar, raise] = ["maxsubmitjobs=0", "adminlevel="].map(|it| calls.find(it).unwrap());
    assert!(bar < raise, "{calls}");
    cluster.builder(&["unlock", "amara"]).succeeds();
    assert_eq!(cluster.associations(), ["amara base", "boris base"]);
    cluster.builder(&["status"]).succeeds();
}

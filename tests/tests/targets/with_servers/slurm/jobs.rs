//! People who exist only through SUP run real jobs, leave and return.

use sup_tests::loopback::wait_until;

use super::{Cluster, PROJECTS};

const AMARA: u32 = 61001;
const BORIS: u32 = 61002;
const SUBMIT: &str = "sbatch --test-only --wrap true";
const WAIT_FOR_GO: &str =
    "sbatch --wrap 'until [ -e /tmp/go ]; do sleep 0.1; done; srun touch /tmp/finished'";

impl Cluster {
    /// slurmctld hears of a change a moment after slurmdbd has it.
    #[track_caller]
    pub fn wait_until_submitting(&self, uid: u32, options: &str, is_accepted: bool) {
        let script = format!("{SUBMIT} {options}");
        wait_until("slurmctld has heard", || {
            self.as_uid(uid, &script).status.success() == is_accepted
        });
    }

    fn wait_for_jobs(&self, states: &str) {
        wait_until("the jobs are so", || {
            self.run("squeue", &["-h", "-o", "%T"]).stdout == states
        });
    }
}

#[test]
fn a_newcomer_runs_a_job_with_their_ids_and_is_refused_once_they_have_left() {
    let cluster = Cluster::new(PROJECTS);
    cluster.start_scheduler();
    cluster.groups(&["cluster:boris"]).synced();
    cluster.as_uid(AMARA, "sbatch --wrap true").exits(1);

    cluster
        .groups(&["cluster:amara,boris", "proj-x:amara"])
        .synced();
    cluster.wait_until_submitting(AMARA, "-A proj-x", true);
    let job =
        cluster.sh("cd /tmp; setpriv --reuid amara --regid people --init-groups srun -A proj-x id");
    job.prints(
        "uid=61001(amara) gid=62000(people) groups=62000(people),62001(cluster),62002(proj-x)\n",
    );
    cluster
        .as_uid(BORIS, "sbatch -A proj-x --wrap true")
        .exits(1)
        .complains("Invalid account");

    cluster.wait_for_jobs("");
    cluster.groups(&["cluster:boris", "proj-x:amara"]);
    wait_until("slurmdbd has heard of the job's end", || {
        cluster.synced();
        cluster.associations() == ["boris base"]
    });
    cluster.wait_until_submitting(AMARA, "", false);
    cluster
        .as_uid(AMARA, "sbatch --wrap true")
        .exits(1)
        .complains("Invalid account");
}

#[test]
fn a_leaver_with_a_job_is_barred_keeps_it_and_holds_nobody_up() {
    let cluster = Cluster::new("");
    cluster.write("/etc/sup/sup.d/park.toml", "access.others = 'park'");
    cluster.start_scheduler();
    cluster
        .groups(&["cluster:amara,boris,chiyo,dmitri"])
        .synced();
    cluster
        .sacctmgr("modify user amara set maxsubmitjobs=5")
        .succeeds();
    cluster.wait_until_submitting(AMARA, "", true);
    cluster.as_uid(AMARA, WAIT_FOR_GO).succeeds();
    cluster.wait_for_jobs("RUNNING\n");

    let leave = || {
        cluster
            .groups(&["cluster:chiyo"])
            .synced()
            .has_no_complaint()
    };
    leave()
        .says("bar amara from submitting")
        .says("remove boris from account base");
    assert_eq!(cluster.associations(), ["amara base 0", "chiyo base"]);
    cluster.wait_until_submitting(AMARA, "", false);
    cluster
        .as_uid(AMARA, "sbatch --wrap true")
        .exits(1)
        .complains("SubmitJob");
    cluster.assert_settled();
    cluster
        .builder(&["explain", "amara"])
        .says("slurm:  in account base, barred from submitting");

    cluster.groups(&["cluster:amara,boris,chiyo"]).synced();
    assert_eq!(
        cluster.associations(),
        ["amara base 5", "boris base", "chiyo base"]
    );
    [AMARA, BORIS]
        .into_iter()
        .for_each(|uid| cluster.wait_until_submitting(uid, "", true));

    // Now only slurmdbd knows of the job, and it refuses the whole list.
    cluster
        .write("/usr/local/bin/squeue", "#!/bin/sh\n")
        .sh("chmod 755 /usr/local/bin/squeue")
        .succeeds();
    leave();
    assert_eq!(cluster.associations(), ["amara base 0", "chiyo base"]);
    cluster
        .sh("rm /usr/local/bin/squeue; touch /tmp/go")
        .succeeds();
    wait_until("she is removed", || leave().stdout.contains("remove amara"));
    assert!(cluster.has("/tmp/finished"));
    assert_eq!(cluster.users(), ["chiyo base None"]);
}

#[test]
fn a_rename_keeps_limits_and_jobs_and_a_new_uid_under_an_old_name_starts_afresh() {
    let cluster = Cluster::new("[accounts]\non_id_mismatch = 'adopt'");
    cluster.start_scheduler();
    cluster
        .groups(&["cluster:amara,boris", "wardens:boris"])
        .synced();
    cluster
        .sacctmgr("modify user amara,boris set maxsubmitjobs=5")
        .succeeds();
    cluster.wait_until_submitting(AMARA, "", true);
    cluster.as_uid(AMARA, WAIT_FOR_GO).succeeds();

    cluster
        .people(&["amy", "", "", "", "boris"])
        .groups(&["cluster:amy,boris"]);
    cluster.synced().says("rename user amara to amy");
    assert_eq!(cluster.associations(), ["amy base 5", "boris base"]);
    assert_eq!(cluster.users(), ["amy base None", "boris base None"]);
    [AMARA, 61005]
        .into_iter()
        .for_each(|uid| cluster.wait_until_submitting(uid, "", true));
    cluster.wait_until_submitting(BORIS, "", false);
    cluster.wait_for_jobs("RUNNING\n");

    cluster.people(&["", "", "", "", "boris", "amy"]);
    cluster
        .synced()
        .complains("amy: in Slurm the name still has an earlier uid")
        .complains("amy: they have jobs but no longer resolve");
    assert_eq!(cluster.associations(), ["amy base 0", "boris base"]);
    cluster.write("/tmp/go", "");
    wait_until("the new one is added", || {
        cluster.synced().stdout.contains("add amy")
    });
    cluster.wait_until_submitting(61006, "", true);
}

#[test]
fn a_name_that_slurm_cannot_let_go_of_is_dealt_with_openly() {
    let cluster = Cluster::new("[accounts]\nledger = false");
    cluster.start_scheduler();
    cluster.groups(&["cluster:amara,boris,chiyo"]).synced();
    cluster.sacctmgr("add account own").succeeds();
    cluster.sacctmgr("add user chiyo account=own").succeeds();
    cluster.wait_until_submitting(BORIS, "", true);
    cluster.as_uid(BORIS, "srun true").succeeds();
    cluster.people(&["amara", "", "chiyo"]);
    wait_until("boris is removed", || {
        cluster.synced().stdout.contains("remove boris")
    });

    let sync = cluster.people(&["boris", "", "", "chiyo"]).synced();
    sync.complains("amara: Slurm has had another user of their new name")
        .complains("chiyo: in Slurm the name still has an earlier uid");
    assert_eq!(cluster.associations(), ["boris base", "chiyo own"]);
    cluster.wait_until_submitting(AMARA, "", true);

    cluster.sacctmgr("remove user chiyo").succeeds();
    cluster.groups(&["cluster:boris,chiyo"]);
    cluster.synced().has_no_complaint();
    cluster.wait_until_submitting(61004, "", true);
}

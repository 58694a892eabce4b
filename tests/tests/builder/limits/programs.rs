//! What other programs print.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use sup_tests::Run;

use super::{Capped, MEMORY, MIB, synced};

#[test]
fn a_program_that_prints_or_runs_for_ever_is_stopped() {
    let site = synced();
    for (script, timeout, complaint) in [
        // Of those that run side by side, one will do.
        (
            "case $* in *controlport*) exec cat /dev/zero; esac",
            "100s",
            "printed more than 512 MiB, and was stopped",
        ),
        ("exec sleep 100", "1s", "did not finish within 1s"),
    ] {
        site.write("bin/sacctmgr", format!("#!/bin/sh\n{script}\nexit 0\n"));
        fs::set_permissions(site.path("bin/sacctmgr"), Permissions::from_mode(0o755)).unwrap();
        site.write("slurm.conf", "ClusterName=test\n")
            .configure(&format!(
                "[target.slurm]\nslurm_conf = 'slurm.conf'\nbin_dir = 'bin'\ntimeout = '{timeout}'"
            ));
        site.capped(512 * MIB + MEMORY, &["sync"])
            .run()
            .exits(4)
            .complains(complaint);
    }
}

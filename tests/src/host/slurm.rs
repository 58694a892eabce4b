//! A one-node Slurm cluster, `c1`, with accounting. Its daemons listen on every address, so they
//! run only in a host's own network.

use super::{Host, Layer, Release};
use crate::Outcome;
use crate::debian::Package;
use crate::loopback::wait_until;

const SLURMDBD_CONF: &str = "AuthType=auth/munge
DbdHost=localhost
DbdAddr=127.0.0.1
SlurmUser=root
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StorageUser=slurm
StoragePass=pw
PidFile=/run/slurmdbd.pid
LogFile=/run/slurmdbd.log
";

const SLURM_CONF: &str = "ClusterName=c1
SlurmctldHost=node1(127.0.0.1)
SlurmUser=root
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SlurmdParameters=config_overrides
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStorageEnforce=associations,limits
StateSaveLocation=/run/slurm-state
SlurmdSpoolDir=/run/slurm-spool
SlurmctldPidFile=/run/slurmctld.pid
SlurmctldLogFile=/run/slurmctld.log
SlurmdPidFile=/run/slurmd.pid
SlurmdLogFile=/run/slurmd.log
NodeName=node1 NodeAddr=127.0.0.1 CPUs=8
PartitionName=main Nodes=ALL Default=YES
";

const START_MUNGE: &str = r#"
install -d -o munge /run/munge
setpriv --reuid munge --regid munge --clear-groups \
    munged --log-file /run/munge/log --seed-file /run/munge/seed
"#;

const START_DATABASE: &str = r#"
install -d -o mysql /run/mysqld /run/mariadbd
mariadb-install-db --no-defaults --datadir=/run/db --user=mysql --skip-test-db
setsid -f mariadbd --no-defaults --datadir=/run/db --user=mysql --bind-address=127.0.0.1 \
    --innodb-lock-wait-timeout=900 --loose-innodb-snapshot-isolation=OFF \
    </dev/null >/run/mariadb.log 2>&1
"#;

const GRANT: &str = "create user slurm@localhost identified by 'pw';
    grant all on slurm_acct_db.* to slurm@localhost";

impl Host {
    /// With SUP, munge, MariaDB and slurmdbd, which knows the cluster.
    pub fn with_slurmdbd() -> Self {
        let host = Self::new(&Layer::SLURM);
        host.write("/etc/slurm/slurmdbd.conf", SLURMDBD_CONF)
            .write("/etc/slurm/slurm.conf", SLURM_CONF);
        if Layer::SLURM.release() != Release::OfThisMachine {
            // With their own libmariadb, 11.8, slurmdbd dies of "Number of columns" as it starts.
            let older = Package::fetch("libmariadb3").file("libmariadb.so.3");
            host.copy_in(&older, "/run/older/libmariadb.so.3");
        }
        host.sh("chmod 600 /etc/slurm/slurmdbd.conf").succeeds();
        host.start_munge().sh(START_DATABASE).succeeds();
        wait_until("MariaDB answers", || {
            host.run("mariadb", &["-e", GRANT]).status.success()
        });
        host.start_slurmdbd().sacctmgr("add cluster c1").succeeds();
        host
    }

    /// What each host of a cluster needs first. All hosts of one layer have the same key.
    pub fn start_munge(&self) -> &Self {
        if Layer::SLURM.release() != Release::OfThisMachine {
            self.write("/etc/slurm/cgroup.conf", "CgroupPlugin=disabled\n");
        }
        self.sh(START_MUNGE).succeeds();
        self
    }

    pub fn start_slurmdbd(&self) -> &Self {
        self.sh("LD_LIBRARY_PATH=/run/older slurmdbd").succeeds();
        // sacctmgr would wait long for one that is still starting.
        wait_until("slurmdbd listens", || self.is_listening(6819));
        self
    }

    pub fn wait_for_slurmdbd_to_end(&self) -> &Self {
        wait_until("slurmdbd has ended", || {
            !self.run("pgrep", &["-x", "slurmdbd"]).status.success()
        });
        self
    }

    fn is_listening(&self, port: u16) -> bool {
        let sockets = self.run("ss", &["-Hltn", &format!("sport = {port}")]);
        !sockets.succeeds().stdout.is_empty()
    }

    /// slurmctld and slurmd.
    pub fn start_scheduler(&self) -> &Self {
        self.sh("mkdir -p /run/slurm-state /run/slurm-spool; slurmctld; slurmd")
            .succeeds();
        wait_until("the node is idle", || {
            self.is_listening(6817) && self.run("sinfo", &["-h", "-o", "%T"]).stdout == "idle\n"
        });
        self
    }

    /// The words are split at spaces.
    #[track_caller]
    pub fn sacctmgr(&self, words: &str) -> Outcome {
        let words = ["-i", "-n", "-P"].into_iter().chain(words.split(' '));
        self.run("sacctmgr", &Vec::from_iter(words))
    }
}

//! The page "An account is compromised", step by step, with the page's own commands.

use std::str::Split;

use sup_tests::host::Host;
use sup_tests::loopback::wait_until;

use super::revocation::is_running;
use super::{Cluster, EVERYTHING, REFUSED, deliver, node_of};

const PAGE: &str = include_str!("../../../../docs/operations/compromised-account.md");
const ADA: u32 = 61001;
const SUBMIT: &str = "sbatch -o /dev/null --wrap 'sleep 600'";

struct Steps(Split<'static, &'static str>);

impl Steps {
    fn of_page() -> Self {
        let mut sections = PAGE.split("\n## ");
        sections.next();
        Self(sections)
    }

    /// Runs the commands of the next step, and gives what each printed.
    #[track_caller]
    fn take<const N: usize>(&mut self, title: &str, host: &Host) -> [String; N] {
        let step = self.0.next().unwrap();
        assert!(step.lines().next().unwrap().contains(title), "{step}");
        let blocks = step.split("```sh\n").skip(1);
        let commands = blocks.flat_map(|it| it.split_once("```").unwrap().0.lines());
        let printed = commands.map(|command| {
            let status = command.split_once("# exits ");
            let status = status.map_or(0, |(_, it)| it.parse().unwrap());
            host.sh(command).exits(status).stdout
        });
        Vec::from_iter(printed).try_into().unwrap()
    }
}

/// The publisher, which is also Slurm's controller and its one node, and a login node.
fn cluster() -> [Host; 2] {
    let head = Host::with_slurmdbd();
    head.populate(EVERYTHING);
    head.sh("cd /etc/sup/source; sed -i s/amara/ada/ *; cp /run/keys/amara /run/keys/ada")
        .succeeds();
    head.write(
        "/etc/sup/sup.d/slurm.toml",
        "target.slurm.default_account = 'base'",
    );
    let node = node_of(&head);
    head.builder(&["setup"]).succeeds();
    deliver(&head, &node).builder(&["setup"]).succeeds();
    head.start_scheduler().start_sshd();
    node.start_sshd();
    [head, node]
}

/// Makes `key` the one with which ada's name logs in.
fn use_key(head: &Host, host: &Host, key: &str) {
    let key = head.read(&format!("/run/keys/{key}"));
    host.write("/run/keys/ada", key);
    host.sh("chmod 600 /run/keys/ada").succeeds();
}

#[test]
fn the_page_shuts_the_thief_out_and_lets_the_owner_back_in() {
    let [head, node] = &cluster();
    let (planted, fresh) = (head.key_of("planted"), head.key_of("fresh"));
    let stolen = head.sh("ssh-keygen -lf /run/keys/amara.pub | cut -d' ' -f2");
    let plant = format!("mkdir -p .ssh; echo '{planted}' >.ssh/authorized_keys");
    let mut sessions = [head, node].map(|host| {
        use_key(head, host, "amara");
        host.ssh("ada", &plant).succeeds();
        use_key(head, host, "planted");
        let mut session = host.session("ada");
        assert_eq!(session.status_of("sudo -n true"), Some(0));
        assert_eq!(session.status_of("setsid -f sleep 600"), Some(0));
        session
    });
    head.sacctmgr("modify user ada set MaxSubmitJobs=7")
        .succeeds();
    head.ssh("ada", &format!("{SUBMIT} && {SUBMIT} --begin now+1hour"))
        .succeeds();
    head.ssh("boris", &format!("{SUBMIT} --begin now+1hour"))
        .succeeds();
    let jobs = || head.sh("squeue -h -o '%u %t' | sort").succeeds().stdout;
    wait_until("her first job runs", || {
        jobs() == "ada PD\nada R\nboris PD\n"
    });
    let lets_in = |host: &Host, key: &str| {
        use_key(head, host, key);
        let login = host.ssh("ada", "sudo -n true");
        assert!(matches!(login.status.code(), Some(0 | REFUSED)), "{login}");
        login.status.success()
    };
    let lets_thief_in = |host| lets_in(host, "amara") || lets_in(host, "planted");
    let mut steps = Steps::of_page();

    let [_] = steps.take("Lock it", head);
    assert!(!is_running(head, ADA) && !lets_thief_in(head));
    assert_eq!(sessions[0].status_of("true"), None);
    head.sh("runuser -u ada -- sudo -n true").exits(1);

    let [check, _] = steps.take("Check it", head);
    assert!(check.contains("locked"), "{check}");

    let [log] = steps.take("Read the log", head);
    let has_all = log.contains("INC-4711: key stolen") && log.contains(stolen.stdout.trim());
    assert!(has_all, "{log}");

    assert!(is_running(node, ADA));
    let [_, check] = steps.take("on each node", deliver(head, node));
    assert!(check.contains("locked"), "{check}");
    assert!(!is_running(node, ADA) && !lets_thief_in(node));
    assert_eq!(sessions[1].status_of("true"), None);

    wait_until("only her jobs have gone", || jobs() == "boris PD\n");
    let [queue, limits] = steps.take("in Slurm", head);
    assert_eq!(queue, "");
    assert_eq!(Vec::from_iter(limits.split_whitespace()), ["base", "0"]);
    head.sh(&format!("runuser -u ada -- {SUBMIT}")).exits(1);

    head.sh(&format!(
        "sed -i '/^ada:/c ada:{fresh}' /etc/sup/source/sshkey"
    ))
    .succeeds();
    let [_] = steps.take("Replace her keys", head);
    assert!(!lets_in(head, "fresh"));

    let [_] = Steps(steps.0.clone()).take("Clear her home", node);
    let [_] = steps.take("Clear her home", head);

    let [_, _, keys] = steps.take("Unlock it", head);
    assert_eq!(keys.trim(), fresh);
    deliver(head, node).sync().succeeds();
    for host in [head, node] {
        assert!(!lets_thief_in(host) && lets_in(host, "fresh"));
        host.builder(&["status"]).succeeds();
    }
    head.sacctmgr("list associations user=ada format=maxsubmit")
        .prints("7\n");
    wait_until("she can submit", || {
        head.ssh("ada", SUBMIT).status.success()
    });
    assert_eq!(steps.0.next(), None);
}

//! The host's own sshd, with its stock settings, and clients of it.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use super::Host;
use crate::loopback::wait_until;
use crate::{Outcome, Run};

impl Host {
    pub fn start_sshd(&self) -> &Self {
        self.sh("mkdir -p /run/sshd; /usr/sbin/sshd -E /run/sshd.log")
            .succeeds();
        self.wait_for_sshd()
    }

    /// After a start or a reload.
    pub fn wait_for_sshd(&self) -> &Self {
        wait_until("sshd answers", || {
            let scan = self.run("ssh-keyscan", &["-t", "ed25519", "127.0.0.1"]);
            !scan.stdout.is_empty()
        });
        self
    }

    /// The public half of the key with which `ssh` logs in as this user.
    pub fn key_of(&self, user: &str) -> String {
        let script = r#"mkdir -p /run/keys; cd /run/keys
            [ -e "$1" ] || ssh-keygen -q -t ed25519 -N '' -C "$1" -f "$1"; cat "$1.pub""#;
        let key = self.run("sh", &["-ec", script, "sh", user]).succeeds();
        key.stdout.trim().into()
    }

    fn ssh_command(&self, user: &str) -> Command {
        let mut ssh = self.command("ssh");
        ssh.args(["-F", "none", "-i", &format!("/run/keys/{user}"), "-l", user]);
        for option in [
            "BatchMode=yes",
            "IdentitiesOnly=yes",
            "StrictHostKeyChecking=no",
            "UserKnownHostsFile=/dev/null",
            "LogLevel=ERROR",
            "KexAlgorithms=curve25519-sha256",
        ] {
            ssh.args(["-o", option]);
        }
        ssh.arg("127.0.0.1");
        ssh
    }

    /// Exit status 255 is a refusal.
    #[track_caller]
    pub fn ssh(&self, user: &str, script: &str) -> Outcome {
        self.ssh_command(user).arg(script).run()
    }

    /// Logs in, and stays.
    #[track_caller]
    pub fn session(&self, user: &str) -> Session {
        let mut ssh = self.ssh_command(user);
        ssh.arg("sh").stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut ssh = ssh.stderr(Stdio::null()).spawn().unwrap();
        let mut session = Session {
            input: ssh.stdin.take().unwrap(),
            output: BufReader::new(ssh.stdout.take().unwrap()),
            ssh,
        };
        assert_eq!(session.status_of("true"), Some(0), "{user} cannot log in");
        session
    }
}

pub struct Session {
    ssh: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

impl Session {
    /// A command's exit status, or `None` if the session has ended.
    pub fn status_of(&mut self, script: &str) -> Option<i32> {
        writeln!(self.input, "({script}) </dev/null >/dev/null 2>&1; echo $?").ok()?;
        let mut line = String::new();
        self.output.read_line(&mut line).ok()?;
        line.trim().parse().ok()
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let _ = writeln!(self.input, "exit");
        let _ = self.ssh.wait();
    }
}

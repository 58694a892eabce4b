//! A server in namespaces of its own, under a shell that stops and starts it on request.

use std::ffi::OsStr;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

/// The shell is the first process of its namespace, so when the test program ends, however it
/// does, `read` fails and the shell takes the server with it.
const OBEY: &str = r#"
echo started
while read -r order; do
    eval "$order" </dev/null >&2
    echo done
done
"#;

pub(super) struct Sandbox {
    process: Child,
    answers: BufReader<ChildStdout>,
}

/// What can befall a server, short of a change to its entries.
#[derive(Clone, Copy, Debug)]
pub enum Outage {
    Restart,
    /// `kill -9`.
    Crash,
    /// It comes back with the files that were last saved, as a virtual machine does from a snapshot.
    Restore,
}

impl Sandbox {
    /// `script` starts the server. It also sets `data` to the database's folder, and defines the
    /// functions `start` and `server`, which prints the pid.
    pub fn start(script: &str, arguments: &[&OsStr]) -> Self {
        let mut process = Command::new("unshare")
            .args(["--mount", "--net", "--uts", "--ipc", "--pid"])
            .args(["--fork", "--mount-proc", "sh", "-ec"])
            .args([&format!("{script}{OBEY}"), "sh"])
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let answers = BufReader::new(process.stdout.take().unwrap());
        let mut sandbox = Self { process, answers };
        sandbox.await_answer("set the server up");
        sandbox
    }

    /// Copies the database's files at one instant, for [`Outage::Restore`].
    pub fn save(&mut self) {
        self.order(
            "rm -rf /run/saved; kill -STOP $(server); cp -a $data /run/saved; kill -CONT $(server)",
        );
    }

    /// The server may not answer yet when this returns.
    pub fn suffer(&mut self, outage: Outage) {
        let (signal, meanwhile) = match outage {
            Outage::Restart => ("TERM", ":"),
            Outage::Crash => ("KILL", ":"),
            Outage::Restore => ("KILL", "rm -r $data; cp -a /run/saved $data"),
        };
        self.order(&format!(
            "old=$(server); kill -{signal} $old; while [ -e /proc/$old ]; do sleep 0.02; done; \
             {meanwhile}; start"
        ));
    }

    /// A path as the server sees it.
    pub fn path(&self, inside: &str) -> String {
        format!("/proc/{}/root{inside}", self.process.id())
    }

    /// A command that can reach the server.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new("nsenter");
        command.arg(format!("--net=/proc/{}/ns/net", self.process.id()));
        command.arg(program);
        command
    }

    /// The same command, where it can reach the server.
    pub fn on_its_network(&self, outside: &Command) -> Command {
        let mut command = self.command(outside.get_program());
        command.args(outside.get_args());
        command.envs((outside.get_envs()).filter_map(|(name, value)| Some((name, value?))));
        command.current_dir(outside.get_current_dir().unwrap_or(".".as_ref()));
        command
    }

    /// The bytes that have passed between the server and its clients.
    pub fn traffic(&self) -> u64 {
        let devices = fs::read_to_string(format!("/proc/{}/net/dev", self.process.id())).unwrap();
        let mut counts = devices.split_once("lo:").unwrap().1.split_whitespace();
        counts.next().unwrap().parse().unwrap()
    }

    fn order(&mut self, order: &str) {
        writeln!(self.process.stdin.as_ref().unwrap(), "{order}").unwrap();
        self.await_answer(order);
    }

    fn await_answer(&mut self, to: &str) {
        let length = self.answers.read_line(&mut String::new()).unwrap();
        assert!(length > 0, "the server's shell could not {to}");
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        // Waiting closes its input first.
        let _ = self.process.wait();
    }
}

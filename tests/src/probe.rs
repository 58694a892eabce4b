//! A long-lived process that a test steers. The files in `tests/c/probe` list its commands.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{ChildStdout, Command, Stdio};

use sup_cache::file::LEASE_NANOS;

use crate::process::Process;
use crate::{Outcome, Site, artifacts};

pub struct Probe {
    command: Command,
    child: Process,
    answers: BufReader<ChildStdout>,
}

impl Probe {
    /// Takes the module's path and, to bypass nsswitch.conf, a service.
    pub fn program() -> PathBuf {
        let parts = ["interposers", "lookup", "process", "sandbox", "threads"];
        let parts = parts.map(|part| format!("tests/c/probe/{part}.c"));
        let mut flags = Vec::from_iter(parts.iter().map(String::as_str));
        flags.extend(["-rdynamic", "-ldl"]);
        artifacts::compile_c("tests/c/probe/main.c", "probe", &flags)
    }

    /// A probe that asks only SUP, about this site's cache.
    pub fn new(site: &Site) -> Self {
        Self::of_service(site.command(Self::program()), "sup")
    }

    /// `command` runs [`Probe::program`], and has no arguments for it yet.
    pub fn of_service(mut command: Command, service: &str) -> Self {
        command.arg(artifacts::module()).arg(service);
        Self::spawn(command)
    }

    /// `command` runs [`Probe::program`] with all its arguments.
    pub fn spawn(mut command: Command) -> Self {
        command.stdin(Stdio::piped());
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = Process(command.spawn().unwrap());
        let answers = BufReader::new(child.stdout.take().unwrap());
        Self {
            command,
            child,
            answers,
        }
    }

    /// Sends a command without waiting for its answer.
    pub fn send(&mut self, command: impl AsRef<[u8]>) {
        let line = [command.as_ref(), b"\n"].concat();
        // If the probe has died, reading from it says why.
        let _ = self.child.stdin.as_ref().unwrap().write_all(&line);
    }

    #[track_caller]
    pub fn ask(&mut self, command: impl AsRef<[u8]>) -> String {
        self.send(&command);
        let mut answer = Vec::new();
        self.answers.read_until(b'\n', &mut answer).unwrap();
        if answer.pop().is_none() {
            let command = command.as_ref().escape_ascii();
            panic!("no answer to `{command}`: {}", self.finish());
        }
        String::from_utf8_lossy(&answer).into()
    }

    #[track_caller]
    pub fn expect(&mut self, command: impl AsRef<[u8]>, answer: &str) -> &mut Self {
        let shown = command.as_ref().escape_ascii();
        assert_eq!(self.ask(&command), answer, "the answer to `{shown}`");
        self
    }

    /// Runs a command that has no answer.
    #[track_caller]
    pub fn tell(&mut self, command: impl AsRef<[u8]>) -> &mut Self {
        self.expect(command, "")
    }

    /// Ends its input, and returns what it printed after the last answer.
    pub fn finish(&mut self) -> Outcome {
        drop(self.child.stdin.take());
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        self.answers.read_to_end(&mut stdout).unwrap();
        let complaints = self.child.stderr.as_mut().unwrap();
        complaints.read_to_end(&mut stderr).unwrap();
        let output = std::process::Output {
            status: self.child.wait().unwrap(),
            stdout,
            stderr,
        };
        Outcome::new(&self.command, output)
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// One of its files under /proc.
    pub fn proc_file(&self, name: &str) -> String {
        fs::read_to_string(format!("/proc/{}/{name}", self.id())).unwrap()
    }

    /// Sets its clock to the start of that lease, and asks so much that `sup_first` starts to answer.
    pub fn get_busy(&mut self, lease: u64) -> &mut Self {
        self.tell(format!("clock {}", lease * LEASE_NANOS));
        for _ in 0..8 {
            self.ask("pwuid 0");
            self.ask("grgid 0");
        }
        self
    }

    /// Where this machine sees a file of the probe's private /etc.
    pub fn in_etc(&self, name: &str) -> PathBuf {
        let [own, ours] = [self.id(), std::process::id()]
            .map(|process| fs::read_link(format!("/proc/{process}/ns/mnt")).unwrap());
        assert_ne!(own, ours, "the probe has this machine's /etc");
        format!("/proc/{}/root/etc/{name}", self.id()).into()
    }

    /// By a rename, as useradd does. The probe must have answered once, so that its /etc is there.
    pub fn replace_in_etc(&self, name: &str, contents: impl AsRef<[u8]>) {
        artifacts::put_in_place(&self.in_etc(name), |draft| {
            fs::write(draft, contents).unwrap()
        });
    }

    /// How many caches it has mapped, replaced ones included.
    pub fn mapped_caches(&self) -> usize {
        self.proc_file("maps").matches("/cache.db").count()
    }

    pub fn open_descriptors(&self) -> usize {
        let descriptors = fs::read_dir(format!("/proc/{}/fd", self.id()));
        descriptors.unwrap().count()
    }
}

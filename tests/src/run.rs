//! Running a command, and assertions that show its whole output when they fail.

use std::fmt;
use std::process::{Command, ExitStatus, Output, Stdio};

pub trait Run {
    /// Runs it to its end with no input.
    fn run(&mut self) -> Outcome;
}

impl Run for Command {
    #[track_caller]
    fn run(&mut self) -> Outcome {
        match self.stdin(Stdio::null()).output() {
            Ok(output) => Outcome::new(self, output),
            Err(error) => panic!("cannot start {self:?}: {error}"),
        }
    }
}

pub struct Outcome {
    command: String,
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn new(command: &Command, output: Output) -> Self {
        Self {
            command: format!("{command:?}"),
            status: output.status,
            stdout: String::from_utf8_lossy(&output.stdout).into(),
            stderr: String::from_utf8_lossy(&output.stderr).into(),
        }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.status.code(), Some(code), "{self}");
        self
    }

    #[track_caller]
    pub fn succeeds(self) -> Self {
        self.exits(0)
    }

    /// Standard output is exactly `text`.
    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert_eq!(self.stdout, text, "{self}");
        self
    }

    /// Standard output holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "no {text:?} in stdout: {self}");
        self
    }

    /// Standard error holds `text`.
    #[track_caller]
    pub fn complains(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} in stderr: {self}");
        self
    }

    #[track_caller]
    pub fn has_no_complaint(self) -> Self {
        assert!(self.stderr.is_empty(), "{self}");
        self
    }

    /// A group may still list somebody who is gone.
    #[track_caller]
    pub fn has_no_complaint_but_of_members(self) -> Self {
        let mut lines = self.stderr.lines();
        assert!(
            lines.all(|it| it.contains("nobody in the source")),
            "{self}"
        );
        self
    }

    /// Neither stream holds `text`.
    #[track_caller]
    pub fn never_shows(self, text: &str) -> Self {
        let is_shown = self.stdout.contains(text) || self.stderr.contains(text);
        assert!(!is_shown, "{text:?} is shown: {self}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self}"))
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            command,
            status,
            stdout,
            stderr,
        } = self;
        write!(
            f,
            "{command}\n{status}\n--- stdout\n{stdout}--- stderr\n{stderr}"
        )
    }
}

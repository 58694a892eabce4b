//! A private copy of a service's account stack, which is safe to run for somebody who is not
//! logging in.

use std::collections::BTreeSet;
use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use super::lines::{ACCOUNT, FALLBACK, Line, Module, file_of, lines_in};

/// They count logins, or go by the place, the time or a running job. Each is taken to let the user in.
const LEFT_OUT: [&str; 10] = [
    "pam_access",
    "pam_faillock",
    "pam_lastlog",
    "pam_nologin",
    "pam_pbssimpleauth",
    "pam_slurm",
    "pam_slurm_adopt",
    "pam_tally",
    "pam_tally2",
    "pam_time",
];

pub struct Stack {
    pub service: &'static str,
    /// It is removed with this.
    pub folder: PathBuf,
    pub modules: Modules,
    /// Each is copied once, under its number here.
    included: Vec<String>,
}

#[derive(Default)]
pub struct Modules {
    pub run: BTreeSet<String>,
    pub left_out: BTreeSet<String>,
    /// A stack of pam_unix alone, with its options.
    pub unix_alone: Option<String>,
    /// Whether a line tells users apart by name or group, so that a refusal may be meant.
    pub picks_users: bool,
}

impl Stack {
    pub fn copy(service: &'static str) -> io::Result<Self> {
        let folder = PathBuf::from(format!("/tmp/sup-pam-{:016x}", fastrand::u64(..)));
        DirBuilder::new().mode(0o700).create(&folder)?;
        let mut stack = Self {
            service,
            folder,
            modules: Modules::default(),
            included: Vec::new(),
        };
        fs::write(stack.folder.join(FALLBACK), "")?;
        stack.copy_file(service, service)?;
        if stack.modules.run.is_empty() && stack.modules.left_out.is_empty() {
            stack.copy_file(FALLBACK, FALLBACK)?;
        }
        Ok(stack)
    }

    pub fn replace_with(&self, text: &str) -> io::Result<()> {
        fs::write(self.folder.join(self.service), text)
    }

    /// A file that is missing is missing from the copy too.
    fn copy_file(&mut self, name: &str, copy: &str) -> io::Result<()> {
        let Some(file) = file_of(name) else {
            return Ok(());
        };
        let mut text = String::new();
        for line in lines_in(&file)? {
            let line = match Line::of(&line, ACCOUNT) {
                Line::OfAnotherPhase => continue,
                Line::Faulty => line.clone(),
                Line::Include { head, name, .. } => {
                    format!("{head} {}", self.include(name)?.display())
                }
                Line::Module(module) => self.modules.admit(&module),
            };
            text += &(line + "\n");
        }
        fs::write(self.folder.join(copy), text)
    }

    fn include(&mut self, name: &str) -> io::Result<PathBuf> {
        let known = self.included.iter().position(|it| it == name);
        let copy = known.unwrap_or(self.included.len()).to_string();
        if known.is_none() {
            self.included.push(name.into());
            self.copy_file(name, &copy)?;
        }
        Ok(self.folder.join(copy))
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.folder);
    }
}

impl Modules {
    /// The line for the copy. One that is left out keeps its place, since jumps count lines.
    fn admit(&mut self, module: &Module<'_>) -> String {
        let Module { head, call, .. } = module;
        let (name, options) = (module.name(), module.options());
        // An optional one can refuse nobody, so it is there only for what else it does.
        if module.control.eq_ignore_ascii_case("optional") || LEFT_OUT.contains(&name) {
            self.left_out.insert(name.into());
            return format!("{head} pam_permit.so");
        }
        let is_about_users = |word: &str| word == "user" || word.ends_with("ingroup");
        match name {
            "pam_unix" => self.unix_alone = Some(format!("account required {call}\n")),
            "pam_listfile" | "pam_wheel" => self.picks_users = true,
            "pam_succeed_if" => self.picks_users |= options.split_whitespace().any(is_about_users),
            _ => {}
        }
        self.run.insert(name.into());
        format!("{head} {call}")
    }
}

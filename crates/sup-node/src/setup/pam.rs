//! `homes`: PAM makes each at the first login. The lines are `optional`, so they can refuse nobody.

use std::path::{Path, PathBuf};

use super::edits::{Edits, read};
use super::programs::require;
use super::{authselect, own_path};
use crate::block::{self, Side};
use crate::error::NodeError;
use crate::settings::Switches;

pub(super) const DEBIANS: &str = "/etc/pam.d/common-session";
pub(super) const RED_HATS: [&str; 2] = ["/etc/pam.d/system-auth", "/etc/pam.d/password-auth"];
const MAKE_HOME: &str = "session optional pam_mkhomedir.so umask=0077\n";
/// The hidden command that makes the key pair.
const FIRST_LOGIN: &str = "first-login";

/// The files that hold this host's session stack.
pub fn stacks() -> Vec<PathBuf> {
    let debians = Some(PathBuf::from(DEBIANS)).filter(|it| it.exists());
    let is_used = |it: &PathBuf| it.exists() && (debians.is_none() || authselect::owns(it));
    let red_hats = RED_HATS.into_iter().map(PathBuf::from).filter(is_used);
    debians.iter().cloned().chain(red_hats).collect()
}

/// A line in force that makes homes, by pam_mkhomedir or through oddjobd.
pub fn home_maker(stack: &str) -> Option<&str> {
    line_with(stack, "mkhomedir.so")
}

pub fn is_private(home_maker: &str) -> bool {
    let mut options = home_maker.split_ascii_whitespace();
    options.any(|option| option.starts_with("umask=") && option.ends_with("77"))
}

fn line_with<'a>(stack: &'a str, word: &str) -> Option<&'a str> {
    let mut code = stack.lines().filter_map(|line| line.split('#').next());
    code.find(|line| line.contains(word))
}

pub fn makes_key_pairs(stack: &str) -> bool {
    line_with(stack, &format!(" {FIRST_LOGIN}")).is_some()
}

/// Gives the lines that each stack is to get.
pub(super) fn plan(
    switches: Switches,
    edits: &mut Edits,
) -> Result<Vec<(PathBuf, String)>, NodeError> {
    let mut stacks = Vec::from_iter(stacks().into_iter().map(|file| (file, String::new())));
    if switches.homes && stacks.is_empty() {
        return Err(NodeError::UnknownPamLayout);
    }
    for (file, lines) in &mut stacks {
        if switches.homes {
            *lines = wanted_lines(file, switches, edits)?;
        }
        edits.want_block(file, lines, Side::Bottom)?;
    }
    Ok(stacks)
}

/// Those that the stack does not have from somebody else.
fn wanted_lines(file: &Path, switches: Switches, edits: &mut Edits) -> Result<String, NodeError> {
    let stack = block::remove(&read(file)?.unwrap_or_default());
    let mut lines = String::new();
    match home_maker(&stack) {
        None => lines += MAKE_HOME,
        Some(line) if is_private(line) => {}
        Some(_) => edits.advice.push(format!(
            "{} makes homes already. Give that line umask=0077, unless they are private as it is.",
            file.display()
        )),
    }
    if switches.home_key_pair && !makes_key_pairs(&stack) {
        require("home_key_pair", "ssh-keygen", "the OpenSSH client")?;
        // At the end of a session, the environment may hold what the user has put there.
        let options = "quiet seteuid type=open_session";
        lines += &format!(
            "session optional pam_exec.so {options} {} {FIRST_LOGIN}\n",
            own_path::find()?
        );
    }
    Ok(lines)
}

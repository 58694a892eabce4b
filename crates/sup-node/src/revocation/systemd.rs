//! What systemd runs for a user: their login sessions, their own manager, and services of the host's.

use std::path::Path;
use std::time::Duration;

use sup_io::subprocess::{Program, ProgramError};

use crate::systemctl::has_systemd;

const PATIENCE: Duration = Duration::from_secs(10);

/// Where systemd has put a process.
#[derive(Debug, PartialEq)]
pub enum Place {
    /// Among the sessions and services of the user with this uid.
    UserSlice(u32),
    Service(String),
}

impl Place {
    /// From the text of /proc/PID/cgroup. A user can name the groups below their own, so the topmost counts.
    pub fn of(groups: &str) -> Option<Self> {
        let mut paths = groups.lines().filter_map(|line| {
            let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
            matches!(controllers, "" | "name=systemd").then_some(path)
        });
        paths.find_map(|path| {
            let is_top = |name: &&str| matches!(*name, "user.slice" | "system.slice");
            let mut names = path.split('/');
            if names.find(is_top)? == "system.slice" {
                let unit = names.find(|name| !name.ends_with(".slice"))?;
                return (unit.ends_with(".service")).then(|| Self::Service(unit.into()));
            }
            let uid = names
                .next()?
                .strip_prefix("user-")?
                .strip_suffix(".slice")?;
            uid.parse().ok().map(Self::UserSlice)
        })
    }
}

/// Whether logind has them down as logged in or lingering.
pub fn knows_user(uid: u32) -> bool {
    Path::new(&format!("/run/systemd/users/{uid}")).exists()
}

/// With all that runs in them, as whomever.
pub fn end_sessions(uid: u32) -> Result<(), ProgramError> {
    let id = uid.to_string();
    // This fails if nothing is left to kill. By itself, the next would begin with TERM.
    let _ = run("loginctl", &["kill-user", "--signal=KILL", &id]);
    match run("loginctl", &["terminate-user", &id]) {
        Err(error) if knows_user(uid) => Err(error),
        _ => Ok(()),
    }
}

/// A manager that was killed would leave the whole host "degraded".
pub fn forget_killed_manager(uid: u32) {
    if has_systemd() {
        let _ = run("systemctl", &["reset-failed", &manager(uid)]);
    }
}

/// logind reads the linger files only when it starts.
pub fn start_lingering(uid: u32) -> Result<(), ProgramError> {
    if has_systemd() {
        run("loginctl", &["enable-linger", &uid.to_string()])?;
        // logind starts nothing for a user whom it has not forgotten in between.
        run("systemctl", &["start", "--no-block", &manager(uid)])?;
    }
    Ok(())
}

/// The name or uid as which systemd starts a service again once it is killed.
pub fn restarts_as(service: &str) -> Option<String> {
    has_systemd().then_some(())?;
    let shown = run("systemctl", &["show", "-pUser", "-pRestart", "--", service]).ok()?;
    let value = |key| shown.lines().find_map(|line| line.strip_prefix(key));
    let restarts = !matches!(value("Restart=")?, "no" | "on-success" | "on-watchdog");
    value("User=").filter(|_| restarts).map(String::from)
}

fn manager(uid: u32) -> String {
    format!("user@{uid}.service")
}

fn run(program: &str, arguments: &[&str]) -> Result<String, ProgramError> {
    let program = Program::new(program)?.args(arguments);
    program.patience(PATIENCE).output()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_topmost_group_says_whose_a_process_is() {
        let (user, service) = (Place::UserSlice, |it: &str| Place::Service(it.into()));
        for (groups, place) in [
            ("0::/user.slice/user-7.slice/session-2.scope", Some(user(7))),
            (
                "4:cpu:/user.slice/user-8.slice\n1:name=systemd:/user.slice/user-7.slice/a\n0::/",
                Some(user(7)),
            ),
            (
                "0::/user.slice/user-7.slice/user@7.service/user.slice/user-8.slice",
                Some(user(7)),
            ),
            (
                "0::/box/system.slice/system-lab.slice/lab@7.service/system.slice/b.service",
                Some(service("lab@7.service")),
            ),
            ("0::/system.slice/job.scope/user.slice/user-7.slice", None),
            ("0::/", None),
        ] {
            assert_eq!(Place::of(groups), place, "{groups}");
        }
    }
}

//! Lingering, by which logind starts a user's services and timers at each boot. It is one empty file
//! with their name. A lock that ends their work takes the file away, and its lifting puts it back.
//!
//! The record is written before a file goes, and struck off once the file is back, so a run may die
//! at any point.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use sup_cache::{Grant, Record};
use sup_engine::{Live, TargetReport};
use sup_io::atomic_file::{Draft, if_there, make_dir, remove_if_there, sync_folder};
use sup_io::text::{Printable, lossy};
use sup_model::checked::UserName;
use sup_model::overrides::Override;
use sup_policy::local_accounts::LocalAccounts;
use sup_store::Store;

use super::pending::grant_of;
use super::systemd;
use crate::error::{NodeError, failed};

const FOLDER: &str = "/var/lib/systemd/linger";
/// In the state folder.
const RECORD_FILE: &str = "lingered";

/// By uid, the latest names of those whose lingering a lock has taken away.
type Lingered = BTreeMap<u32, String>;

pub fn is_kept(store: &Store) -> bool {
    store.state_dir().join(RECORD_FILE).exists()
}

pub struct Linger<'a> {
    pub live: Live<'a>,
    pub local: &'a LocalAccounts,
}

impl Linger<'_> {
    /// `locks` are those that end work.
    pub fn follow(&self, locks: &[&Override], report: &mut TargetReport) -> Result<(), NodeError> {
        let mut lingered = Lingered::new();
        for (uid, name) in self.load(report)? {
            let mut overrides = self.live.overrides.iter();
            match overrides.find(|it| !it.effect.is_grant() && it.is_about(uid)) {
                Some(lock) => _ = lingered.insert(lock.uid, self.name_now(lock.uid, &lock.name)),
                None => report.attempt(|report| {
                    let given = self.give_back(uid, &self.name_now(uid, &name), report);
                    Ok(given.inspect_err(|_| _ = lingered.insert(uid, name))?)
                }),
            }
        }
        let found = locks.iter().map(|lock| (lock, self.files_of(lock)));
        let found = Vec::from_iter(found.filter(|(_, files)| !files.is_empty()));
        for (lock, _) in &found {
            lingered.insert(lock.uid, self.name_now(lock.uid, &lock.name));
        }
        // A full disk is no reason to let their services start again.
        let saved = self.save(&lingered);
        for (lock, files) in found {
            let name = Printable(&lock.name);
            match self.take_away(&files) {
                Ok(()) => (report.changes).push(format!("turn off lingering for {name}")),
                Err(error) => report.not_revoked(
                    &lock.name,
                    format!("their services start at each boot: {error}. Remove that file"),
                ),
            }
            if saved.is_err() {
                (report.warnings).push(format!("`unlock` will not let {name} linger again"));
            }
        }
        saved
    }

    fn take_away(&self, files: &[PathBuf]) -> Result<(), NodeError> {
        for file in files.iter().filter(|_| self.live.writer().is_some()) {
            let removed = remove_if_there(file).and_then(|()| sync_folder(Path::new(FOLDER)));
            removed.map_err(failed("remove", file))?;
        }
        Ok(())
    }

    fn give_back(&self, uid: u32, name: &str, report: &mut TargetReport) -> Result<(), NodeError> {
        // A name that has passed to somebody else is not to make them linger.
        let Some(file) = self.file_if_theirs(name, |it| it == uid) else {
            return Ok(());
        };
        if self.live.writer().is_some() {
            make_dir(Path::new(FOLDER), 0o755)
                .and_then(|()| Draft::write(&file, b"", 0o644)?.commit_durably())
                .map_err(failed("write", &file))?;
            if grant_of(uid, &self.live.wanted.cache) >= Grant::Login
                && let Err(error) = systemd::start_lingering(uid)
            {
                let warning = format!("the services of {name} wait for a login or a boot: {error}");
                report.warnings.push(warning);
            }
        }
        (report.changes).push(format!("turn on lingering for {name} again"));
        Ok(())
    }

    /// A rename may have come together with the lock, as on a node that was off.
    fn files_of(&self, lock: &Override) -> Vec<PathBuf> {
        let changes = self.live.plan.users.changed.iter();
        let theirs = changes.filter(|it| it.id.is_some_and(|uid| lock.is_about(uid)));
        let mut names = Vec::from_iter(theirs.filter_map(|it| it.former_name.as_deref()));
        let now = self.name_now(lock.uid, &lock.name);
        names.extend([now.as_str(), lock.name.as_str()]);
        let files = names.into_iter();
        let files = files.filter_map(|name| self.file_if_theirs(name, |uid| lock.is_about(uid)));
        files.filter(|it| it.symlink_metadata().is_ok()).collect()
    }

    fn name_now(&self, uid: u32, last_known: &str) -> String {
        let user = self.live.wanted.cache.user_by_uid(uid).ok().flatten();
        user.map_or_else(|| last_known.into(), |it| lossy(it.name()).into())
    }

    fn file_if_theirs(&self, name: &str, is_theirs: impl Fn(u32) -> bool) -> Option<PathBuf> {
        let users = self.live.wanted.cache.users();
        let holder = users.by_name(name.as_bytes()).ok()?;
        let is_free = !self.local.has_user(name) && holder.is_none_or(|it| is_theirs(it.uid()));
        is_free.then(|| file_of(name))?
    }

    fn load(&self, report: &mut TargetReport) -> Result<Lingered, NodeError> {
        let path = self.live.store.state_dir().join(RECORD_FILE);
        let bytes = match is_kept(self.live.store) {
            true => if_there(fs::read(&path)).map_err(failed("read", &path))?,
            false => None,
        };
        let lingered = bytes.map_or(Ok(Lingered::new()), |it| serde_json::from_slice(&it));
        Ok(lingered.unwrap_or_else(|_| {
            report.warnings.push(format!(
                "{} is damaged, so `unlock` cannot turn lingering on again. Use `loginctl \
                 enable-linger` for whoever needs it",
                path.display()
            ));
            Lingered::new()
        }))
    }

    fn save(&self, lingered: &Lingered) -> Result<(), NodeError> {
        let Some(writer) = self.live.writer() else {
            return Ok(());
        };
        if lingered.is_empty() {
            return Ok(writer.remove_file(RECORD_FILE)?);
        }
        let folder = self.live.store.state_dir();
        let json = serde_json::to_vec(lingered).map_err(|it| failed("write", &folder)(it.into()));
        writer.write_file(RECORD_FILE, &json?)?;
        sync_folder(&folder).map_err(failed("write", &folder))
    }
}

/// Of the bytes that a login name can hold, logind escapes those beyond ASCII, in octal.
fn file_of(name: &str) -> Option<PathBuf> {
    UserName::new(name, true).ok()?;
    let escaped = name.bytes().map(|byte| match byte.is_ascii() {
        true => char::from(byte).into(),
        false => format!("\\{byte:03o}"),
    });
    Some(Path::new(FOLDER).join(String::from_iter(escaped)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_becomes_a_file_as_in_logind_and_never_a_path() {
        let file = |name| file_of(name).map(|it| it.display().to_string());
        assert_eq!(file("zoë@lab"), Some(format!(r"{FOLDER}/zo\303\253@lab")));
        assert_eq!(
            [file("../passwd"), file(".."), file("")],
            [None, None, None]
        );
    }
}

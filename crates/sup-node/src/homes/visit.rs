//! A worker's visit to one home: it brings the key file in line as far as it can, and says what it saw.

use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde::{Deserialize, Serialize};
use sup_io::subprocess::Program;

use super::authorized_keys::AuthorizedKeys;
use super::identity::Identity;
use super::key_lines::{KeyText, Print, Prints, prints};
use super::ssh_folder::{self, Unlocked};

#[derive(Serialize, Deserialize)]
pub struct Errand {
    pub home: String,
    pub identity: Identity,
    /// Who has this home now, and may have been given its files.
    pub heir: Option<Identity>,
    pub lines: String,
    /// Otherwise it only takes out what is not among `lines`.
    pub may_add: bool,
    /// The keys that the record says are there.
    pub written: Prints,
    /// For whom to make the home, if it is missing.
    pub make_for: Option<String>,
    pub is_dry_run: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Visit {
    pub sight: Sight,
    /// Or would have, in a dry run.
    pub has_made_home: bool,
    pub has_changed_file: bool,
    /// Why the file is not as it should be.
    pub trouble: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub enum Sight {
    #[default]
    Unreadable,
    NoHome {
        /// Its parent is there, and is no empty mount point.
        has_neighbours: bool,
    },
    Folder(Contents),
}

#[derive(Serialize, Deserialize)]
pub struct Contents {
    /// Tells the folder from another that takes its place.
    pub id: Print,
    /// Before the visit.
    pub had: Had,
    /// SUP's keys in the file.
    pub before: Prints,
    pub after: Prints,
    /// All of the file was read.
    pub is_whole: bool,
    pub file_uid: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Had {
    Nothing,
    OtherFiles,
    SshFolder,
}

impl Errand {
    pub fn run(&self) -> Visit {
        let visit = self.run_as(&self.identity);
        match (&visit.sight, &self.make_for, &self.heir) {
            (Sight::NoHome { .. }, Some(owner), _) => self.make_home(owner, visit),
            (_, _, Some(heir)) if visit.trouble.is_some() => {
                let second = Some(self.run_as(heir));
                second.filter(|it| it.trouble.is_none()).unwrap_or(visit)
            }
            _ => visit,
        }
    }

    fn run_as(&self, identity: &Identity) -> Visit {
        let mut visit = Visit::default();
        let done = (identity.borrow()).and_then(|()| self.update(identity.uid, &mut visit));
        visit.trouble = done.err().map(|cause| cause.to_string());
        visit
    }

    /// PAM would make it at the first login, which takes the key that is to go into it.
    fn make_home(&self, owner: &str, mut visit: Visit) -> Visit {
        let make = || {
            Identity::ROOT.borrow()?;
            let made = Program::new("mkhomedir_helper")
                .and_then(|helper| helper.args([owner, "0077", "/etc/skel"]).output());
            made.map_err(io::Error::other)
        };
        if self.is_dry_run {
            visit.has_changed_file = true;
        } else if let Err(cause) = make() {
            visit.trouble = Some(cause.to_string());
            return visit;
        } else {
            visit = self.run_as(&self.identity);
        }
        if let Sight::Folder(contents) = &mut visit.sight {
            contents.had = Had::Nothing;
        }
        visit.has_made_home = true;
        visit
    }

    fn update(&self, uid: u32, visit: &mut Visit) -> io::Result<()> {
        use io::ErrorKind::{NotADirectory, NotFound, PermissionDenied};
        let home = Path::new(&self.home);
        match home.metadata() {
            Ok(metadata) if metadata.is_dir() => {}
            Err(cause) if !matches!(cause.kind(), NotFound | NotADirectory) => return Err(cause),
            _ => {
                let has_neighbours = home.parent().is_some_and(has_entries);
                visit.sight = Sight::NoHome { has_neighbours };
                return Ok(());
            }
        }
        let (path, wanted) = (AuthorizedKeys::path_in(home), prints(&self.lines));
        let (mut file, mut _unlocked) = (AuthorizedKeys::read(&path), None);
        if file.as_ref().is_err_and(|it| it.kind() == PermissionDenied)
            && !self.written.is_subset(&wanted)
            && !self.is_dry_run
        {
            _unlocked = Some(Unlocked::way_to(&path));
            file = AuthorizedKeys::read(&path);
        }
        let (file, had) = (file?, what_is_in(home));
        let current = KeyText::new(file.text.as_deref(), &self.written);
        let (text, outcome) = self.rewrite(&file, &current);
        let [before, after] = [&current, &KeyText::new(text.as_deref(), &self.written)].map(|it| {
            let mut keys = it.keys();
            // A user's home, or a link in it, can lead to somebody else's file.
            keys.retain(|key| {
                let is_theirs = file.uid.is_none_or(|it| it == uid);
                is_theirs || self.written.contains(key)
            });
            keys
        });
        visit.has_changed_file = text != file.text;
        visit.sight = Sight::Folder(Contents {
            id: folder_id(home)?,
            had,
            before,
            after,
            is_whole: file.is_whole(),
            file_uid: file.uid,
        });
        outcome
    }

    /// Gives the text as it now stands. Where the file cannot be replaced, revoked keys still go.
    fn rewrite(
        &self,
        file: &AuthorizedKeys,
        current: &KeyText<'_>,
    ) -> (Option<String>, io::Result<()>) {
        let least = || current.at_most(&self.lines);
        let next = match self.may_add {
            true => current.with(&self.lines),
            false => least(),
        };
        if next == file.text && file.is_whole() {
            return (next, Ok(()));
        }
        let replace = |()| match self.is_dry_run {
            true => Ok(()),
            false => file.replace(next.as_deref()),
        };
        let Err(cause) = file.check_replaceable().and_then(replace) else {
            return (next, Ok(()));
        };
        let least = least();
        if least != file.text
            && !self.is_dry_run
            && let Err(cause) = file.shrink(least.as_deref().unwrap_or_default())
        {
            return (file.text.clone(), Err(cause));
        }
        let is_enough = least == next && file.is_whole();
        (least, if is_enough { Ok(()) } else { Err(cause) })
    }
}

/// One that may not be listed is taken to have some.
fn has_entries(folder: &Path) -> bool {
    match fs::read_dir(folder) {
        Ok(mut entries) => entries.next().is_some(),
        Err(cause) => cause.kind() == io::ErrorKind::PermissionDenied,
    }
}

fn what_is_in(home: &Path) -> Had {
    if home.join(ssh_folder::NAME).exists() {
        Had::SshFolder
    } else if has_entries(home) {
        Had::OtherFiles
    } else {
        Had::Nothing
    }
}

/// Of the home, or of a `.ssh` that is on another file system. It leaves out the device's number,
/// which changes from mount to mount.
fn folder_id(home: &Path) -> io::Result<Print> {
    let own = home.metadata()?;
    let is_elsewhere = |it: &Metadata| it.is_dir() && it.dev() != own.dev();
    let ssh = home.join(ssh_folder::NAME).metadata().ok();
    let folder = ssh.filter(is_elsewhere).unwrap_or(own);
    let born = folder.created().ok();
    let born = born.and_then(|it| it.duration_since(std::time::UNIX_EPOCH).ok());
    let born = born.unwrap_or_default().as_nanos();
    Ok(Print::of(&format!("{} {born}", folder.ino())))
}

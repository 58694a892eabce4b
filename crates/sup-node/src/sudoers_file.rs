//! A file of SUP's in /etc/sudoers.d. sudo skips a name with a dot, so it never reads a draft.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fs::{MemfdFlags, memfd_create};
use sup_engine::{Live, TargetReport};
use sup_io::atomic_file::{Draft, if_there, remove_if_there};
use sup_io::subprocess::{Program, ProgramError};
use sup_store::Store;

use crate::error::{NodeError, failed};
use crate::{former_users, sudo};

pub const MODE: u32 = 0o440;
const HEADING: &str = "# Each sync rewrites this file from the cache in ";

#[derive(Clone, Copy)]
pub struct SudoersFile(pub &'static str);

/// The last match wins, so `[access] sudo` and the admin's later files override it.
pub const OF_RULES: SudoersFile = SudoersFile("/etc/sudoers.d/50-sup-rules");

pub fn heading(store: &Store) -> String {
    let folder = store.folder_in_heading();
    format!("{HEADING}{folder}.\n# The lines below are not comments: #N is the user with uid N.\n")
}

pub fn is_sups(text: &str) -> bool {
    text.starts_with(HEADING)
}

pub fn check(file: &Path) -> Result<(), ProgramError> {
    let visudo = Program::new(sudo::visudo())?;
    visudo.args(["-c", "-f"]).args([file]).output().map(drop)
}

/// In memory, so that it works in a dry run and on a full disk.
pub(crate) fn passes(lines: &[String]) -> bool {
    let Ok(mut file) = memfd_create("sudoers", MemfdFlags::empty()).map(File::from) else {
        return false;
    };
    let path = format!("/proc/self/fd/{}", file.as_raw_fd());
    file.write_all(lines.concat().as_bytes()).is_ok() && check(Path::new(&path)).is_ok()
}

impl SudoersFile {
    pub fn path(self) -> &'static Path {
        Path::new(self.0)
    }

    /// True even if the record of `setup` has been lost, since a stale rule would be a way in.
    pub fn is_kept_by(self, store: &Store) -> bool {
        let heading = heading(store);
        let first = heading.split_inclusive('\n').next().unwrap_or_default();
        fs::read(self.0).is_ok_and(|text| text.starts_with(first.as_bytes()))
    }

    /// With the owner and mode that sudo asks for.
    pub fn holds(self, text: &str) -> Result<bool, NodeError> {
        let current = if_there(fs::read(self.0)).map_err(failed("read", self.0))?;
        let is_sealed = |file: fs::Metadata| file.uid() == 0 && file.mode() & 0o7777 == MODE;
        Ok(
            current.as_deref() == Some(text.as_bytes())
                && fs::metadata(self.0).is_ok_and(is_sealed),
        )
    }

    /// Says whether it held anything else.
    pub(crate) fn replace(
        self,
        text: &str,
        rejected: fn(ProgramError) -> NodeError,
        live: Live<'_>,
    ) -> Result<bool, NodeError> {
        let (file, differs) = (self.path(), !self.holds(text)?);
        if differs && live.writer().is_some() {
            let draft = Draft::write(file, text.as_bytes(), MODE).map_err(failed("write", file))?;
            check(draft.path()).map_err(rejected)?;
            draft.commit().map_err(failed("replace", file))?;
        }
        Ok(differs)
    }

    pub(crate) fn remove(self, live: Live<'_>, report: &mut TargetReport) -> Result<(), NodeError> {
        if live.writer().is_some() {
            remove_if_there(self.path()).map_err(failed("remove", self.0))?;
        }
        report.changes.push(format!("remove {}", self.0));
        Ok(())
    }

    /// That takes no free space, and no new file.
    pub(crate) fn edit_in_place(self, edit: impl FnOnce(&mut [u8])) -> io::Result<()> {
        let mut text = fs::read(self.0)?;
        edit(&mut text);
        let mut file = File::options().write(true).open(self.0)?;
        file.write_all(&text).and_then(|()| file.sync_all())
    }
}

/// Names those who are still in a file.
pub fn name_those_left(
    uids: BTreeSet<u32>,
    why: impl Fn(u32) -> String,
    store: &Store,
    report: &mut TargetReport,
) {
    let mut names = former_users::names(&uids, store);
    for uid in uids {
        let name = names.remove(&uid).unwrap_or_else(|| format!("uid {uid}"));
        report.not_revoked(&name, why(uid));
    }
}

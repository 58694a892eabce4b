//! What goes with a publication: its lines for the log, and the generation that it replaces.
//!
//! Both are staged in `state/outgoing` before the rename and filed after it. A run that finds
//! that folder files it if the rename took place, and otherwise discards it.

use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sup_cache::file::{CACHE_NAME, PASSWORDS_NAME};
use sup_io::atomic_file::{Draft, make_dir, remove_if_there};
use sup_io::selinux;
use sup_policy::audit::RunLog;

use crate::folder::STATE;
use crate::log;

const OUTGOING: &str = "outgoing";
const PREVIOUS: &str = "previous";
/// The generation that a rollback restored, from which the cache is mended during the hold.
pub(crate) const RESTORED: &str = "restored";
pub(crate) const LOG_LINES: &str = "log-lines";
const TICKET: &str = "ticket";

pub struct Publication<'a> {
    pub succession: Succession,
    pub log: Option<RunLog<'a>>,
}

/// What a publication means for the previous generation.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Succession {
    /// The live generation becomes the previous one.
    Advance,
    /// The live one is missing, damaged or no different, so the previous one stays.
    Repair,
    /// The previous one becomes the live one.
    Rollback,
}

/// Written last, so a folder that has one is complete.
#[derive(Serialize, Deserialize)]
struct Ticket {
    succession: Succession,
    /// Of the draft. The live cache has it once the rename has taken place.
    inode: u64,
}

/// A staged publication. Dropping it files or discards it, as the next run would.
pub(crate) struct Staged(Option<PathBuf>);

impl Staged {
    /// The cache's draft must be there. `sources` are the files that the live generation was made from.
    pub(crate) fn write(
        dir: &Path,
        sources: &[PathBuf],
        publication: &Publication<'_>,
    ) -> io::Result<Self> {
        let outgoing = dir.join(STATE).join(OUTGOING);
        remove_folder(&outgoing)?;
        make_dir(&outgoing, 0o700)?;
        let staged = Self(Some(dir.into()));
        let succession = publication.succession;
        if succession == Succession::Advance {
            let live = [CACHE_NAME, PASSWORDS_NAME].map(|name| dir.join(name));
            for path in live.iter().chain(sources) {
                link_or_copy(path, &outgoing.join(path.file_name().unwrap_or_default()))?;
            }
        }
        let mut lines = BufWriter::with_capacity(1 << 16, create(&outgoing.join(LOG_LINES))?);
        (publication.log.iter()).try_for_each(|run| run.write(&mut lines))?;
        lines.flush()?;
        let inode = Draft::path_for(&dir.join(CACHE_NAME)).metadata()?.ino();
        let mut ticket = create(&outgoing.join(TICKET))?;
        ticket.write_all(&serde_json::to_vec(&Ticket { succession, inode })?)?;
        ticket.sync_all()?;
        Ok(staged)
    }

    pub(crate) fn finish(mut self) -> io::Result<()> {
        self.0.take().map_or(Ok(()), |dir| finish(&dir))
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        if let Some(dir) = &self.0 {
            let _ = finish(dir);
        }
    }
}

/// Files or discards what is staged. Each step can be repeated.
pub(crate) fn finish(dir: &Path) -> io::Result<()> {
    let state = dir.join(STATE);
    let [outgoing, previous, restored] = [OUTGOING, PREVIOUS, RESTORED].map(|it| state.join(it));
    if let Some(succession) = unfiled(dir) {
        // The lines wait outside the folder, so a log that cannot be written does not cost the
        // way back.
        let (lines, waiting) = (outgoing.join(LOG_LINES), state.join(LOG_LINES));
        if lines.exists() && !waiting.exists() {
            fs::rename(lines, waiting)?;
        } else if lines.exists() {
            io::copy(
                &mut File::open(&lines)?,
                &mut log::open_to_append(&waiting)?.0,
            )?;
            fs::remove_file(lines)?;
        }
        match succession {
            Succession::Advance => replace_folder(&outgoing, &previous)?,
            Succession::Rollback if previous.exists() => replace_folder(&previous, &restored)?,
            Succession::Rollback | Succession::Repair => {}
        }
    }
    remove_folder(&outgoing)?;
    file_log_lines(&state)
}

/// Where the previous generation is, even if the last run was killed before it was filed.
pub(crate) fn previous_folder(dir: &Path) -> Option<PathBuf> {
    match unfiled(dir) {
        Some(Succession::Advance) => Some(dir.join(STATE).join(OUTGOING)),
        Some(Succession::Rollback) => None,
        Some(Succession::Repair) | None => Some(dir.join(STATE).join(PREVIOUS)),
    }
}

/// Of a publication that took place and has not been filed.
fn unfiled(dir: &Path) -> Option<Succession> {
    let ticket = fs::read(dir.join(STATE).join(OUTGOING).join(TICKET)).ok()?;
    let ticket: Ticket = serde_json::from_slice(&ticket).ok()?;
    (dir.join(CACHE_NAME).metadata().ok()?.ino() == ticket.inode).then_some(ticket.succession)
}

/// Lines that the log cannot take wait, with any from before, for the next run.
pub(crate) fn add_to_log(state: &Path, lines: &[u8]) -> io::Result<()> {
    let added = file_log_lines(state).and_then(|()| log::append(state, lines));
    if added.is_err() {
        log::open_to_append(&state.join(LOG_LINES))?
            .0
            .write_all(lines)?;
    }
    added
}

fn file_log_lines(state: &Path) -> io::Result<()> {
    let waiting = state.join(LOG_LINES);
    if waiting.exists() {
        log::append(state, BufReader::new(File::open(&waiting)?))?;
        remove_if_there(&waiting)?;
    }
    Ok(())
}

pub(crate) fn link_or_copy(from: &Path, to: &Path) -> io::Result<()> {
    let Some(metadata) = from.symlink_metadata().ok().filter(|_| from.is_file()) else {
        return Ok(());
    };
    if metadata.is_file() && selinux::can_be_one_file(from, to) && fs::hard_link(from, to).is_ok() {
        return Ok(());
    }
    let mut copy = create(to)?;
    selinux::label_file(&copy, to);
    io::copy(&mut File::open(from)?, &mut copy)?;
    copy.sync_all()
}

fn create(path: &Path) -> io::Result<File> {
    (File::options().write(true).create_new(true).mode(0o600)).open(path)
}

fn replace_folder(from: &Path, to: &Path) -> io::Result<()> {
    remove_folder(to)?;
    fs::rename(from, to)
}

pub(crate) fn remove_folder(path: &Path) -> io::Result<()> {
    if path.exists() {
        fs::remove_dir_all(path)?;
    }
    Ok(())
}

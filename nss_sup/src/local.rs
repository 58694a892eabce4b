//! What this process's own /etc lets `sup_first` answer.

use core::ffi::CStr;

use sup_cache::early::{self, Key, LocalFile, MOST_BYTES, Reach};

use crate::lease::{self, Leased, Origin};
use crate::pace::Pace;
use crate::status::Failure;
use crate::sync::shared;
use crate::sys::{self, File, Memory, Metadata};

const NSSWITCH: &CStr = c"/etc/nsswitch.conf";
/// A file that is written twice within one tick of its file system's clock can keep its size and
/// times. So until it is this old, it is read again after each lease.
const SETTLING_SECONDS: i64 = 3;
/// With a byte of marks for each byte of the file, few names are taken for local ones by chance.
const LEAST_MARKS: usize = 4096;

shared!(PASSWD: Leased<Local> = Leased::new());
shared!(GROUP: Leased<Local> = Leased::new());
static PASSWD_PACE: Pace = Pace::new();
static GROUP_PACE: Pace = Pace::new();

#[derive(Clone, Copy)]
pub(crate) enum Question {
    User,
    Group,
    GroupsOfUser,
}

/// Whether glibc, after `files`, would come to `sup` with this key and be content with its answer.
#[inline(always)]
pub(crate) fn leaves_to_sup(question: Question, key: Key) -> bool {
    let (versions, pace, file): (&Leased<Local>, _, _) = match question {
        Question::User => (&PASSWD, &PASSWD_PACE, LocalFile::Passwd),
        Question::Group | Question::GroupsOfUser => (&GROUP, &GROUP_PACE, LocalFile::Group),
    };
    if !pace.is_busy() {
        return false;
    }
    let verdict = lease::with(versions, file, |local| {
        let is_reached = match question {
            Question::User | Question::Group => local.reaches_entries,
            Question::GroupsOfUser => local.reaches_lists,
        };
        Ok(is_reached && (local.marks.as_ref()).is_some_and(|it| !key.may_be_among(it)))
    });
    verdict.unwrap_or(false)
}

#[derive(Default)]
pub(crate) struct Local {
    /// Of nsswitch.conf and the file of accounts, if they can be relied on to show a change.
    seen: Option<[Metadata; 2]>,
    reaches_entries: bool,
    reaches_lists: bool,
    /// `None` if any key could be local.
    marks: Option<Memory>,
}

impl Origin for LocalFile {
    type Value = Local;

    /// A failure is kept for a lease too, or each lookup would try again.
    fn read(self) -> Result<Local, Failure> {
        Ok(read(self).unwrap_or_default())
    }

    /// Opens the files as `files` does, which on NFS is fresher than a `stat`.
    fn is_still_live(self, local: &Local) -> bool {
        let is_same = |path, seen| File::open(path).and_then(|it| it.metadata()).ok() == Some(seen);
        (local.seen).is_some_and(|[switch, accounts]| {
            is_same(NSSWITCH, switch) && is_same(path_and_database(self).0, accounts)
        })
    }
}

fn path_and_database(file: LocalFile) -> (&'static CStr, &'static str) {
    match file {
        LocalFile::Passwd => (c"/etc/passwd", "passwd"),
        LocalFile::Group => (c"/etc/group", "group"),
    }
}

fn read(file: LocalFile) -> Result<Local, Failure> {
    let settled_by = sys::wall_clock().saturating_sub(SETTLING_SECONDS);
    let (path, database) = path_and_database(file);
    let (switch, accounts) = (File::open(NSSWITCH)?, File::open(path)?);
    let seen = [switch.metadata()?, accounts.metadata()?];
    let mut local = Local {
        seen: (seen.iter().all(|it| it.changed.0 <= settled_by)).then_some(seen),
        ..Local::default()
    };
    let [Some(switch_len), Some(accounts_len)] = seen.map(readable_len) else {
        return Ok(local);
    };
    let mut room = Memory::new(switch_len.max(accounts_len) + 1)?;
    let text = read_whole(&switch, switch_len, &mut room)?;
    local.reaches_entries = early::reach(text, database) >= Some(Reach::Entries);
    local.reaches_lists = file == LocalFile::Group && early::reaches_group_lists(text);
    if local.reaches_entries || local.reaches_lists {
        let text = read_whole(&accounts, accounts_len, &mut room)?;
        let mut marks = Memory::new(accounts_len.max(LEAST_MARKS))?;
        let marked = early::mark(file, text, &mut marks);
        local.marks = marked.is_ok().then_some(marks);
    }
    Ok(local)
}

fn readable_len(metadata: Metadata) -> Option<usize> {
    let len = usize::try_from(metadata.size).ok()?;
    (metadata.is_regular() && len <= MOST_BYTES).then_some(len)
}

/// Not mapped, since an editor may cut the file short. `room` is longer than `len`, so that a file
/// which has grown is noticed too.
fn read_whole<'a>(file: &File, len: usize, room: &'a mut [u8]) -> Result<&'a [u8], Failure> {
    let has_len = file.read(room)? == len;
    (room.get(..len).filter(|_| has_len)).ok_or(Failure::System(libc::EAGAIN))
}

//! `ssh_keys_method = "file"`: a marked block in each `~/.ssh/authorized_keys`.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};
use sup_cache::{Cache, Record};

use super::identity::Identity;
use super::make_ssh_folder;
use crate::checked::Day;
use crate::draft::{Draft, if_there};
use crate::node::block::{self, Side};
use crate::node::{KeyMethod, NodeError, Switches};
use crate::program::Program;
use crate::store::{Store, Writer};
use crate::target::{Job, TargetReport};
use crate::text::{Printable, counted, lossy, some_of};

/// Lists the homes that may hold a block. No other loses its block, since nodes with other grants
/// may share the homes.
pub const NOTE: &str = "key-files.json";
const LARGEST_FILE: u64 = 16 << 20;
/// In the block, where there was no file before.
const MADE_FILE: &str = "# SUP made this file.\n";

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Home {
    owner: String,
    path: PathBuf,
    identity: Identity,
}

/// What a file needed.
enum Step {
    Nothing,
    Rewrite,
    NoHome,
}

pub fn follow(
    switches: Switches,
    job: Job<'_>,
    report: &mut TargetReport,
) -> Result<(), NodeError> {
    let mut wanted = Vec::new();
    if switches.ssh_keys == Some(KeyMethod::File) {
        wanted = wanted_blocks(&job.wanted.cache)?;
    }
    keep(wanted, switches.homes, job.store, job.writer, report)
}

/// Takes every block out again.
pub fn clear(
    store: &Store,
    writer: Option<&Writer>,
    report: &mut TargetReport,
) -> Result<(), NodeError> {
    keep(Vec::new(), false, store, writer, report)
}

fn keep(
    wanted: Vec<(Home, String)>,
    makes_homes: bool,
    store: &Store,
    writer: Option<&Writer>,
    report: &mut TargetReport,
) -> Result<(), NodeError> {
    if wanted.is_empty() && !store.has_note(NOTE) {
        return Ok(());
    }
    let mut former: Vec<Home> = store.note(NOTE).unwrap_or_else(|error| {
        let lost = format!("leavers' authorized_keys may keep SUP's block: {error}");
        report.warnings.push(lost);
        Vec::new()
    });
    let places: HashSet<_> = wanted.iter().map(|(home, _)| home.place()).collect();
    former.retain(|home| !places.contains(&home.place()));
    let remember = |former: &[Home]| {
        let all = former.iter().chain(wanted.iter().map(|(home, _)| home));
        writer.map_or(Ok(()), |writer| {
            writer.keep_note(NOTE, &Vec::from_iter(all))
        })
    };
    remember(&former)?;

    let mut round = Round {
        is_dry_run: writer.is_none(),
        makes_homes,
        report,
        troubles: BTreeMap::new(),
        stuck: Vec::new(),
    };
    former.retain(|home| !round.visit(home, ""));
    for (home, keys) in &wanted {
        round.visit(home, keys);
    }
    remember(&former)?;
    round.finish()
}

fn wanted_blocks(cache: &Cache<'_>) -> Result<Vec<(Home, String)>, sup_cache::Error> {
    let (today, mut wanted) = (Day::today().get(), Vec::new());
    for user in cache.users().iter() {
        let user = user?;
        let keys: String = cache
            .keys(&user)?
            .map(|key| block::widen(key) + "\n")
            .collect();
        if !keys.is_empty() && cache.account(&user)?.is_active_on(today) {
            let home = Home {
                owner: lossy(user.name()).into(),
                path: lossy(user.home()).into_owned().into(),
                identity: Identity::of(&user, cache)?,
            };
            wanted.push((home, keys));
        }
    }
    Ok(wanted)
}

impl Home {
    fn place(&self) -> (u32, &Path) {
        (self.identity.uid, &self.path)
    }
}

struct Round<'a> {
    is_dry_run: bool,
    makes_homes: bool,
    report: &'a mut TargetReport,
    /// The owners, by what went wrong. Any user can cause these, so they do not fail the run.
    troubles: BTreeMap<String, Vec<String>>,
    stuck: Vec<String>,
}

impl Round<'_> {
    /// Says whether the file is now as it should be.
    fn visit(&mut self, home: &Home, keys: &str) -> bool {
        let mut step = self.update(home, keys);
        if matches!(step, Ok(Step::NoHome)) && self.makes_homes {
            step = self.make_home(home, keys);
        }
        let trouble = match step {
            Ok(Step::Nothing) => return true,
            Ok(Step::Rewrite) => {
                let (owner, keys) = (&home.owner, counted(keys.lines().count(), "key"));
                let change = format!("keep {keys} in the authorized_keys of {owner}");
                self.report.changes.push(change);
                return true;
            }
            Ok(Step::NoHome) => "there is no home. Make it, or set [node] homes".into(),
            Err(cause) if cause.kind() == io::ErrorKind::TimedOut => {
                self.stuck.push(home.owner.clone());
                return false;
            }
            Err(cause) => format!("{cause}. Its owner must be able to replace that file"),
        };
        self.troubles
            .entry(trouble)
            .or_default()
            .push(home.owner.clone());
        false
    }

    fn update(&self, home: &Home, keys: &str) -> io::Result<Step> {
        let (path, keys, is_dry_run) = (home.path.clone(), keys.to_owned(), self.is_dry_run);
        home.identity.act(move || update(&path, &keys, is_dry_run))
    }

    /// PAM would make it at the first login, which takes the key that is to go into it.
    fn make_home(&mut self, home: &Home, keys: &str) -> io::Result<Step> {
        let path = home.path.to_string_lossy();
        let change = format!("make the home {}", Printable(&path));
        if self.is_dry_run {
            self.report.changes.push(change);
            return Ok(Step::Rewrite);
        }
        let made = Program::new("mkhomedir_helper")
            .and_then(|helper| helper.args([&home.owner, "0077", "/etc/skel"]).output());
        made.map_err(io::Error::other)?;
        self.report.changes.push(change);
        self.update(home, keys)
    }

    fn finish(self) -> Result<(), NodeError> {
        for (trouble, owners) in self.troubles {
            let owners = some_of(&owners);
            let warning = format!("cannot keep the authorized_keys of {owners}: {trouble}");
            self.report.warnings.push(warning);
        }
        if self.stuck.is_empty() {
            return Ok(());
        }
        Err(NodeError::StuckHomes(some_of(&self.stuck)))
    }
}

/// With the owner's rights.
fn update(home: &Path, keys: &str, is_dry_run: bool) -> io::Result<Step> {
    let folder = home.join(".ssh");
    let file = folder.join("authorized_keys");
    let (current, mode) = if_there(read(&file))?.unzip();
    let text = current.as_deref().unwrap_or_default();
    let is_own =
        current.is_none() || block::contents(text).is_some_and(|it| it.starts_with(MADE_FILE));
    let next = match (keys, is_own) {
        ("", _) => Some(block::remove(text)).filter(|rest| !(is_own && rest.is_empty())),
        (_, true) => Some(block::put(text, &format!("{MADE_FILE}{keys}"), Side::Top)),
        (_, false) => Some(block::put(text, keys, Side::Top)),
    };
    if next == current {
        return Ok(Step::Nothing);
    } else if !home.try_exists()? {
        return Ok(Step::NoHome);
    }
    match next {
        _ if is_dry_run => {}
        Some(text) => {
            make_ssh_folder(&folder)?;
            Draft::write_shared(&file, &block::narrow(&text), mode.unwrap_or(0o600))?.commit()?;
        }
        None => fs::remove_file(&file)?,
    }
    Ok(Step::Rewrite)
}

/// Its text and mode. Its owner may have put a FIFO there, or a link to something huge.
fn read(path: &Path) -> io::Result<(String, u32)> {
    let flags =
        OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NONBLOCK | OFlags::NOFOLLOW | OFlags::NOCTTY;
    let not_plain = || io::Error::other("it is not a plain file of at most 16 MiB");
    let file = match rustix::fs::open(path, flags, Mode::empty()) {
        Err(Errno::LOOP) => return Err(not_plain()),
        opened => File::from(opened?),
    };
    let (metadata, mut bytes) = (file.metadata()?, Vec::new());
    if !metadata.is_file()
        || file.take(LARGEST_FILE + 1).read_to_end(&mut bytes)? as u64 > LARGEST_FILE
    {
        return Err(not_plain());
    }
    Ok((block::widen(&bytes), metadata.mode() & 0o777))
}

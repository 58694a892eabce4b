//! `ssh_keys_method = "file"`: a marked block in each `~/.ssh/authorized_keys`.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use sup_cache::{Cache, Record};
use sup_engine::{Live, TargetReport};
use sup_io::atomic_file::{Draft, if_there};
use sup_io::subprocess::Program;
use sup_io::text::{Printable, counted, lossy, some_of};
use sup_store::{Key, Store, Writer};

use super::identity::Identity;
use super::make_ssh_folder;
use crate::block::{self, Side};
use crate::error::NodeError;
use crate::settings::{KeyMethod, Switches};

const LARGEST_FILE: u64 = 16 << 20;
/// In the block, where there was no file before.
const MADE_FILE: &str = "# SUP made this file.\n";

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Home {
    owner: String,
    path: PathBuf,
    identity: Identity,
}

/// Lists the homes that may hold a block. No other loses its block, since nodes with other grants
/// may share the homes.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct KeyFiles {
    /// From the `setup` that chose key files to the one that does not.
    is_method: bool,
    homes: Vec<Home>,
}

/// What a file needed.
enum Step {
    Nothing,
    Rewrite,
    NoHome,
}

/// A change of method takes no key away until `setup` has made the other one work.
pub fn follow(
    wanted: Switches,
    applied: Switches,
    live: Live<'_>,
    report: &mut TargetReport,
) -> Result<(), NodeError> {
    let mut known = load(live.store, report);
    // With both records lost, the files may well be what sshd reads, so a revoked key must still go.
    let is_lost =
        |key| (live.store.get::<Option<IgnoredAny>>(key)).is_err_and(|it| it.is_damaged_entry());
    let in_force = if is_lost(Key::KeyFiles) && is_lost(Key::Setup) {
        wanted
    } else {
        applied
    };
    known.is_method |= in_force.ssh_keys == Some(KeyMethod::File);
    let mut blocks = Vec::new();
    if known.is_method && wanted.ssh_keys.is_some() {
        blocks = wanted_blocks(&live.wanted.cache)?;
    }
    keep(
        known,
        blocks,
        wanted.homes && applied.homes,
        live.writer(),
        report,
    )
    .map(drop)
}

/// Takes every block out again.
pub fn clear(
    store: &Store,
    writer: Option<&Writer>,
    report: &mut TargetReport,
) -> Result<(), NodeError> {
    let known = KeyFiles {
        is_method: false,
        ..load(store, report)
    };
    match &keep(known, Vec::new(), false, writer, report)?[..] {
        [] => Ok(()),
        owners => Err(NodeError::BlocksStay(some_of(owners))),
    }
}

fn load(store: &Store, report: &mut TargetReport) -> KeyFiles {
    let known = store
        .has(Key::KeyFiles)
        .then(|| store.get(Key::KeyFiles))
        .transpose();
    let known = known.unwrap_or_else(|error| {
        let lost = format!("leavers' authorized_keys may keep SUP's block: {error}");
        report.warnings.push(lost);
        None
    });
    known.unwrap_or_default()
}

/// Gives the owners of the files that it could not keep.
fn keep(
    KeyFiles {
        is_method,
        homes: mut former,
    }: KeyFiles,
    wanted: Vec<(Home, String)>,
    makes_homes: bool,
    writer: Option<&Writer>,
    report: &mut TargetReport,
) -> Result<Vec<String>, NodeError> {
    let places: HashSet<_> = wanted.iter().map(|(home, _)| home.place()).collect();
    former.retain(|home| !places.contains(&home.place()));
    let remember = |former: &[Home]| {
        let homes = former.iter().chain(wanted.iter().map(|(home, _)| home));
        let homes = homes.cloned().collect();
        writer.map_or(Ok(()), |writer| {
            writer.set(Key::KeyFiles, &KeyFiles { is_method, homes })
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
    let (now, mut wanted) = (sup_engine::now().second(), Vec::new());
    for user in cache.users().iter() {
        let user = user?;
        let keys: String = cache
            .keys(&user)?
            .map(|key| block::widen(key) + "\n")
            .collect();
        if !keys.is_empty() && cache.is_active(&user, now)? {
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
        if matches!(step, Ok(Step::NoHome)) && self.makes_homes && !keys.is_empty() {
            step = self.make_home(home, keys);
        }
        let trouble = match step {
            Ok(Step::Nothing) => return true,
            Ok(Step::Rewrite) => {
                let action = match keys.lines().count() {
                    0 => "take SUP's keys out of".into(),
                    count => format!("keep {} in", counted(count, "key")),
                };
                self.report
                    .changes
                    .push(format!("{action} the authorized_keys of {}", home.owner));
                return true;
            }
            // It may only be unmounted, and come back with the block in it.
            Ok(Step::NoHome) if keys.is_empty() => return false,
            Ok(Step::NoHome) => "there is no home. Make it, or set [node] homes".into(),
            Err(cause) if cause.kind() == io::ErrorKind::TimedOut => {
                self.stuck.push(home.owner.clone());
                return false;
            }
            Err(cause) => {
                format!("{cause}. A revoked key in it still works. Let its owner replace that file")
            }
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

    fn finish(self) -> Result<Vec<String>, NodeError> {
        for (trouble, owners) in &self.troubles {
            let owners = some_of(owners);
            let warning = format!("cannot keep the authorized_keys of {owners}: {trouble}");
            self.report.warnings.push(warning);
        }
        if self.stuck.is_empty() {
            return Ok(self.troubles.into_values().flatten().collect());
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
    if current.is_none() && !home.try_exists()? {
        return Ok(Step::NoHome);
    } else if next == current {
        return Ok(Step::Nothing);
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

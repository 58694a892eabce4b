//! `setup` and `teardown`: the edits to this host's own files, made all together or not at all.

mod authselect;
mod edits;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
pub mod nsswitch;
pub mod own_path;
pub mod pam;
mod profile;
mod programs;
pub mod sshd;
pub mod sshd_command_line;
pub mod sshd_config;
mod sudo;
mod unit_files;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sup_engine::{Live, Scope, TargetReport};
use sup_io::atomic_file::Draft;
use sup_io::subprocess::Program;
use sup_io::text::some_of;
use sup_store::{Key, Store, Writer, nscd};

use crate::error::NodeError;
use crate::homes::key_files::KeyFiles;
use crate::settings::{KeyMethod, NAME, Switches};
use crate::{sudoers, sudoers_file};
use edits::Edits;

pub use authselect::Selection;
pub use edits::{Edit, read};

/// Those that `setup` may write, but for authselect's.
pub fn files() -> impl Iterator<Item = &'static str> {
    let stacks = [pam::DEBIANS].into_iter().chain(pam::RED_HATS);
    let sudoers = [sudoers::FILE.0, sudoers_file::OF_RULES.0];
    ([nsswitch::FILE]
        .into_iter()
        .chain(stacks)
        .chain(sshd::FILES))
    .chain(sudoers)
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Record {
    /// `None` until `setup` has succeeded, and after `teardown`.
    applied: Option<Switches>,
    /// What each edited file held before, or `None` if there was no such file.
    originals: BTreeMap<PathBuf, Option<String>>,
    /// Those that `setup` made. Each goes once it is empty.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    folders: BTreeSet<PathBuf>,
    /// Set while a run has authselect to call, so that the next one knows if it was killed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_selecting: bool,
}

pub struct Outcome {
    pub edits: Vec<Edit>,
    pub selection: Option<Selection>,
    /// What is left to the admin.
    pub advice: Vec<String>,
    /// Of the users' key files.
    pub report: TargetReport,
}

pub fn applied(store: &Store) -> Option<Switches> {
    store.get::<Record>(Key::Setup).ok()?.applied
}

/// If only by hand. A switch may be meant for other hosts, so it holds only on such a one.
pub(crate) fn is_done(store: &Store) -> bool {
    applied(store).is_some() || seems_done(store)
}

/// Whether the host's files look as if `setup` had run for this folder.
pub(crate) fn seems_done(store: &Store) -> bool {
    let can_tell = sup_io::host::is_root() && store.is_the_default();
    can_tell && nsswitch::will_name_sup(&[])
}

/// Without `switches`, a teardown.
pub fn run(
    switches: Option<Switches>,
    store: &Store,
    is_dry_run: bool,
) -> Result<Outcome, NodeError> {
    if !is_dry_run && !sup_io::host::is_root() {
        return Err(NodeError::NotRoot);
    }
    // A teardown makes no folder. Without one, there is no sync to wait for.
    let is_locking = !is_dry_run && (switches.is_some() || store.state_dir().exists());
    let writer = is_locking.then(|| store.wait_for_lock()).transpose()?;
    let mut report = TargetReport::new(NAME, Scope::Host);
    let (wanted, writer) = (switches.unwrap_or_default(), writer.as_ref());
    let seems_set_up = || seems_done(store);
    let mut files = KeyFiles::open(
        wanted,
        applied(store),
        seems_set_up,
        store,
        writer,
        &mut report,
    );
    let mut edits = wire(switches, store, writer, is_dry_run, &mut report)?;
    files.note_setup();
    let can_tell = !is_dry_run || edits.selection.is_none();
    if switches.is_none() && can_tell && nsswitch::will_name_sup(&edits.list) {
        let advice = "nsswitch.conf still names sup, which no recorded setup put there. Take it out yourself.";
        edits.advice.push(advice.into());
    }
    report.attempt(|report| Ok(follow_key_files(files, wanted, store, report)?));
    Ok(Outcome {
        edits: edits.list,
        selection: edits.selection,
        advice: edits.advice,
        report,
    })
}

/// A sync's `setup`, on a node that follows the cluster.
pub(super) fn follow(
    switches: Switches,
    live: Live<'_>,
    report: &mut TargetReport,
) -> Result<(), NodeError> {
    let edits = wire(
        Some(switches),
        live.store,
        live.writer(),
        live.writer().is_none(),
        report,
    )?;
    let changes = edits
        .list
        .iter()
        .map(|edit| format!("{} {}", edit.verb(), edit.path.display()));
    report.changes.extend(changes);
    (report.changes).extend(edits.selection.map(|it| format!("run {it}")));
    report.warnings.extend(edits.advice);
    Ok(())
}

fn wire(
    switches: Option<Switches>,
    store: &Store,
    writer: Option<&Writer>,
    is_dry_run: bool,
    report: &mut TargetReport,
) -> Result<Edits, NodeError> {
    let record: Record = store.get(Key::Setup).unwrap_or_else(|error| {
        report
            .warnings
            .push(format!("sup may stay in nsswitch.conf: {error}"));
        Record::default()
    });
    let wanted = switches.unwrap_or_default();
    let mut edits = Edits::new(record.originals.clone(), record.is_selecting);
    plan(wanted, store, &mut edits).map_err(|error| NodeError::Undone(error.into()))?;
    if is_dry_run {
        return Ok(edits);
    }
    let keep = |record: &Record| writer.map_or(Ok(()), |it| it.set(Key::Setup, record));
    remove_drafts(&record);
    let mut folders = record.folders.clone();
    folders.extend(edits.list.iter().flat_map(|it| it.new_folders.clone()));
    // First, so that a run that is killed half-way can still be undone.
    let announced = keep(&Record {
        applied: record.applied,
        originals: edits.originals.clone(),
        folders: folders.clone(),
        is_selecting: edits.selection.is_some(),
    });
    announced.map_err(|error| NodeError::Undone(Box::new(error.into())))?;
    let finish = || {
        profile::remove_empty_folders(&edits);
        (folders.iter().rev()).for_each(|folder| _ = fs::remove_dir(folder));
        Ok(keep(&Record {
            applied: switches,
            originals: edits.originals_still_edited(),
            folders: folders.iter().filter(|it| it.exists()).cloned().collect(),
            is_selecting: false,
        })?)
    };
    if let Err(error) = apply(wanted, &edits, finish) {
        if matches!(error, NodeError::Undone(_)) {
            // If this fails too, the record only lists files that need no undoing.
            let _ = keep(&record);
        }
        return Err(error);
    }
    tell_daemons(&edits, &mut report.warnings);
    Ok(edits)
}

/// Those of a run that was killed.
fn remove_drafts(record: &Record) {
    let files = record.originals.keys().map(PathBuf::as_path);
    for file in files.chain([sudoers::FILE.path(), sudoers_file::OF_RULES.path()]) {
        let _ = fs::remove_file(Draft::path_for(&edits::followed(file)));
    }
}

fn plan(wanted: Switches, store: &Store, edits: &mut Edits) -> Result<(), NodeError> {
    let order = wanted.users.then_some(wanted.order);
    nsswitch::plan(order, edits)?;
    let stacks = pam::plan(wanted, edits)?;
    profile::plan(order, &stacks, edits)?;
    sshd::plan(wanted.ssh_keys == Some(KeyMethod::Command), edits)?;
    sudo::plan(wanted, applied(store).unwrap_or_default(), store, edits)
}

/// Checks before and after, and puts everything back if anything fails, even the `record` of it.
fn apply(
    wanted: Switches,
    edits: &Edits,
    record: impl Fn() -> Result<(), NodeError>,
) -> Result<(), NodeError> {
    let asks_sup = wanted.ssh_keys == Some(KeyMethod::Command);
    let selection = edits.selection.as_ref();
    // These are put back without authselect, which may be what has failed.
    let generated = selection
        .into_iter()
        .flat_map(|_| authselect::generated_files());
    let generated = generated.map(|file| Ok(Edit::new(&file, read(&file)?, None)));
    let generated: Vec<_> = generated
        .collect::<Result<_, _>>()
        .map_err(|error: NodeError| NodeError::Undone(error.into()))?;
    // authselect needs the old profile until it has selected the new one.
    let (later, sooner): (Vec<_>, Vec<_>) = edits.list.iter().partition(|edit| {
        let folder = selection.map(|it| authselect::folder_of(&it.profile));
        edit.after.is_none() && folder.is_some_and(|it| !edit.path.starts_with(it))
    });
    let mut made = Vec::new();
    let mut attempt = || {
        if asks_sup {
            sshd::check_beforehand()?;
        }
        let root = wanted.users.then(how_root_resolves);
        for &edit in &sooner {
            made.push(edit);
            edit.make()?;
        }
        made.extend(&generated);
        selection.map_or(Ok(()), Selection::select)?;
        for &edit in &later {
            made.push(edit);
            edit.make()?;
        }
        if root.is_some_and(|before| before != how_root_resolves()) {
            return Err(NodeError::RootWouldChange);
        }
        if asks_sup {
            sshd::check_in_effect()?;
        }
        record()
    };
    let Err(error) = attempt() else {
        return Ok(());
    };
    let undone = Vec::from_iter(made.iter().rev().map(|edit| edit.undo()));
    Err(match undone.into_iter().find_map(Result::err) {
        None => NodeError::Undone(error.into()),
        Some(further) => NodeError::HalfUndone(error.into(), further.into()),
    })
}

fn how_root_resolves() -> [Option<String>; 3] {
    ["passwd", "shadow", "group"].map(|database| {
        let getent = Program::new("getent").ok()?;
        getent.args([database, "root"]).output().ok()
    })
}

/// The files are right by now, so nothing here undoes them.
fn tell_daemons(edits: &Edits, warnings: &mut Vec<String>) {
    let is_edited = |file: &str| edits.list.iter().any(|edit| edit.path == Path::new(file));
    if (is_edited(nsswitch::FILE) || edits.selection.is_some()) && nscd::is_running() {
        warnings.extend(nscd::invalidate().err().map(|error| error.to_string()));
        warnings.push("nscd may not read nsswitch.conf again. Restart it, or remove it".into());
    }
    if sshd::FILES.into_iter().any(is_edited)
        && let Err(error) = sshd::reload()
    {
        warnings.push(format!("reload sshd yourself, since {error}"));
    }
}

fn follow_key_files(
    files: KeyFiles<'_>,
    wanted: Switches,
    store: &Store,
    report: &mut TargetReport,
) -> Result<(), NodeError> {
    let live = store.served().ok();
    let cache = live.as_ref().and_then(|it| it.cache().ok());
    match &files.follow(cache.as_ref(), wanted.homes, true, report)?[..] {
        [] => Ok(()),
        owners => Err(NodeError::BlocksStay(some_of(owners))),
    }
}

//! `[node] automount`: the directory's mounts, as a drop-in of autofs's master map.

mod daemon;
mod local;

use std::fs;
use std::path::{Path, PathBuf};

use sup_engine::{Checks, Live, Subject, TargetError, TargetReport};
use sup_io::subprocess::find;
use sup_io::text::lossy;
use sup_model::tables::automount::{Content, Mount, WILDCARD};
use sup_model::tables::{Row, TableError};
use sup_policy::automount::{Layout, MapFile, Selection};
use sup_store::Store;
use sup_store::automount::{Keeper, SystemFolders};

use crate::error::NodeError;
use crate::settings::NodeSettings;
use crate::setup::{self, nsswitch};
use local::{DROP_INS, LocalMaps, MAIN_FILE, OWN_FILE};

const MAPS: &str = "/etc/auto.sup";
const SECTION: &str = "[node]";

pub(crate) fn is_on(node: &NodeSettings, store: &Store) -> bool {
    node.switches.automount
        && (setup::is_done(store) || !own_files(&Keeper::new(store, SECTION)).is_empty())
}

pub(crate) fn is_kept_by(store: &Store) -> bool {
    !own_files(&Keeper::new(store, SECTION)).is_empty() || daemon::is_owed_a_reload()
}

/// The master map comes first, so that it never names a map that has gone.
fn own_files(keeper: &Keeper) -> Vec<PathBuf> {
    let master = keeper.owns(Path::new(OWN_FILE)).then(|| OWN_FILE.into());
    master
        .into_iter()
        .chain(keeper.own_files_in(Path::new(MAPS)))
        .collect()
}

pub(crate) fn follow(
    node: &NodeSettings,
    live: Live<'_>,
    report: &mut TargetReport,
) -> Result<(), TargetError> {
    let (store, is_dry_run) = (live.store, live.writer().is_none());
    if !is_on(node, store) {
        return remove(store, is_dry_run, report);
    }
    if !sup_io::host::is_root() {
        let warning = "[node] automount is not followed on this host. Run the sync as root";
        report.warnings.push(warning.into());
        return Ok(());
    }
    let local = LocalMaps::read();
    let selection = select(node, &local, live)?;
    (selection.warnings(SECTION, |_| true).into_iter()).for_each(|it| report.caution(it));
    if find("automount").is_none() {
        report.caution(
            "[node] automount mounts nothing without autofs. Install the package autofs".into(),
        );
    } else if !local.leads_to_own_file {
        report.caution(format!(
            "autofs will not find SUP's maps. Add the line `+dir:{DROP_INS}` to {MAIN_FILE}"
        ));
    }
    let layout = Layout {
        master: Path::new(OWN_FILE),
        folder: Path::new(MAPS),
        ending: "",
        kind: "file:",
        is_taken: &|_, _| false,
    };
    replace(layout.files(&selection.mounts), store, is_dry_run, report)
}

pub fn remove(
    store: &Store,
    is_dry_run: bool,
    report: &mut TargetReport,
) -> Result<(), TargetError> {
    if is_kept_by(store) && sup_io::host::is_root() {
        replace(Vec::new(), store, is_dry_run, report)?;
        // It stays if it holds a file of somebody else's.
        let _ = (!is_dry_run).then(|| fs::remove_dir(MAPS));
    }
    Ok(())
}

fn select(node: &NodeSettings, local: &LocalMaps, live: Live<'_>) -> Result<Selection, TableError> {
    let (rows, system) = (
        live.wanted.tables().rows()?,
        SystemFolders::of_this_host(live.store),
    );
    let vetoes = |path: &_| {
        system
            .vetoes(path)
            .into_iter()
            .chain(local.veto(path))
            .collect()
    };
    Ok(Selection::of(rows, &node.automount_allow, vetoes))
}

fn replace(
    files: Vec<MapFile>,
    store: &Store,
    is_dry_run: bool,
    report: &mut TargetReport,
) -> Result<(), TargetError> {
    let keeper = Keeper::new(store, SECTION);
    let present = own_files(&keeper);
    // Beside maps of SUP's, it is SUP's too, whatever has become of its first line.
    if !files.is_empty() && present.is_empty() && keeper.finds_foreign(Path::new(OWN_FILE)) {
        return Err(NodeError::ForeignMap(OWN_FILE).into());
    }
    let changes = keeper.compare(files, present);
    let needs_reload = changes.needs_reload() || daemon::is_owed_a_reload();
    if !is_dry_run {
        needs_reload.then(daemon::owe_reload).transpose()?;
        changes.make()?;
    }
    report.changes.extend(changes.list());
    if needs_reload
        && if is_dry_run {
            daemon::is_running()
        } else {
            daemon::reload()?
        }
    {
        report.changes.push("reload autofs".into());
    }
    Ok(())
}

/// The rest is in the dry run of the node.
pub(crate) fn check(node: &NodeSettings, live: Live<'_>, checks: &mut Checks) {
    if is_on(node, live.store) && find("automount").is_some() {
        checks.check("automount", "autofs is running", |checks| {
            if !daemon::is_running() {
                checks.warning(
                    "autofs is not running",
                    "Run `systemctl enable --now autofs`",
                );
            }
            let services = setup::read(Path::new(nsswitch::FILE))?.unwrap_or_default();
            let line = nsswitch::Line::find(&services, "automount");
            if line.is_some_and(|it| it.asks_the_directory()) {
                checks.warning(
                    "nsswitch.conf has autofs read the directory too, with none of SUP's checks",
                    "Make its line `automount: files`",
                );
            }
            Ok(())
        });
    }
}

pub(crate) fn explain_home(
    node: &NodeSettings,
    subject: Subject<'_>,
    live: Live<'_>,
) -> Option<Vec<String>> {
    let (Subject::User(name), true) = (subject, node.switches.automount) else {
        return None;
    };
    let user = live.wanted.cache.users().by_name(name.as_bytes()).ok()??;
    explain(node, &lossy(user.home()), live).ok()
}

/// What the cache mounts at or above `path`, and what this host makes of that.
pub fn explain(node: &NodeSettings, path: &str, live: Live<'_>) -> Result<Vec<String>, TableError> {
    let rows: Vec<Mount> = live.wanted.tables().rows()?;
    let (mut names, mut folder) = (Vec::new(), String::new());
    for part in path.split('/').filter(|it| !it.is_empty()) {
        let own = [part, WILDCARD].map(|key| format!("{folder}/{key}"));
        let known = own
            .iter()
            .find(|name| rows.iter().any(|it| it.path.as_str() == *name));
        names.extend(known.cloned());
        folder = known.unwrap_or(&own[0]).clone();
    }
    let Some(nearest) = names.last() else {
        return Ok(Vec::new());
    };
    let line = |rows: &[Mount], verb: &str| {
        let row = rows.iter().find(|it| it.path.as_str() == nearest)?;
        let details = row.details().join(" ");
        let has_no_key = row.content == Content::Map && folder != *nearest;
        let lack = if has_no_key {
            ", with no key for this folder"
        } else {
            ""
        };
        Some(format!("{verb} {nearest}: {details}{lack}"))
    };
    let mut lines = Vec::from_iter(line(&rows, "the directory has"));
    if is_on(node, live.store) {
        let selection = select(node, &LocalMaps::read(), live)?;
        lines.extend(line(&selection.mounts, "autofs gets"));
        lines.extend(selection.warnings(SECTION, |it| names.iter().any(|name| name == it)));
    } else {
        lines.push(
            "autofs does not get it here, since [node] automount is off or not set up".into(),
        );
    }
    Ok(lines)
}

//! SUP's files in /etc/sudoers.d.

use sup_store::Store;

use super::edits::{Edit, Edits, read};
use super::programs::require;
use crate::error::NodeError;
use crate::settings::Switches;
use crate::sudoers_file::{self, SudoersFile};
use crate::{sudo, sudoers};

pub fn plan(
    wanted: Switches,
    applied: Switches,
    store: &Store,
    edits: &mut Edits,
) -> Result<(), NodeError> {
    // The sync that follows writes this one.
    prepare(
        sudoers_file::OF_RULES,
        "sudo_rules",
        [wanted.sudo_rules, applied.sudo_rules],
        edits,
    )?;
    let file = sudoers::FILE;
    prepare(file, "sudo", [wanted.sudo, applied.sudo], edits)?;
    let uids = match store.served() {
        _ if !wanted.sudo => return Ok(()),
        Ok(live) => sudoers::uids(&live.cache()?)?,
        // A damaged cache is no reason to take anybody's sudo away.
        Err(_) if file.is_kept_by(store) => return Ok(()),
        Err(_) => sudoers::Sudoers::new(),
    };
    let (before, after) = (read(file.path())?, Some(sudoers::rule(&uids, store).text));
    if before != after {
        let edit = Edit::new(file.path(), before, after);
        let check = |draft: &_| sudoers_file::check(draft).map_err(NodeError::SudoersRejected);
        edits.list.push(edit.checked_by(check, sudoers_file::MODE));
    }
    Ok(())
}

/// Removes the file if its switch is off, and otherwise sees that it would count.
fn prepare(
    file: SudoersFile,
    switch: &'static str,
    [is_on, was_on]: [bool; 2],
    edits: &mut Edits,
) -> Result<(), NodeError> {
    if !is_on {
        let own = read(file.path())
            .ok()
            .flatten()
            .filter(|it| sudoers_file::is_sups(it));
        edits
            .list
            .extend(own.map(|text| Edit::new(file.path(), Some(text), None)));
        return Ok(());
    }
    require(switch, sudo::visudo(), "sudo")?;
    if !sudo::reads(file.path())? {
        return Err(NodeError::NoIncludeDir(sudo::main_file()));
    }
    match read(file.path())? {
        Some(text) if !sudoers_file::is_sups(&text) && !was_on => {
            Err(NodeError::ForeignSudoers(file.0))
        }
        _ => Ok(()),
    }
}

//! SUP's part in an authselect profile. A site's custom profile is edited like any other file. One
//! that belongs to a package is copied, and the copy is selected in its place.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::authselect::{self, FOLDER, Selection, folder_of};
use super::edits::{Edits, read};
use super::nsswitch;
use crate::block::{self, Side, with_final_newline};
use crate::error::NodeError;
use crate::settings::Order;

const NSSWITCH: &str = "nsswitch.conf";
/// Before 1.3, it has the databases that the profile leaves out.
const USER_NSSWITCH: &str = "user-nsswitch.conf";
const TEMPLATES: [&str; 3] = [NSSWITCH, "system-auth", "password-auth"];
/// Its first line marks a copy as SUP's.
const README: &str = "README";

/// What authselect's files are to get.
#[derive(Default)]
struct Part<'a> {
    /// With `users`, the lines of the databases that have none.
    missing_databases: Option<String>,
    order: Order,
    stacks: Vec<&'a (PathBuf, String)>,
}

/// A profile that `setup` made.
struct Copy {
    profile: String,
    base: String,
}

/// `stacks` has the lines that each PAM stack is to get.
pub(super) fn plan(
    order: Option<Order>,
    stacks: &[(PathBuf, String)],
    edits: &mut Edits,
) -> Result<(), NodeError> {
    let is_ours = |path: &&PathBuf| path.starts_with(FOLDER);
    let edited_earlier = Vec::from_iter(edits.originals.keys().filter(is_ours).cloned());
    if let Some(current) = Selection::current() {
        plan_selection(&current, &Part::new(order, stacks)?, edits)?;
    } else {
        for copy in copies() {
            copy.remove_if_untouched(edits)?;
        }
    }
    // Those of a profile that is no longer selected.
    for file in edited_earlier {
        if !edits.has_planned(&file) {
            Part::default().edit(&file, edits)?;
        }
    }
    Ok(())
}

/// Those of the copies that are gone, even if the record of them is lost.
pub(super) fn remove_empty_folders(edits: &Edits) {
    let removed = edits.list.iter().filter(|edit| edit.after.is_none());
    for readme in removed.filter(|edit| edit.path.ends_with(README)) {
        let _ = readme.path.parent().map(fs::remove_dir);
    }
}

fn plan_selection(
    current: &Selection,
    part: &Part<'_>,
    edits: &mut Edits,
) -> Result<(), NodeError> {
    let nsswitch = Path::new(nsswitch::FILE);
    if (edits.list.iter()).any(|it| it.path == nsswitch) && nsswitch::will_name_sup(&edits.list) {
        let advice = "authselect has a profile selected, but nsswitch.conf is not its file. If authselect takes it back, run `sup-builder setup` again.";
        edits.advice.push(advice.into());
    }
    let change_by_hand = current.change_by_hand().filter(|_| !edits.was_interrupted);
    match &change_by_hand {
        Some(_) if !part.is_empty() && edits.left_to_authselect.is_empty() => {
            edits.keep_all_under(Path::new(FOLDER));
            return Ok(());
        }
        Some(change) if !part.is_empty() => {
            return Err(NodeError::ChangedByHand(
                change.clone(),
                current.to_string(),
            ));
        }
        _ => {}
    }
    let planned = edits.list.len();
    let (mut untouched, mut base) = (Vec::new(), current.profile.clone());
    for copy in copies() {
        let is_selected = copy.profile == current.profile;
        if copy.is_untouched(edits)? && !(is_selected && change_by_hand.is_some()) {
            if is_selected {
                base.clone_from(&copy.base);
            }
            untouched.push(copy);
        } else if is_selected && part.is_empty() {
            edits.advice.push(format!(
                "authselect's profile {} stays selected, since it or its files have been changed. `{}` drops those changes.",
                copy.profile,
                current.of(&copy.base)
            ));
        }
    }
    part.edit(&Path::new(FOLDER).join(USER_NSSWITCH), edits)?;
    let templates = TEMPLATES.map(|name| folder_of(&base).join(name));
    let mut profile = base.clone();
    // A link leads into another profile, which may be a package's.
    if base.starts_with("custom/") && !templates.iter().any(|it| it.is_symlink()) {
        (templates.iter()).try_for_each(|file| part.edit(file, edits))?;
    } else if !part.is_empty() {
        profile = untouched.pop().map_or_else(free_name, |it| it.profile);
        let profile = profile.clone();
        Copy { profile, base }.write(part, edits)?;
    }
    for copy in untouched {
        copy.remove_if_untouched(edits)?;
    }
    if change_by_hand.is_some() {
        // authselect would overwrite the admin's changes, so SUP's part is taken out beside them.
        edits.list.append(&mut edits.left_to_authselect);
    } else if profile != current.profile
        || edits.list.len() > planned
        || edits.was_interrupted
        || !edits.left_to_authselect.is_empty()
    {
        edits.selection = Some(current.of(&profile));
    }
    Ok(())
}

impl<'a> Part<'a> {
    fn new(order: Option<Order>, stacks: &'a [(PathBuf, String)]) -> Result<Self, NodeError> {
        let file = Path::new(nsswitch::FILE);
        let generated = match order.is_some() && authselect::owns(file) {
            true => read(file)?,
            false => None,
        };
        let is_wanted =
            |(file, lines): &&(PathBuf, String)| !lines.is_empty() && authselect::owns(file);
        let order = order.unwrap_or_default();
        let missing = |text: String| nsswitch::missing_lines(&block::remove(&text), order);
        Ok(Self {
            order,
            missing_databases: generated.map(missing),
            stacks: stacks.iter().filter(is_wanted).collect(),
        })
    }

    fn is_empty(&self) -> bool {
        self.missing_databases.is_none() && self.stacks.is_empty()
    }

    /// `None` if that file is to get nothing.
    fn add(&self, file: &Path, text: &str) -> Option<String> {
        let name = file.file_name()?;
        if name == USER_NSSWITCH {
            let is_wanted = self.missing_databases.is_some() && !text.is_empty();
            return is_wanted.then(|| nsswitch::add_to_lines(text, self.order));
        }
        if name == NSSWITCH {
            let wired = nsswitch::add_to_lines(&block::remove(text), self.order);
            return Some(match self.missing_databases.as_deref()? {
                "" => wired,
                // A `{stop if}` could hide the bottom.
                lines => block::put(&wired, lines, Side::Top),
            });
        }
        let (_, lines) = self.stacks.iter().find(|it| it.0.ends_with(name))?;
        Some(block::put(text, lines, Side::Bottom))
    }

    fn edit(&self, file: &Path, edits: &mut Edits) -> Result<(), NodeError> {
        let wired = self.add(file, &read(file)?.unwrap_or_default());
        edits.want(file, wired.as_ref().map(|it| |_: &str| it.clone()), remove)
    }
}

/// No line of a PAM stack looks like one of nsswitch.conf, so this serves both.
fn remove(text: &str, original: &str) -> String {
    nsswitch::remove(&block::remove(text), original)
}

fn copies() -> Vec<Copy> {
    let copy = |name: String| {
        let profile = format!("custom/{name}");
        let readme = read(&folder_of(&profile).join(README)).ok()??;
        let title = readme.lines().next()?.strip_prefix(&profile)?;
        let base = title
            .strip_prefix(" is ")?
            .strip_suffix(" with SUP")?
            .into();
        Some(Copy { profile, base })
    };
    let names = names_in(&folder_of("custom/")).into_iter();
    names.filter_map(copy).collect()
}

/// `custom/sup` may be the admin's.
fn free_name() -> String {
    let (mut profile, mut number) = (String::from("custom/sup"), 1);
    while !names_in(&folder_of(&profile)).is_empty() {
        number += 1;
        profile = format!("custom/sup-{number}");
    }
    profile
}

/// But for drafts.
fn names_in(folder: &Path) -> BTreeSet<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    names.filter(|name| !name.starts_with('.')).collect()
}

impl Copy {
    /// But for its README.
    fn names(&self) -> impl Iterator<Item = String> {
        let mut names = names_in(&folder_of(&self.profile));
        let base = folder_of(&self.base);
        names.extend((names_in(&base).into_iter()).filter(|it| base.join(it).is_file()));
        names.into_iter().filter(|name| name != README)
    }

    /// Whether nothing would be lost with it. Once the admin has edited it, it counts as the site's.
    fn is_untouched(&self, edits: &Edits) -> Result<bool, NodeError> {
        let (folder, base) = (folder_of(&self.profile), folder_of(&self.base));
        for name in self.names() {
            let file = folder.join(&name);
            let copied = match edits.originals.get(&file) {
                Some(copied) => copied.clone(),
                None => read(&base.join(name))?,
            };
            let copied = with_final_newline(&copied.unwrap_or_default());
            let is_as_copied = |text: String| with_final_newline(&remove(&text, &copied)) == copied;
            if file.is_dir() || !read(&file)?.is_none_or(is_as_copied) {
                return Ok(false);
            }
        }
        // Another profile may have been made from it, with links.
        let is_linked = |other: String| {
            let other = folder_of("custom/").join(other);
            let mut links = names_in(&other)
                .into_iter()
                .flat_map(|it| other.join(it).read_link());
            links.any(|target| target.starts_with(&folder))
        };
        Ok(base.exists() && !names_in(&folder_of("custom/")).into_iter().any(is_linked))
    }

    /// From the base as it is today. The mark comes first and goes last, for a run that is killed.
    fn write(&self, part: &Part<'_>, edits: &mut Edits) -> Result<(), NodeError> {
        let Self { profile, base } = self;
        let readme = format!(
            "{profile} is {base} with SUP\n\n\
             `sup-builder setup` copies it afresh, and `teardown` removes it, unless you have edited it.\n\
             `authselect show {base}` describes the features.\n"
        );
        let folder = folder_of(profile);
        edits.want_copy(&folder.join(README), Some(readme), None)?;
        self.names().try_for_each(|name| {
            let (file, text) = (folder.join(&name), read(&folder_of(base).join(name))?);
            let wired = part.add(&file, text.as_deref().unwrap_or_default());
            edits.want_copy(&file, text, wired)
        })
    }

    fn remove_if_untouched(&self, edits: &mut Edits) -> Result<(), NodeError> {
        if self.is_untouched(edits)? {
            for name in self.names().chain([README.into()]) {
                edits.want_copy(&folder_of(&self.profile).join(name), None, None)?;
            }
        }
        Ok(())
    }
}

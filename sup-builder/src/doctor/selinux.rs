//! Whether SELinux has SUP's policy module, and the files have their labels.

use std::path::{Path, PathBuf};

use rustix::fs::FileType;
use sup_cache::file::{CACHE_NAME, DEFAULT_DIR, PASSWORDS_NAME};
use sup_engine::Checks;
use sup_io::selinux::{self, Label};
use sup_io::text::some_of;
use sup_node::setup::{self, own_path};

use super::host::{Failure, Host, LOAD_POLICY};

const CACHE_TYPE: &str = "sup_cache_t";

type Report = fn(&mut Checks, String, String);

pub fn examine(host: &Host<'_>, checks: &mut Checks) {
    if !selinux::is_on() {
        return;
    }
    let report: Report = match selinux::is_enforcing() && host.serves_logins() {
        true => |checks, message, remedy| checks.problem(message, remedy),
        false => |checks, message, remedy| checks.warning(message, remedy),
    };
    let summary = "SUP's policy module is loaded, and its files have their labels";
    checks.check("selinux", summary, |checks| {
        let folder = host.store.folder();
        let folder = folder.canonicalize().unwrap_or(folder);
        match policy_fault(&folder)? {
            Some((message, remedy)) => report(checks, message, remedy),
            None => check_own_files(&folder, report, checks),
        }
        check_host_files(checks);
        Ok(())
    });
}

/// With its remedy.
fn policy_fault(folder: &Path) -> Result<Option<(String, String)>, Failure> {
    let of_cache =
        |folder: &Path| Label::in_policy(&folder.join(CACHE_NAME), FileType::RegularFile);
    let label = of_cache(Path::new(DEFAULT_DIR));
    let label = label.ok_or("libselinux or the policy's file contexts cannot be read")?;
    let shown = folder.display();
    Ok(if label.type_name() != CACHE_TYPE {
        Some((
            format!(
                "the policy gives the cache the type {}, not {CACHE_TYPE}, so confined programs \
                 such as sshd may not see the users",
                label.type_name()
            ),
            format!(
                "Run `{LOAD_POLICY}`, which loads the module sup. If `semanage fcontext -lC` lists \
                 a rule for {DEFAULT_DIR}, delete that first"
            ),
        ))
    } else if label.is_unknown_to_kernel() {
        let message = "the module sup is installed, but the kernel has not loaded it";
        Some((message.into(), format!("Run `{LOAD_POLICY}`")))
    } else if of_cache(folder).is_none_or(|it| !it.has_type_of(&label)) {
        Some((
            format!("the policy does not know that {shown} is SUP's folder"),
            format!(
                "If it holds nothing else, run `semanage fcontext -a -e {DEFAULT_DIR} {shown}` and \
                 `restorecon -RF {shown}`"
            ),
        ))
    } else {
        None
    })
}

fn check_own_files(folder: &Path, report: Report, checks: &mut Checks) {
    let mut paths = Vec::new();
    collect(folder, &mut paths);
    // The kernel shows some label for every file, so these two lack one only if something is amiss.
    let is_vital = |path: &Path| {
        [CACHE_NAME, PASSWORDS_NAME]
            .iter()
            .any(|it| *path == folder.join(it))
    };
    paths.retain(|path| is_vital(path) || Label::of(path).is_some());
    let faults = Vec::from_iter(paths.iter().filter_map(|path| fault(path)));
    if !faults.is_empty() {
        let remedy = format!(
            "Run `restorecon -RF {}`. If that changes nothing, the file system keeps no labels: \
             put the folder on a local disk or a tmpfs",
            folder.display()
        );
        report(checks, some_of(&faults), remedy);
    }
}

/// All that this process may see.
fn collect(path: &Path, paths: &mut Vec<PathBuf>) {
    paths.push(path.into());
    let entries = path.read_dir().into_iter().flatten().flatten();
    let mut entries = Vec::from_iter(entries.map(|it| it.path()).filter(|it| !it.is_symlink()));
    entries.sort_by_key(|path| (path.is_dir(), path.clone()));
    entries.iter().for_each(|entry| collect(entry, paths));
}

/// An admin may have given one of these its label on purpose.
fn check_host_files(checks: &mut Checks) {
    let program = own_path::find().ok();
    let files = setup::files().map(String::from).chain(program);
    let files = files.filter_map(|file| Path::new(&file).canonicalize().ok());
    for file in files.filter(|file| Label::of(file).is_some()) {
        if let Some(fault) = fault(&file) {
            let remedy = format!(
                "Unless you meant that, run `restorecon -F {}`",
                file.display()
            );
            checks.warning(fault, remedy);
        }
    }
}

fn fault(path: &Path) -> Option<String> {
    let kind = match path.metadata().ok()?.is_dir() {
        true => FileType::Directory,
        false => FileType::RegularFile,
    };
    let (due, actual) = (Label::in_policy(path, kind)?, Label::of(path));
    let actual = actual.as_ref().map_or("no label", Label::type_name);
    let (path, due) = (path.display(), due.type_name());
    (actual != due).then(|| format!("{path} has {actual} in place of {due}"))
}

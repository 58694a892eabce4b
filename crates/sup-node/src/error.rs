use std::io;
use std::path::{Path, PathBuf};

use sup_io::subprocess::ProgramError;
use sup_store::StoreError;

/// The file of `[node] sudo`.
pub const SUDOERS_FILE: &str = "/etc/sudoers.d/sup";

#[derive(Debug, thiserror::Error)]
pub enum NodeError {
    #[error("only root can change this host's settings. Run it as root, or with --dry-run")]
    NotRoot,
    #[error("cannot {action} {}: {cause}", .path.display())]
    Io {
        action: &'static str,
        path: PathBuf,
        cause: io::Error,
    },
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Program(#[from] ProgramError),
    #[error("the cache is damaged: {0}")]
    Cache(#[from] sup_cache::Error),
    #[error("[node] {switch} needs {program}. Install {package}, or switch it off")]
    NeedsProgram {
        switch: &'static str,
        program: &'static str,
        package: &'static str,
    },
    #[error("with sup in nsswitch.conf, root would not resolve as before. Check that file")]
    RootWouldChange,
    #[error(
        "/etc/pam.d has neither common-session nor system-auth. Add `session optional \
         pam_mkhomedir.so umask=0077` to its stack yourself, and set [node] homes = false"
    )]
    UnknownPamLayout,
    #[error(
        "{0} already sets AuthorizedKeysCommand {1}, and sshd takes only one. {2}, or set \
         [node] ssh_keys_method = \"file\""
    )]
    OtherKeysCommand(String, String, &'static str),
    #[error("sshd would not ask SUP for keys, since {0}. {1}")]
    KeysCommandIgnored(String, String),
    #[error("this host reads {}, which is a package's. Copy it to {}, for SUP to edit", .0.display(), .1)]
    VendorsFile(PathBuf, &'static str),
    #[error(
        "authselect would overwrite a change that was made by hand: {0}. Move what you want to keep \
         into a custom profile, and select that. To keep nothing, run `{1} --force`. If it \
         was the profile or user-nsswitch.conf that you changed, run `authselect apply-changes`"
    )]
    ChangedByHand(String, String),
    #[error("sshd rejects its configuration, so mend that first: {0}")]
    SshdRejects(ProgramError),
    #[error(
        "sshd and PAM cannot be given {}, since {}. Install sup-builder in /usr/bin",
        .0.display(), .1
    )]
    UnsafeProgram(PathBuf, String),
    #[error(
        "{} does not read /etc/sudoers.d. Add `@includedir /etc/sudoers.d` with visudo", .0.display()
    )]
    NoIncludeDir(&'static std::path::Path),
    #[error("{0} was not written by SUP. Rename it, and run `setup` again")]
    ForeignSudoers(&'static str),
    #[error("the new rule did not pass its check: {0}. Whoever is in {file} keeps sudo until you mend visudo or remove that file", file = SUDOERS_FILE)]
    SudoersRejected(ProgramError),
    #[error(
        "the new sudo rules did not pass their check: {0}. Whoever's rules have changed has none until you mend visudo"
    )]
    RulesRejected(ProgramError),
    #[error("nobody has the directory's sudo rules, since {0}")]
    RulesUnknown(String),
    #[error(
        "a tool such as useradd has locked /etc/.pwd.lock, so {0} was not changed. Run this again once it has ended"
    )]
    AccountsBusy(&'static str),
    #[error(
        "{0}.lock is there, so that file was not changed. If no tool such as useradd is running, remove the lock"
    )]
    LockFile(&'static str),
    #[error(
        "{0} holds zero bytes, as UTF-16 does, so no program reads its ranges. Save it as UTF-8"
    )]
    NotText(&'static str),
    #[error("{0} was not written by this SUP. Rename it")]
    ForeignMap(&'static str),
    #[error("autofs has not read the new maps, since {0}. The next sync tries again")]
    NoReload(Box<Self>),
    #[error("the home of {0} does not answer. Check its file server")]
    StuckHomes(String),
    #[error("cannot visit the homes: {0}")]
    Worker(io::Error),
    #[error("no new key is written until it can be noted: {0}")]
    KeysUnrecorded(StoreError),
    #[error(
        "no home of {0} is on record, so nothing was forgotten. `sup-builder status` has the names"
    )]
    NoHomeOnRecord(String),
    #[error("SUP's keys stay in the authorized_keys of {0}. Mend that, and run this again")]
    BlocksStay(String),
    #[error("{0}. Nothing was changed")]
    Undone(Box<Self>),
    #[error("{0}. Not all could be put back, so run `teardown`: {1}")]
    HalfUndone(Box<Self>, Box<Self>),
}

/// For `map_err`.
pub(crate) fn failed(
    action: &'static str,
    path: impl AsRef<Path>,
) -> impl FnOnce(io::Error) -> NodeError {
    move |cause| NodeError::Io {
        action,
        path: path.as_ref().into(),
        cause,
    }
}

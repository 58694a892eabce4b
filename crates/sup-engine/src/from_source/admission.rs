//! From records to a directory: by a patch to the last one where that will do, and otherwise whole.

use std::mem;
use std::sync::Arc;

use jiff::Timestamp;
use sup_cache::Cache;
use sup_io::failure::Failure;
use sup_io::parallel::in_background;
use sup_model::records::{Projects, RawRecords, RawUser};
use sup_policy::admit::{Admission, Admitted, Outline, Precedent, UserDigests};
use sup_policy::ledger::Book;
use sup_policy::local_accounts::LocalAccounts;
use sup_policy::reads::Screening;
use sup_store::KeptDirectory;

use super::subids;
use crate::candidate::Fresh;
use crate::context::Context;
use crate::digest::Digest;
use crate::host::local_accounts;
use crate::last_published::LastPublished;

/// With what the next run needs to patch it.
pub fn admit(
    mut records: RawRecords,
    screening: Option<Screening>,
    book: &mut Book,
    cx: &Context<'_>,
) -> Result<(Fresh, Option<Precedent>), Failure> {
    let digests = || match screening {
        Some(screening) => screening.into_digests(&records.users),
        None => UserDigests::of_all(&records.users, cx.now()),
    };
    let outline = cx.writer.and_then(|_| Outline::of(&records, digests()));
    if let Some(outline) = &outline
        && let Some((mut fresh, precedent)) =
            patch(|last| last.changed(outline, &records.users), cx)?
    {
        debug_assert!(is_as_admitted_whole(&fresh.admitted, &records, book, cx));
        fresh.projects = mem::take(&mut records.projects);
        in_background(move || drop(records));
        return Ok((fresh, Some(precedent)));
    }
    let fresh = admit_whole(records, book, cx)?;
    let precedent = outline.and_then(|it| Precedent::of(it, &fresh.admitted, book));
    Ok((fresh, precedent))
}

/// `changed` gives the only records that differ from those of the last admission.
pub fn patch<'a>(
    changed: impl FnOnce(&Precedent) -> Option<Vec<&'a RawUser>>,
    cx: &Context<'_>,
) -> Result<Option<(Fresh, Precedent)>, Failure> {
    let attempt = || {
        // Spares reading what `may_reuse` would turn down.
        (!cx.options.full && !cx.options.force).then_some(())?;
        let mut kept = KeptDirectory::read(&cx.store.accepted_folder())?;
        let (fingerprint, mut precedent) = kept.take_precedent()?;
        (cx.may_reuse(Digest(fingerprint), kept.findings())).then_some(())?;
        let changes = precedent.take_in(&changed(&precedent)?, cx.now())?;
        let (last, rules) = (kept.open()?.directory, &cx.config.settings().accounts);
        Some((precedent.patch(last, &changes, rules)?, precedent))
    };
    let Some((admitted, precedent)) = attempt() else {
        return Ok(None);
    };
    Ok(Some((
        Fresh::of(admitted, local_accounts()?, cx),
        precedent,
    )))
}

/// So every test that reaches a patch with all records at hand is a test of it.
fn is_as_admitted_whole(
    patched: &Admitted,
    records: &RawRecords,
    book: &Book,
    cx: &Context<'_>,
) -> bool {
    let mut book = book.clone();
    admit_whole(records.clone(), &mut book, cx).is_ok_and(|whole| {
        let is_changed = book.users.is_changed() || book.groups.is_changed();
        whole.admitted.directory == patched.directory
            && !(is_changed && cx.config.settings().accounts.ledger)
    })
}

pub fn admit_whole(
    mut records: RawRecords,
    book: &mut Book,
    cx: &Context<'_>,
) -> Result<Fresh, Failure> {
    let (mut local, projects) = (local_accounts()?, mem::take(&mut records.projects));
    subids::prepare(&cx.config.settings().accounts, book, &mut local, cx.store)?;
    let admitted =
        with_admission(&local, cx, |it| it.admit(records, book)).map_err(Failure::fatal)?;
    Ok(Fresh {
        projects,
        ..Fresh::of(admitted, local, cx)
    })
}

pub fn with_admission<T>(
    local: &LocalAccounts,
    cx: &Context<'_>,
    admit: impl FnOnce(&Admission<'_>) -> T,
) -> T {
    let rules = &cx.config.settings().accounts;
    let live = (rules.gives_ids_or_names().then(|| cx.store.live().ok()?)).flatten();
    let cache = live.as_ref().and_then(|live| live.cache().ok());
    let has_id = |cache: &Cache<'_>, id| {
        matches!(cache.user_by_uid(id), Ok(Some(_)))
            || matches!(cache.group_by_gid(id), Ok(Some(_)))
    };
    let admission = Admission {
        rules,
        local,
        is_published: &|id| cache.as_ref().is_some_and(|cache| has_id(cache, id)),
        now: Timestamp::now().as_second(),
    };
    admit(&admission)
}

impl Fresh {
    pub(super) fn of(admitted: Admitted, local: LocalAccounts, cx: &Context<'_>) -> Self {
        Self {
            settings: Arc::clone(cx.config.settings()),
            admitted,
            projects: Projects::new(),
            local,
            ledger: None,
            inherited: None,
            published: LastPublished::default(),
            follow_up: Box::new(()),
        }
    }
}

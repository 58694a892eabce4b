//! The first half of a run: from the source to the next generation, with nothing written.

use jiff::Timestamp;
use sup_cache::{Cache, Contents};

use crate::access::{LocalAccounts, Node};
use crate::admit::{Admission, Admitted};
use crate::checked::Day;
use crate::config::Config;
use crate::console::Console;
use crate::directory::Directory;
use crate::error::Error;
use crate::findings::Finding;
use crate::generation::Generation;
use crate::ledger::{Book, Ledger};
use crate::store::Store;

pub struct Built {
    pub next: Generation,
    pub findings: Vec<Finding>,
    /// Up to date with `next`, and to be committed before that is put in place.
    pub ledger: Option<Ledger>,
}

pub fn build(config: &Config, store: &Store, console: Console) -> Result<Built, Error> {
    if config.source.asks_for_groups_only() && config.access.admits_everyone() {
        console.warn(
            "[source] users_parameters holds groups=, but a server may ignore that and send \
             everyone. Name those groups in [access] login too",
        );
    }
    let mut ledger = config
        .accounts
        .ledger
        .then(|| Ledger::open(store))
        .transpose()?;
    if ledger
        .as_ref()
        .is_some_and(|it| it.is_new() && it.book.notes.awaits_import)
    {
        console.warn(
            "there is a cache but no ledger, so leavers' ids are no longer reserved. Restore it \
             with `sup-builder ids import`; until then the pool gives out no id",
        );
    }
    let local = LocalAccounts::read()?;
    let mut blank = Book::default();
    let book = ledger
        .as_mut()
        .map_or(&mut blank, |ledger| &mut ledger.book);
    let Admitted {
        directory,
        mut findings,
        ..
    } = fetch_and_admit(config, store, &local, book, console)?;
    let next = Generation::encode(&node_view(config, &local, &directory, &mut findings))?;
    findings.sort_unstable();
    Ok(Built {
        next,
        findings,
        ledger,
    })
}

pub fn fetch_and_admit(
    config: &Config,
    store: &Store,
    local: &LocalAccounts,
    book: &mut Book,
    console: Console,
) -> Result<Admitted, Error> {
    let raw = config.source.fetch(&console.progress())?;
    let live = store.live().ok().flatten();
    let cache = live.as_ref().and_then(|live| live.cache().ok());
    let has_id = |cache: &Cache<'_>, id| {
        matches!(cache.user_by_uid(id), Ok(Some(_)))
            || matches!(cache.group_by_gid(id), Ok(Some(_)))
    };
    let admission = Admission {
        rules: &config.accounts,
        local,
        is_published: &|id| cache.as_ref().is_some_and(|cache| has_id(cache, id)),
        now: Timestamp::now().as_second(),
    };
    Ok(admission.admit(raw, book)?)
}

pub fn node_view<'a>(
    config: &'a Config,
    local: &'a LocalAccounts,
    directory: &'a Directory,
    findings: &mut Vec<Finding>,
) -> Contents<'a> {
    let node = Node {
        access: &config.access,
        rules: &config.accounts,
        local,
        today: Day::today(),
    };
    node.view(directory, findings)
}

//! What `explain` reads. Whatever cannot be read is said to be so, and the rest is still used.

use std::fmt::Display;

use sup_engine::Fresh;
use sup_policy::ledger::Book;
use sup_policy::local_accounts::LocalAccounts;
use sup_store::{Ledger, LiveCache};

use super::explanation::Explanation;
use crate::config::Config;
use crate::context::Context;
use crate::error::Error;
use crate::input::Input;

pub struct Inputs {
    /// `None` if only root may read it.
    pub config: Option<Config>,
    pub local: LocalAccounts,
    pub live: Result<LiveCache, String>,
    pub passwords: Option<Vec<u8>>,
    /// `None` if it cannot be read.
    pub book: Option<Book>,
    /// As a sync would leave it.
    pub next_book: Book,
    pub fresh: Option<Fresh>,
}

impl Inputs {
    pub fn read(context: &Context, not_checked: &mut Explanation) -> Result<Self, Error> {
        let store = &context.store;
        let config = match context.load_config() {
            Err(Error::Config(error)) if error.is_closed() => {
                not_checked.say("source", format_args!("{error}. Run this as root"));
                None
            }
            config => Some(config?),
        };
        let live = store
            .served()
            .and_then(|live| live.cache().map(drop).map(|()| live));
        let passwords = store.live_passwords().map(|it| it.0);
        if passwords.is_none()
            && live
                .as_ref()
                .is_ok_and(|it| it.cache().is_ok_and(|it| it.has_passwords()))
        {
            not_checked.say(
                "cache",
                "the password hashes are missing, or only root may read them",
            );
        }
        let book = match &config {
            Some(config) if config.settings.accounts.ledger => Ledger::open(store)
                .map(|it| it.book)
                .map_err(|error| not_checked.say("ledger", error))
                .ok(),
            _ => Some(Book::default()),
        };
        let mut next_book = book.clone().unwrap_or_default();
        // Without the ledger, ids and names that SUP gives out would all come out wrong.
        let fresh = (config.as_ref())
            .filter(|it| book.is_some() || !it.settings.accounts.gives_ids_or_names())
            .and_then(|it| preview(it, context, &mut next_book, not_checked));
        Ok(Self {
            local: sup_engine::local_accounts()?,
            live: live.map_err(|error| error.to_string()),
            config,
            passwords,
            book,
            next_book,
            fresh,
        })
    }
}

pub fn say_source_fails(error: &dyn Display, context: &Context, not_checked: &mut Explanation) {
    match context.store.is_state_closed() {
        true => not_checked.say(
            "source",
            format_args!("it may take root to read it: {error}"),
        ),
        false => not_checked.say("source", format_args!("a sync would fail: {error}")),
    }
}

fn preview(
    config: &Config,
    context: &Context,
    book: &mut Book,
    not_checked: &mut Explanation,
) -> Option<Fresh> {
    let cx = context.engine.read_only(config);
    let fresh = config.input.upstream().preview(&cx, book);
    let fresh = fresh.map_err(|error| say_source_fails(&error, context, not_checked));
    fresh.ok().or_else(|| match &config.input {
        Input::Snapshot(subscriber) => subscriber.last_applied(&cx),
        Input::Source(_) | Input::Sources(_) => None,
    })
}

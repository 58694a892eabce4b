//! Why a name does or does not resolve, and what stands between a user and a login: from the cache,
//! the ledger, the log, this host, and what a sync would make of the source now.

mod explanation;
mod host;
mod inputs;
mod login;
mod renames;
mod source;
mod stored;
mod subject;

use std::collections::BTreeSet;

use sup_cache::Record;
use sup_engine::{Fetched, Live};
use sup_io::text::{Printable, lossy};
use sup_model::findings::IdField;
use sup_model::generation::View;
use sup_policy::ledger::Book;
use sup_policy::obstacles::{Decision, Obstacles, Told};
use sup_policy::plan::Plan;

use crate::context::Context;
use crate::error::Error;
use explanation::{Entry, Explanation, Report};
use inputs::Inputs;
use login::Login;
use renames::Renames;
use source::Source;
use subject::Subject;

pub fn explain(wanted: &str, context: &Context) -> Result<Report, Error> {
    let (store, mut not_checked) = (&context.store, Explanation::default());
    let inputs = Inputs::read(context, &mut not_checked)?;
    let view = (inputs.live.as_ref().ok())
        .and_then(|it| View::open(it.bytes(), inputs.passwords.as_deref()).ok());
    if let Err(why) = &inputs.live {
        not_checked.say("cache", why);
    }
    let next = inputs.fresh.as_ref().and_then(|fresh| {
        let (directory, mut findings) =
            (&fresh.admitted.directory, fresh.admitted.findings.clone());
        let contents =
            (fresh.settings).view(&inputs.local, directory, sup_engine::now(), &mut findings);
        let contents =
            contents.map_err(|error| inputs::say_source_fails(&error, context, &mut not_checked));
        Some((fresh, contents.ok()?, findings))
    });
    let decision = next.as_ref().map(|(fresh, contents, findings)| Decision {
        directory: &fresh.admitted.directory,
        user_origins: &fresh.admitted.user_origins,
        contents,
        findings,
        access: &fresh.settings.access,
        rules: &fresh.settings.accounts,
        empty_login: fresh.settings.empty_login.as_ref(),
        is_admitted_elsewhere: fresh.settings.is_admitted_elsewhere,
        is_certain: inputs.book.is_some(),
    });
    let fetched = next.as_ref().map(|(fresh, _, findings)| Fetched {
        directory: &fresh.admitted.directory,
        findings,
        projects: &fresh.projects,
        access: &fresh.settings.access,
        unsaved_book: Some(&inputs.next_book),
    });
    let (plan, blank) = (Plan::default(), Book::default());
    let explainer = Explainer {
        books: [inputs.book.as_ref().unwrap_or(&blank), &inputs.next_book],
        renames: Renames::read(store),
        source: (decision.as_ref().zip(inputs.fresh.as_ref())).map(|(decision, fresh)| Source {
            decision,
            group_origins: &fresh.admitted.group_origins,
            takes_id_pool: inputs.config.as_ref().is_some_and(|it| it.takes_id_pool),
        }),
        login: Login {
            inputs: &inputs,
            store,
            view: view.as_ref(),
            decision: decision.as_ref(),
            dry_run: (view.as_ref())
                .map(|view| Live::of_cache(view, &plan, store, None).previewing(fetched)),
        },
    };
    let mut entries = Vec::new();
    for field in [IdField::Uid, IdField::Gid] {
        for name in explainer.names_for(wanted, field) {
            entries.extend(explainer.entry(field, &name, &mut not_checked));
        }
    }
    if entries.is_empty() {
        entries.push(explainer.stranger(wanted, &mut not_checked));
    }
    Ok(Report {
        entries,
        not_checked,
    })
}

struct Explainer<'a> {
    /// As it is, and as a sync would leave it.
    books: [&'a Book; 2],
    renames: Renames,
    source: Option<Source<'a>>,
    login: Login<'a>,
}

impl Explainer<'_> {
    /// `wanted` itself and, if it is a number, whoever holds that id.
    fn names_for(&self, wanted: &str, field: IdField) -> BTreeSet<String> {
        let mut names = BTreeSet::from([wanted.into()]);
        let Ok(id) = wanted.parse() else {
            return names;
        };
        let holders = self
            .books
            .into_iter()
            .flat_map(|it| it.register(field).iter());
        names.extend(
            holders
                .filter(|it| it.ids().any(|own| own == id))
                .map(|it| it.name.to_string()),
        );
        names.extend(self.login.inputs.local.holder(field, id).map(String::from));
        // A node has no ledger.
        let cached = self.login.view.and_then(|view| match field {
            IdField::Uid => Some(view.cache.user_by_uid(id).ok()??.name()),
            IdField::Gid => Some(view.cache.group_by_gid(id).ok()??.name()),
        });
        names.extend(cached.map(|it| lossy(it).into_owned()));
        let users = self
            .login
            .decision
            .iter()
            .flat_map(|it| &it.directory.users);
        let users = users.filter(|it| field == IdField::Uid && it.uid.get() == id);
        names.extend(users.map(|it| it.name.as_str().into()));
        names
    }

    fn subject(&self, field: IdField, name: &str) -> Subject {
        Subject::new(
            field,
            name,
            self.books,
            self.login.decision.map(|it| it.rules),
        )
    }

    /// `None` if nothing is known of it.
    fn entry(&self, field: IdField, name: &str, not_checked: &mut Explanation) -> Option<Entry> {
        let (subject, mut facts) = (self.subject(field, name), Explanation::default());
        let (Inputs { local, config, .. }, cache) =
            (self.login.inputs, self.login.view.map(|it| &it.cache));
        stored::local_account(&subject, local, &mut facts);
        let is_cached = cache.map(|it| stored::cache(&subject, it, &mut facts));
        stored::ledger(&subject, self.books[0], &mut facts);
        let renamed = self.renames.of(field, name);
        if let Some(it) = &renamed {
            let (name, to) = (Printable(name), Printable(&it.to));
            facts.say(
                "log",
                format_args!("until {}, {name} was the name of what is now {to}", it.time),
            );
        }
        let is_in_source = (self.source.as_ref()).map(|it| it.explain(&subject, cache, &mut facts));
        let mut remarks = Explanation::default();
        (self.source.iter()).for_each(|it| it.remarks(&subject, |_| false, &mut remarks));
        if facts.0.is_empty() && remarks.0.is_empty() {
            return None;
        }
        if is_cached == Some(false) {
            facts.0.insert(0, ("cache", "not there".into()));
        }
        if is_in_source == Some(false) {
            facts.say("source", "no record of that name");
        }
        let obstacles = (field == IdField::Uid).then(|| {
            (self.login).obstacles(&subject, renamed.as_ref().map(|it| &*it.to), not_checked)
        });
        if let Some(source) = &self.source {
            let all = obstacles
                .iter()
                .flat_map(|it: &Obstacles| it.present.iter().chain(&it.coming));
            let is_obstacle = |told: &Told| all.clone().any(|it| it.cause() == told.cause);
            source.remarks(&subject, is_obstacle, &mut facts);
        }
        let in_target = match field {
            IdField::Uid => sup_engine::Subject::User(name),
            IdField::Gid => sup_engine::Subject::Group(name),
        };
        for target in config.iter().flat_map(|it| it.settings.targets.iter()) {
            let lines = (self.login.dry_run.iter()).flat_map(|it| target.explain(in_target, *it));
            facts.0.extend(lines.map(|line| (target.name(), line)));
        }
        Some(Entry {
            kind: Some(field.holder_noun()),
            name: name.into(),
            is_local: local.id_of(field, name).is_some(),
            facts,
            obstacles,
        })
    }

    fn stranger(&self, name: &str, not_checked: &mut Explanation) -> Entry {
        let (subject, mut facts) = (self.subject(IdField::Uid, name), Explanation::default());
        facts.say(
            "cache",
            "no user or group has that name or id, here or in the ledger",
        );
        Entry {
            kind: None,
            name: name.into(),
            facts,
            obstacles: Some(self.login.obstacles(&subject, None, not_checked)),
            is_local: false,
        }
    }
}

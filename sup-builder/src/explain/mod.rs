//! Why a name does or does not resolve, and what stands between a user and a login: from the cache,
//! the ledger, the log, this host, and what a sync would make of the source now. `check` asks the same
//! of the cache alone.

mod answer;
mod cached;
mod check;
mod explanation;
mod glibc;
mod host;
mod inputs;
mod login;
mod mount;
mod renames;
mod source;
mod stored;
mod subject;
mod view;

use sup_engine::{Fetched, Live};
use sup_io::text::Printable;
use sup_model::findings::IdField;
use sup_model::generation::View;
use sup_policy::ledger::Book;
use sup_policy::obstacles::{Obstacles, Told};
use sup_policy::plan::Plan;

use crate::context::Context;
use crate::error::Error;
use explanation::{Entry, Explanation, Report};
use inputs::Inputs;
use login::Login;
use renames::Renames;
use source::Source;
use subject::{Finder, Subject, is_same};
use view::HostView;

pub use answer::Verdict;
pub use check::check;

pub fn explain(wanted: &str, context: &Context) -> Result<Report, Error> {
    let (store, mut not_checked) = (&context.store, Explanation::default());
    let inputs = Inputs::read(context, &mut not_checked)?;
    let view = (inputs.live.as_ref().ok())
        .and_then(|it| View::open(it.bytes(), inputs.passwords.as_deref()).ok());
    if let Err(why) = &inputs.live {
        not_checked.say("cache", why);
    }
    let overrides = store.overrides();
    let overrides = overrides.map_err(|error| not_checked.say("locks", error));
    let is_list_known = overrides.is_ok() && !store.is_state_closed();
    let mut overrides = overrides.unwrap_or_default();
    let publishers = inputs.fresh.as_ref().and_then(|it| it.inherited.as_ref());
    publishers.inspect(|it| overrides.inherit(it));
    let next = inputs.fresh.as_ref().and_then(|fresh| {
        let (directory, findings) = (&fresh.admitted.directory, fresh.admitted.findings.clone());
        let view = HostView::of(
            &fresh.settings,
            &inputs.local,
            directory,
            findings,
            &overrides,
        );
        let view =
            view.map_err(|error| inputs::say_source_fails(&error, context, &mut not_checked));
        Some((fresh, view.ok()?))
    });
    let decision = (next.as_ref())
        .map(|(fresh, view)| view.decision(&fresh.admitted.user_origins, inputs.book.is_some()));
    let fetched = next.as_ref().map(|(fresh, view)| Fetched {
        directory: &fresh.admitted.directory,
        findings: &view.findings,
        projects: &fresh.projects,
        access: &fresh.settings.access,
        unsaved_book: Some(&inputs.next_book),
    });
    let (plan, blank) = (Plan::default(), Book::default());
    let setup = inputs.config.as_ref().map(|it| it.setup());
    let cluster_view = setup.map_or(Ok(None), |it| it.cluster_view(&overrides, store));
    let explainer = Explainer {
        finder: Finder {
            books: [inputs.book.as_ref().unwrap_or(&blank), &inputs.next_book],
            local: &inputs.local,
            view: view.as_ref(),
            decision: decision.as_ref(),
        },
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
            overrides: is_list_known.then_some(&overrides),
            decision: decision.as_ref(),
            dry_run: (view.as_ref()).map(|view| {
                Live::of_cache(view, &plan, &overrides, store, None)
                    .previewing(fetched)
                    .with_cluster(&cluster_view)
            }),
        },
    };
    let mut entries = Vec::new();
    if wanted.starts_with('/') {
        let host = (inputs.config.as_ref().map(|it| &it.node)).zip(explainer.login.dry_run);
        entries.push(mount::entry(
            wanted,
            host,
            fetched.map_or(&[], |it| it.findings),
        ));
    }
    for field in [IdField::Uid, IdField::Gid] {
        let others = explainer.finder.others(field, wanted);
        let others = (others.iter()).filter_map(|it| explainer.entry(it, false, &mut not_checked));
        let others = Vec::from_iter(others);
        let named = Subject::named(field, wanted);
        entries.extend(explainer.entry(&named, others.is_empty(), &mut not_checked));
        entries.extend(others);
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
    finder: Finder<'a>,
    renames: Renames,
    source: Option<Source<'a>>,
    login: Login<'a>,
}

impl Explainer<'_> {
    /// What the user with this uid is called, unless it may have passed to somebody else.
    fn name_of(&self, uid: u32) -> Option<String> {
        let (book, directory) = (
            self.finder.books[0],
            self.finder.decision.map(|it| it.directory),
        );
        let on_publisher = directory.iter().flat_map(|it| &it.lineage.released);
        let mut released =
            (book.notes.released_uids.iter().map(|it| it.0)).chain(on_publisher.map(|it| it.0));
        if released.any(|it| it == uid) {
            return None;
        }
        let holder = book.users.iter().find(|it| it.ids().any(|own| own == uid));
        holder.map(|it| it.name.to_string()).or_else(|| {
            let user = directory?.users.iter().find(|it| it.uid.get() == uid)?;
            Some(user.name.as_str().into())
        })
    }

    /// The name that the next sync gives them, by the ledger.
    fn next_name(&self, subject: &Subject) -> Option<&str> {
        let [now, next] = self.finder.books.map(|it| it.register(subject.field));
        let holder = (now.iter()).find(|it| it.state.holds_name() && subject.is_holder(it))?;
        let name: &str = &next.iter().find(|it| it.id == holder.id)?.name;
        (!subject.is_called(name)).then_some(name)
    }

    /// All that a group may mean a user by, rightly or not.
    fn member_names<'s>(&'s self, subject: &'s Subject) -> Vec<&'s str> {
        let mut names = Vec::from_iter(subject.own_name());
        names.push(&subject.name);
        let holders = self.finder.holders(IdField::Uid);
        let holders = holders.filter(|it| it.state.holds_name() && subject.is_holder(it));
        names.extend(holders.map(|it| it.name_in_source()));
        let user = (self.finder.decision).and_then(|it| it.user(&|name| subject.is_called(name)));
        names.extend(
            user.iter()
                .flat_map(|it| self.renames.former_names(it.0.uid.get())),
        );
        names
    }

    /// `None` if nothing is known of it. Unless it `is_alone`, a mere remark is not enough.
    fn entry(
        &self,
        subject: &Subject,
        is_alone: bool,
        not_checked: &mut Explanation,
    ) -> Option<Entry> {
        let (field, name, own_name) = (subject.field, &subject.name, subject.own_name());
        let mut facts = Explanation::default();
        let (Inputs { local, config, .. }, cache) =
            (self.login.inputs, self.login.view.map(|it| &it.cache));
        stored::local_account(subject, local, &mut facts);
        let is_cached = cache.map(|it| stored::cache(subject, it, &mut facts));
        stored::ledger(subject, self.finder.books[0], &mut facts);
        // Groups may share a gid, and none is removed for its name.
        let name_of = |id| (field == IdField::Uid).then(|| self.name_of(id)).flatten();
        let renamed =
            (own_name.filter(|it| it == name)).and_then(|it| self.renames.of(field, it, name_of));
        if let Some(it) = &renamed {
            let (name, to) = (Printable(name), Printable(&it.to));
            facts.say(
                "log",
                format_args!("until {}, {name} was the name of what is now {to}", it.time),
            );
        }
        let is_in_source = (self.source.as_ref()).map(|it| it.explain(subject, cache, &mut facts));
        let (mut remarks, members) = (Explanation::default(), self.member_names(subject));
        (self.source.iter()).for_each(|it| it.remarks(subject, &members, |_| false, &mut remarks));
        if facts.0.is_empty() && is_in_source != Some(true) && (remarks.0.is_empty() || !is_alone) {
            return None;
        }
        if is_cached == Some(false) {
            facts.0.insert(0, ("cache", "not there".into()));
        }
        if let Some(own) = own_name.filter(|it| !is_same(it, name)) {
            let (name, own) = (Printable(name), Printable(own));
            facts.0.insert(
                0,
                ("name", format!("{name} is the source's name for {own}")),
            );
        }
        if is_in_source == Some(false) && own_name.is_some() {
            facts.say("source", "no record of that name");
        }
        let obstacles = (field == IdField::Uid).then(|| {
            stored::grants(
                &self.login.overridden(subject),
                sup_engine::now(),
                &mut facts,
            );
            let renamed_to = self
                .next_name(subject)
                .or(renamed.as_ref().map(|it| &*it.to));
            self.login.obstacles(subject, renamed_to, not_checked)
        });
        if let Some(source) = &self.source {
            let all = obstacles
                .iter()
                .flat_map(|it: &Obstacles| it.present.iter().chain(&it.coming));
            let is_obstacle = |told: &Told| all.clone().any(|it| it.cause() == told.cause);
            source.remarks(subject, &members, is_obstacle, &mut facts);
        }
        let in_target = own_name.map(|name| match field {
            IdField::Uid => sup_engine::Subject::User(name),
            IdField::Gid => sup_engine::Subject::Group(name),
        });
        if let (Some(config), Some(it), Some(live)) = (config, in_target, self.login.dry_run) {
            facts.0.extend(config.settings.targets.explain(it, live));
        }
        Some(Entry {
            kind: Some(field.holder_noun()),
            name: name.into(),
            is_local: own_name.is_some_and(|it| local.id_of(field, it).is_some()),
            facts,
            obstacles,
        })
    }

    fn stranger(&self, name: &str, not_checked: &mut Explanation) -> Entry {
        let (subject, mut facts) = (Subject::named(IdField::Uid, name), Explanation::default());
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

//! `[target.command]`, with a shell script that keeps what it is given.

mod delivery;
mod events;
mod program;

use std::fs::{self, Permissions};
use std::ops::Deref;
use std::os::unix::fs::PermissionsExt;

use serde_json::Value;
use sup_tests::{Outcome, Run, Site};

/// It keeps its input in `seen`, and then runs the site's file `then`.
struct Hooked(Site);

impl Deref for Hooked {
    type Target = Site;

    fn deref(&self) -> &Site {
        &self.0
    }
}

impl Hooked {
    fn on(site: Site) -> Self {
        let script = "#!/bin/sh\nhere=${0%/*}\ncat >>$here/seen\n. $here/then\n";
        site.write("hook", script).write("then", "");
        fs::set_permissions(site.path("hook"), Permissions::from_mode(0o755)).unwrap();
        site.write("sup.d/command.toml", "target.command.program = 'hook'");
        Self(site)
    }

    /// After a first sync, whose events are taken.
    fn begun(settings: &str, people: &str) -> Self {
        let site = Self::on(Site::new());
        site.configure(settings);
        write_people(&site, people).sync().succeeds();
        site.take();
        site
    }

    #[track_caller]
    fn run(&self, words: &str) -> Outcome {
        self.builder(&Vec::from_iter(words.split(' '))).run()
    }

    #[track_caller]
    fn change_to(&self, people: &str) -> Outcome {
        write_people(self, people);
        self.run("sync --force")
    }

    /// What the program has been given since the last call.
    fn take(&self) -> Vec<Value> {
        let seen = fs::read_to_string(self.path("seen")).unwrap_or_default();
        self.write("seen", "");
        let events = |line: &str| {
            let input: Value = serde_json::from_str(line).unwrap();
            assert_eq!(input["version"], 1);
            input["events"].as_array().unwrap().clone()
        };
        seen.lines().flat_map(events).collect()
    }

    #[track_caller]
    fn was_told(&self, expected: &str) {
        assert_eq!(in_short(&self.take()), expected);
    }
}

/// `ann:1` has uid 70001, and `ann:1:/x` another home.
fn write_people<'a>(site: &'a Site, people: &str) -> &'a Site {
    let line = |person: &str| {
        let fields = Vec::from_iter(person.split(':'));
        let (name, number) = (fields[0], fields[1]);
        let home = (fields.get(2)).map_or(format!("/home/{name}"), |it| it.to_string());
        format!("{name}:x:7000{number}:70900::{home}:/bin/sh\n")
    };
    site.map("passwd", String::from_iter(people.split(' ').map(line)))
}

fn in_short(events: &[Value]) -> String {
    let short = |it: &Value| {
        let words = [&it["event"], &it["old"]["name"], &it["name"], &it["reason"]];
        Vec::from_iter(words.into_iter().filter_map(Value::as_str)).join(" ")
    };
    Vec::from_iter(events.iter().map(short)).join(", ")
}

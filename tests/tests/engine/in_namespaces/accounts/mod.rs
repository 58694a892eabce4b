//! The settings that shape a name, id, primary group, home or shell, on a node like Debian's.

mod groups;
mod homes;
mod ids;
mod names;
mod shells;

use std::ops::Deref;

use sup_tests::{Outcome, PrivateEtc, Run, Site};

struct Node<'a> {
    site: &'a Site,
    etc: PrivateEtc<'a>,
}

impl Deref for Node<'_> {
    type Target = Site;

    fn deref(&self) -> &Site {
        self.site
    }
}

impl<'a> Node<'a> {
    fn of(site: &'a Site) -> Self {
        let etc = PrivateEtc::new(site)
            .file("group", "root:x:0:\nstaff:x:50:\nusers:x:100:\n")
            .file("shells", "# valid login shells\n/bin/sh\n/bin/bash\n");
        Self { site, etc }
    }

    #[track_caller]
    fn run(&self, arguments: &[&str]) -> Outcome {
        self.etc.builder(arguments).run()
    }

    #[track_caller]
    fn sync_with(&self, settings: &str) -> Outcome {
        self.configure(settings);
        self.run(&["sync"]).succeeds()
    }

    /// The user's gids, the primary one first.
    #[track_caller]
    fn gids(&self, user: &str) -> String {
        let id = self.etc.command("id").args(["-G", user]).run();
        id.succeeds().stdout.trim().into()
    }

    /// Those fields of each line of a map, as `cut` would give them.
    #[track_caller]
    fn cut(&self, map: &str, fields: &[usize]) -> String {
        let listing = self.getent(&[map]).stdout;
        let lines = listing.lines().map(|line| {
            let all = Vec::from_iter(line.split(':'));
            Vec::from_iter(fields.iter().map(|field| all[field - 1])).join(":")
        });
        Vec::from_iter(lines).join(" ")
    }
}

//! Identities over many runs. The `files` source has no stable ids; the server suites cover those.

mod crashes;
mod explain;
mod ids;
mod life_cycle;
mod mismatches;
mod pool;
mod primary_gids;
mod recovery;
mod subids;

use sup_tests::{Outcome, Run, Site};

const POOL: &str = "accounts.id_pool = '900000-900999'\n";

/// passwd lines from `name:uid` words. The uid may be empty, and the gid is left out.
fn people(words: &str) -> String {
    let line = |word: &str| word.replacen(':', ":x:", 1) + "::::\n";
    words.split_whitespace().map(line).collect()
}

fn site(settings: &str, words: &str) -> Site {
    let site = Site::new();
    sync(site.configure(settings), words).succeeds();
    site
}

#[track_caller]
fn sync(site: &Site, words: &str) -> Outcome {
    site.map("passwd", people(words)).sync()
}

#[track_caller]
fn ids(site: &Site, arguments: &[&str]) -> Outcome {
    site.builder(&[&["ids"], arguments].concat()).run()
}

/// Who resolves through glibc, as `name:uid` words, with `!` after those who are parked.
fn published(site: &Site) -> String {
    let listing = site.getent(&["passwd"]).succeeds().stdout;
    let words = listing.lines().map(|line| {
        let fields = Vec::from_iter(line.split(':'));
        let mark = if line.ends_with("nologin") { "!" } else { "" };
        format!("{}:{}{mark}", fields[0], fields[2])
    });
    Vec::from_iter(words).join(" ")
}

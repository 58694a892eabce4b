//! `[sources.NAME]`: a campus and its guests, both in files.

mod clashes;
mod outages;
mod reconfiguring;

use std::fs;
use std::ops::{Deref, Range};

use sup_tests::{Outcome, Run, Site};

const ANN: &str = "ann:x:5001:5001::/home/ann:/bin/sh\n";
const BOB: &str = "bob:x:5002:5002::/home/bob:/bin/sh\n";
const GIL: &str = "gil:x:7001:7001::/home/gil:/bin/sh\n";

struct Two(Site);

impl Deref for Two {
    type Target = Site;

    fn deref(&self) -> &Site {
        &self.0
    }
}

fn source(name: &str, folder: &str, priority: u32) -> String {
    format!("[sources.{name}]\ntype = 'files'\ndir = '{folder}'\npriority = {priority}\n")
}

fn both() -> String {
    source("campus", "campus", 1) + &source("guests", "guests", 2)
}

fn numbered(stem: &str, uids: Range<u32>) -> String {
    String::from_iter(uids.map(|id| format!("{stem}{id}:x:{id}:{id}::/home/{stem}{id}:/bin/sh\n")))
}

impl Two {
    /// The campus has ann and bob, with ann in `hpc`. The only guest is gil.
    fn new(settings: &str) -> Self {
        let site = Site::new();
        site.write("sup.toml", both()).configure(settings);
        site.write("campus/passwd", [ANN, BOB].concat());
        site.write("campus/group", "hpc:x:6000:ann\n");
        site.write("guests/passwd", GIL);
        Self(site)
    }

    fn synced(settings: &str) -> Self {
        let site = Self::new(settings);
        site.sync().succeeds();
        site
    }

    fn write(&self, relative: &str, contents: impl AsRef<[u8]>) -> &Self {
        self.0.write(relative, contents);
        self
    }

    fn configure(&self, toml: &str) -> &Self {
        self.0.configure(toml);
        self
    }

    fn guests(&self, further: &str) -> &Self {
        self.write("guests/passwd", [GIL, further].concat());
        self
    }

    fn take_down(&self, source: &str) -> &Self {
        fs::remove_file(self.path(source).join("passwd")).unwrap();
        self
    }

    #[track_caller]
    fn run(&self, arguments: &str) -> Outcome {
        self.builder(&Vec::from_iter(arguments.split(' '))).run()
    }

    /// Each user as `name=uid`, in order.
    fn users(&self) -> String {
        let lines = self.getent(&["passwd"]).stdout;
        let fields = lines.lines().map(|it| Vec::from_iter(it.split(':')));
        Vec::from_iter(fields.map(|it| format!("{}={}", it[0], it[2]))).join(" ")
    }

    fn has(&self, user: &str) -> bool {
        self.getent(&["passwd", user]).status.success()
    }

    fn is_parked(&self, user: &str) -> bool {
        let line = self.getent(&["passwd", user]).succeeds().stdout;
        line.ends_with("nologin\n")
    }
}

//! A site that runs `sup-builder` under the name `nsscache`.

use std::os::unix::fs::symlink;
use std::path::PathBuf;

use crate::{Outcome, Run, Site, artifacts};

impl Site {
    /// Writes `nsscache.conf`, whose `[DEFAULT]` goes on with `options`. Text maps go to `maps`.
    pub fn of_nsscache(options: &str) -> Self {
        let site = Self::new();
        let start = "[DEFAULT]\ncache = files\nfiles_dir = maps\ntimestamp_dir = stamps\n";
        site.write("nsscache.conf", format!("{start}{options}"));
        site.write("maps/.keep", "");
        site
    }

    /// A link to the builder, as an admin would make it.
    pub fn nsscache_program(&self) -> PathBuf {
        let link = self.path("nsscache");
        if !link.exists() {
            symlink(artifacts::builder(), &link).unwrap();
        }
        link
    }

    /// `nsscache`, with `NSSCACHE_CONFIG` naming this site's `nsscache.conf`.
    pub fn nsscache_command(&self, arguments: &[&str]) -> std::process::Command {
        let mut command = self.command(self.nsscache_program());
        command.env("NSSCACHE_CONFIG", self.path("nsscache.conf"));
        command.args(arguments);
        command
    }

    #[track_caller]
    pub fn nsscache(&self, arguments: &[&str]) -> Outcome {
        self.nsscache_command(arguments).run()
    }

    /// Migrates one of the site's files to its `sup.toml`, and asserts that the result loads.
    #[track_caller]
    pub fn migrate(&self, file: &str) -> Outcome {
        let outcome = self
            .builder(&["migrate"])
            .arg(self.path(file))
            .run()
            .succeeds();
        self.write("sup.toml", &outcome.stdout);
        // `status` reads the configuration, and asks no server.
        let mut status = self.nsscache_command(&["status", "-c"]);
        status.arg(self.path("sup.toml")).run().succeeds();
        outcome
    }

    #[track_caller]
    pub fn read(&self, relative: &str) -> String {
        std::fs::read_to_string(self.path(relative)).unwrap()
    }
}

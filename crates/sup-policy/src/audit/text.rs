//! An entry in words. It is one line, whatever it holds.

use std::fmt;

use sup_io::text::Printable;

use super::entry::{Cause, Entry, Kind};

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Sync => "sync",
            Self::ForcedSync => "sync --force",
            Self::Rollback => "rollback",
            Self::Lock => "lock",
            Self::Unlock => "unlock",
            Self::Grant => "grant",
            Self::GrantRemoval => "grant --remove",
            Self::IdsRelease => "ids release",
            Self::IdsImport => "ids import",
            Self::StateReset => "state reset",
            Self::StateForgetHome => "state forget-home",
            Self::Restore => "restore",
        })
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} #{} {}", self.time, self.generation, self.by)?;
        let (event, kind, name) = (&self.event, self.kind.name(), Printable(&self.name));
        match self.kind {
            Kind::Run => {}
            Kind::Snapshot => write!(f, ": {event} a {kind}")?,
            Kind::User | Kind::Group | Kind::Netgroup => write!(f, ": {event} {kind} {name}")?,
            Kind::Row(table) => write!(f, ": {event} {} {name}", table.noun())?,
            Kind::Override | Kind::Uid | Kind::Gid => write!(f, ": {event} {name}")?,
        }
        if let Some(id) = self.id {
            let is_gid = matches!(self.kind, Kind::Group | Kind::Gid);
            write!(f, " ({} {id})", if is_gid { "gid" } else { "uid" })?;
        }
        if self.elsewhere {
            f.write_str(" on other nodes")?;
        }
        let (details, notes) = (self.particulars(), self.provenance());
        if !details.is_empty() {
            write!(f, ": {}", details.join(", ").replace('\n', "\\n"))?;
        }
        if !notes.is_empty() {
            write!(f, " [{}]", notes.join("; "))?;
        }
        Ok(())
    }
}

impl Entry {
    fn particulars(&self) -> Vec<String> {
        let mut all = self.details.clone();
        for (verb, items) in [
            ("gains", &self.gains),
            ("loses", &self.loses),
            ("gains", &self.keys_gained),
            ("loses", &self.keys_lost),
        ] {
            all.extend((!items.is_empty()).then(|| format!("{verb} {}", items.join(" "))));
        }
        all.extend(self.until.iter().map(|it| format!("until {it}")));
        all.extend(self.nodes.iter().map(|it| format!("on {it}")));
        for (holds, words) in [
            (self.sudo == Some(true), "with sudo"),
            (self.end == Some(true), "with --end"),
            (self.inherited, "from the publisher"),
        ] {
            all.extend(holds.then(|| words.into()));
        }
        all
    }

    fn provenance(&self) -> Vec<String> {
        let notes = [
            self.actor.as_ref().map(|it| format!("by {it}")),
            (self.placed_by.as_ref()).map(|it| format!("placed by {}", Printable(it))),
            self.reason.as_ref().map(|it| format!("reason {it:?}")),
            self.serial.map(|it| format!("serial {it}")),
        ];
        notes.into_iter().flatten().collect()
    }
}

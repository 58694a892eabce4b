//! A lock in words: who placed it, and where it is lifted.

use std::fmt;

use sup_io::text::Printable;
use sup_model::checked::Moment;
use sup_model::overrides::Override;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lock {
    /// What `unlock` takes.
    pub name: String,
    pub is_inherited: bool,
    pub until: Option<Moment>,
    /// Empty for whoever may not read the list, and for a publisher's lock.
    pub history: String,
    pub state: LockState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LockState {
    Holds,
    /// Like `Lifted`, it is still in the cache.
    RanOut,
    Lifted,
}

/// Such as `. Placed on 2030-01-01T09:00:00Z by ada, with the reason "stolen"`.
pub fn history(it: &Override) -> String {
    // That of an override which was made again from the cache is lost.
    if it.by.is_empty() && it.reason.is_empty() {
        return String::new();
    }
    let mut text = format!(". Placed on {}", Moment::of_second(it.since));
    if !it.by.is_empty() {
        text += &format!(" by {}", Printable(&it.by));
    }
    if !it.reason.is_empty() {
        text += &format!(", with the reason \"{}\"", Printable(&it.reason));
    }
    text
}

fn place(is_inherited: bool) -> &'static str {
    match is_inherited {
        true => "on the publisher",
        false => "on this host",
    }
}

impl Lock {
    pub(super) fn remedy(&self) -> String {
        let (name, place) = (Printable(&self.name), place(self.is_inherited));
        match self.state {
            LockState::Holds => format!(
                "None, if that is meant. As root {place}, `sup-builder lock --list` says who placed it, and `sup-builder unlock {name}` lifts it."
            ),
            _ => "Run `sup-builder sync` on this host, or wait for the next one.".into(),
        }
    }
}

impl fmt::Display for Lock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = match self.state {
            LockState::Holds => "are",
            _ => "were",
        };
        write!(f, "they {verb} locked {}", place(self.is_inherited))?;
        (self.until.iter()).try_for_each(|end| write!(f, " until {end}"))?;
        f.write_str(match self.state {
            LockState::Holds => "",
            LockState::RanOut => ", and no sync has let them back in since",
            LockState::Lifted => ", and the cache does not yet show that the lock is lifted",
        })?;
        f.write_str(&self.history)
    }
}

//! What is said, in text and in JSON.

use std::fmt::{self, Display};

use serde_json::{Value, json};
use sup_io::text::Printable;
use sup_policy::obstacles::{Obstacle, Obstacles, Stops};

/// Lines, each with a label.
#[derive(Default)]
pub struct Explanation(pub Vec<(&'static str, String)>);

impl Explanation {
    pub fn say(&mut self, label: &'static str, text: impl Display) {
        self.0.push((label, text.to_string()));
    }

    /// A rule and a remedy for each.
    pub fn of(found: &Obstacles) -> Self {
        let mut lines = Self::default();
        for (obstacle, is_pending) in each(found) {
            let when = if is_pending {
                "from the next sync, "
            } else {
                ""
            };
            lines.say("rule", format_args!("{when}{obstacle}"));
            lines.say("remedy", obstacle.remedy());
        }
        lines
    }

    pub fn to_json(&self) -> Value {
        Value::from_iter(
            (self.0.iter()).map(|(label, text)| json!({ "about": label, "text": text })),
        )
    }
}

impl Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (self.0.iter())
            .try_for_each(|(label, line)| writeln!(f, "  {:7} {line}", format!("{label}:")))
    }
}

/// Each with whether it waits for a sync.
fn each(found: &Obstacles) -> impl Iterator<Item = (&Obstacle, bool)> {
    let coming = found.coming.iter().map(|it| (it, true));
    found.present.iter().map(|it| (it, false)).chain(coming)
}

pub fn obstacles_json(found: Option<&Obstacles>) -> Value {
    Value::from_iter(found.into_iter().flat_map(each).map(|(it, is_pending)| {
        json!({
            "cause": it.cause(),
            "stops": it.stops(),
            "pending": is_pending,
            "reason": it.to_string(),
            "remedy": it.remedy(),
        })
    }))
}

/// About one user or group.
pub struct Entry {
    /// `None` if the name is nobody's.
    pub kind: Option<&'static str>,
    pub name: String,
    pub facts: Explanation,
    /// `None` for a group.
    pub obstacles: Option<Obstacles>,
    /// SUP only adds to such an account.
    pub is_local: bool,
}

impl Entry {
    /// A word for scripts, and the same for people.
    fn verdict(&self) -> Option<(&'static str, &'static str)> {
        let found = self.obstacles.as_ref()?;
        Some(
            match (found.stop(Stops::Keys), found.stop(Stops::Password)) {
                _ if self.is_local => ("local", "up to the local account"),
                _ if found.stop(Stops::Login) => ("no", "no"),
                (true, true) => (
                    "limited",
                    "with neither a key nor a password from the source",
                ),
                (true, false) => ("limited", "not with a key from the source"),
                (false, true) => ("limited", "not with a password from the source"),
                _ if !found.coming.is_empty() => ("yes", "yes, until the next sync"),
                _ => ("yes", "yes, as far as SUP can see"),
            },
        )
    }

    fn to_json(&self) -> Value {
        json!({
            "kind": self.kind,
            "name": self.name,
            "login": self.verdict().map(|it| it.0),
            "obstacles": obstacles_json(self.obstacles.as_ref()),
            "facts": self.facts.to_json(),
        })
    }
}

impl Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut ending = self
            .obstacles
            .as_ref()
            .map(Explanation::of)
            .unwrap_or_default();
        self.verdict().inspect(|it| ending.say("login", it.1));
        self.kind.iter().try_for_each(|kind| write!(f, "{kind} "))?;
        write!(f, "{}\n{}{ending}", Printable(&self.name), self.facts)
    }
}

pub struct Report {
    pub entries: Vec<Entry>,
    pub not_checked: Explanation,
}

impl Report {
    pub fn to_json(&self) -> Value {
        json!({
            "subjects": Value::from_iter(self.entries.iter().map(Entry::to_json)),
            "not_checked": self.not_checked.to_json(),
        })
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.entries.iter().try_for_each(|it| it.fmt(f))?;
        match self.not_checked.0.is_empty() {
            true => Ok(()),
            false => write!(f, "not checked\n{}", self.not_checked),
        }
    }
}

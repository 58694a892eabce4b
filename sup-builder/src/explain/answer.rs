//! What `check` says, in text and in JSON.

use std::fmt::{self, Display};

use serde_json::{Value, json};
use sup_cache::Grant;
use sup_io::text::Printable;
use sup_model::checked::Moment;
use sup_policy::obstacles::{Obstacle, Obstacles};
use sup_policy::plan::grant_name;

use super::explanation::{Explanation, obstacles_json};

pub enum Verdict {
    Yes(Access),
    No,
    CannotTell,
}

pub struct Access {
    pub level: Grant,
    pub until: Option<Moment>,
    /// Where sudo ends before login does.
    pub sudo_until: Option<Moment>,
}

pub struct Answer {
    pub name: String,
    pub verdict: Verdict,
    pub facts: Explanation,
    pub obstacles: Obstacles,
}

impl Answer {
    pub fn cannot_tell(name: &str, why: Obstacle) -> Self {
        Self {
            name: name.into(),
            verdict: Verdict::CannotTell,
            facts: Explanation::default(),
            obstacles: Obstacles {
                present: vec![why],
                coming: Vec::new(),
            },
        }
    }

    pub fn to_json(&self) -> Value {
        let (login, access) = match &self.verdict {
            Verdict::Yes(access) => ("yes", Some(access)),
            Verdict::No => ("no", None),
            Verdict::CannotTell => ("unknown", None),
        };
        let instant = |end: Option<Moment>| {
            let end = jiff::Timestamp::from_second(end?.second());
            Some(end.unwrap_or(jiff::Timestamp::MAX).to_string())
        };
        json!({
            "name": self.name,
            "login": login,
            "access": access.map(|it| grant_name(it.level)),
            "until": access.and_then(|it| instant(it.until)),
            "sudo_until": access.and_then(|it| instant(it.sudo_until)),
            "obstacles": obstacles_json(Some(&self.obstacles)),
            "facts": self.facts.to_json(),
        })
    }
}

impl Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = Printable(&self.name);
        match &self.verdict {
            Verdict::Yes(access) => writeln!(f, "yes: {name} may log in here{access}"),
            Verdict::No => writeln!(f, "no: {name} may not log in here"),
            Verdict::CannotTell => writeln!(f, "cannot tell whether {name} may log in here"),
        }?;
        write!(f, "{}{}", Explanation::of(&self.obstacles), self.facts)
    }
}

impl Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (self.until.iter()).try_for_each(|end| write!(f, " until {end}"))?;
        if self.level > Grant::Login {
            write!(f, ", and has the {} grant", grant_name(self.level))?;
        }
        (self.sudo_until.iter()).try_for_each(|end| write!(f, " until {end}"))
    }
}

//! One line of a map, and the findings about it.

use sup_model::findings::{Finding, Kind, Problem};
use sup_model::origin::Origin;

pub struct Line<'a> {
    pub origin: Origin,
    pub text: &'a str,
}

impl<'a> Line<'a> {
    /// Empty without a colon, so that a stray line, which may be a password, is never printed.
    pub fn name(&self) -> &'a str {
        self.text.split_once(':').unwrap_or_default().0
    }

    pub fn finding(&self, kind: Kind, problem: Problem) -> Finding {
        Finding::new(kind, self.name(), problem).at(self.origin.clone())
    }

    pub fn malformed(&self, form: &'static str) -> Finding {
        Finding::new(Kind::Line, "", Problem::Malformed(form.into())).at(self.origin.clone())
    }
}

/// Every line as it is, from the last. The first is empty if the map ends with a newline.
pub fn from_last(map: &str) -> impl Iterator<Item = &str> {
    map.rsplit(char::from(sup_io::text::line_ending(map.as_bytes())))
}

//! The host for whose sudo the rules are written.

pub struct Host<'a> {
    pub name: &'a str,
    pub nis_domain: Option<&'a str>,
    pub is_sudo_rs: bool,
    /// Beside the original. Anybody can call it, and it passes over each line that it cannot read.
    pub has_sudo_rs: bool,
    /// Seconds since 1970.
    pub now: i64,
    /// Whether its visudo takes a line. Releases differ in what they know.
    pub accepts: &'a dyn Fn(&str) -> bool,
    pub has_group: &'a dyn Fn(&str) -> bool,
}

impl Host<'_> {
    /// What cannot be written for it can be written for none.
    pub const IDEAL: Host<'static> = Host {
        name: "",
        nis_domain: None,
        is_sudo_rs: false,
        has_sudo_rs: false,
        now: 0,
        accepts: &|_| true,
        has_group: &|_| true,
    };

    /// `command` may have a run-as list, options and tags before it.
    pub(super) fn takes(&self, command: &str) -> bool {
        (self.accepts)(&format!("root ALL = {command}"))
    }

    pub(super) fn takes_default(&self, entry: &str) -> bool {
        (self.accepts)(&format!("Defaults:root {entry}"))
    }
}

/// Whether a netgroup's triple with this domain holds here.
pub fn is_in_domain(domain: &str, here: Option<&str>) -> bool {
    domain.is_empty() || here.is_none_or(|it| it.eq_ignore_ascii_case(domain))
}

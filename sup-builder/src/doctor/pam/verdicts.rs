//! What each module may answer at the account stage, for somebody whom SUP has parked.

use sup_policy::local_accounts::LocalAccounts;

use super::flow::{Call, IGNORE, MUST_CHANGE, SUCCESS};

const NO: &str = "auth_err";
/// Of a module that knows nothing of SUP.
const ANYTHING: &[&str] = &[
    SUCCESS,
    MUST_CHANGE,
    IGNORE,
    NO,
    "perm_denied",
    "user_unknown",
    "authinfo_unavail",
];

/// Any of the directory's people, at one service.
pub struct Person<'a> {
    pub service: &'a str,
    pub lowest_uid: u32,
    pub local: &'a LocalAccounts,
}

impl Person<'_> {
    pub fn answers(&self, call: &Call) -> &'static [&'static str] {
        let has = |option| call.options.split_whitespace().any(|it| it == option);
        match call.name.as_str() {
            "pam_unix" => &["acct_expired"],
            "pam_permit" => &[SUCCESS],
            "pam_deny" => &[NO],
            "pam_localuser" => &["perm_denied"],
            "pam_systemd_home" => &["user_unknown"],
            "pam_nologin" if !has("successok") => &[IGNORE, NO],
            "pam_rootok" if self.is_run_by_them() => &[NO],
            "pam_usertype" | "pam_succeed_if" if has("use_uid") && !self.is_run_by_them() => {
                ANYTHING
            }
            "pam_usertype" if has("issystem") => &[NO],
            "pam_usertype" if has("isregular") => &[SUCCESS],
            "pam_succeed_if" => self.meets(&call.options),
            _ => ANYTHING,
        }
    }

    /// And not by root, who needs no permission to become anybody.
    fn is_run_by_them(&self) -> bool {
        self.service.starts_with("su")
    }

    /// pam_succeed_if's conditions.
    fn meets(&self, options: &str) -> &'static [&'static str] {
        let is_flag =
            |it: &str| it.starts_with("quiet") || ["debug", "use_uid", "audit"].contains(&it);
        let words = Vec::from_iter(options.split_whitespace().filter(|it| !is_flag(it)));
        let truths = Vec::from_iter(words.chunks(3).map(|it| self.truth(it)));
        match (truths.contains(&Some(false)), truths.contains(&None)) {
            (true, _) => &[NO],
            (false, true) => &[SUCCESS, NO],
            (false, false) => &[SUCCESS],
        }
    }

    /// `None` if it depends on who they are.
    fn truth(&self, condition: &[&str]) -> Option<bool> {
        let &[field, test, value] = condition else {
            return None;
        };
        let mut values = value.split(':');
        let is_among = match (field, test) {
            ("uid", "<" | ">=") => {
                return (value.parse::<u32>().ok()? <= self.lowest_uid).then_some(test == ">=");
            }
            ("uid", "<=" | ">") => {
                return (value.parse::<u32>().ok()? < self.lowest_uid).then_some(test == ">");
            }
            ("uid", _) => {
                let is_lower = |it: &str| it.parse::<u32>().is_ok_and(|it| it < self.lowest_uid);
                values.all(is_lower).then_some(false)?
            }
            ("user" | "login" | "name", _) => {
                values.all(|it| self.local.has_user(it)).then_some(false)?
            }
            ("service", _) => values.any(|it| it == self.service),
            _ => return None,
        };
        match test {
            "=" | "eq" | "in" => Some(is_among),
            "!=" | "ne" | "notin" => Some(!is_among),
            _ => None,
        }
    }
}

//! `sudoOption`. sudoers can give one rule only its tags and a few values. `cn=defaults` gives
//! those to each rule, and the rest to the people who have rules. So does a rule, where that can
//! only tighten their other rules.

use std::collections::{BTreeMap, BTreeSet};

use sup_io::text::is_made_of;
use sup_model::tables::sudo_rules::SudoFlaw;

use super::host::Host;
use super::value::{BLANKS, Value, quoted};

/// The option, its tag when on and when off, and whether it is lax when on.
const TAGS: [(&str, &str, &str, bool); 8] = [
    ("authenticate", "PASSWD", "NOPASSWD", false),
    ("intercept", "INTERCEPT", "NOINTERCEPT", false),
    ("log_input", "LOG_INPUT", "NOLOG_INPUT", false),
    ("log_output", "LOG_OUTPUT", "NOLOG_OUTPUT", false),
    ("mail_all_cmnds", "MAIL", "NOMAIL", false),
    ("noexec", "NOEXEC", "EXEC", false),
    ("setenv", "SETENV", "NOSETENV", true),
    ("sudoedit_follow", "FOLLOW", "NOFOLLOW", true),
];
const VALUES: [(&str, &str); 6] = [
    ("apparmor_profile", "APPARMOR_PROFILE"),
    ("command_timeout", "TIMEOUT"),
    ("role", "ROLE"),
    ("runchroot", "CHROOT"),
    ("runcwd", "CWD"),
    ("type", "TYPE"),
];
/// Without any of these nobody can do more.
const LAX: &str = "closefrom_override env_check-= env_delete-= env_keep+= visiblepw !env_reset \
    !log_allowed !log_denied !logfile !mail_always !mail_badpass !mail_no_host !mail_no_perms \
    !mail_no_user !requiretty !secure_path !syslog !tty_tickets !use_pty \
    authfail_message= badpass_message= insults !insults lecture lecture= !lecture lecture_file= \
    passprompt= passprompt_override pwfeedback !pwfeedback";
/// By name. Whatever their value, the same people may run the same commands.
const INCIDENTAL: &str = "always_query_group_plugin compress_io editor env_editor fqdn ignore_dot \
    ignore_local_sudoers iolog_dir iolog_file listpw log_host log_year logfile loglinelen \
    mail_always mail_badpass mail_no_host mail_no_perms mail_no_user mailfrom mailsub mailto \
    match_group_by_gid passwd_timeout passwd_tries root_sudo set_home set_logname syslog \
    syslog_badpri syslog_goodpri timestamp_timeout timestamp_type tty_tickets";
/// They loosen nothing, and refuse no command.
const TIGHTENING: &str = "always_set_home env_delete+= env_keep-= !env_keep env_reset mail_always \
    mail_badpass set_home tty_tickets use_pty !visiblepw";
const SYSTEM_FOLDERS: &str =
    "/bin /sbin /snap/bin /usr/bin /usr/local/bin /usr/local/sbin /usr/sbin";
/// They change whom a netgroup holds, which SUP works out by itself.
const OF_NETGROUPS: [&str; 2] = ["netgroup_tuple", "!use_netgroups"];

fn is_among(word: &str, words: &str) -> bool {
    words.split(' ').any(|it| it == word)
}

struct Setting<'a> {
    name: &'a str,
    /// Such as `!name`, `name` or `name+=`.
    form: String,
    value: Option<&'a str>,
    written: &'a str,
}

impl<'a> Setting<'a> {
    fn parse(written: &'a str) -> Self {
        let (name, form, value) = match written.split_once('=') {
            Some((left, value)) => {
                let bare = left.strip_suffix(['+', '-']).unwrap_or(left);
                let (name, value) = (
                    bare.trim_end_matches(BLANKS),
                    value.trim_start_matches(BLANKS),
                );
                let inner = value.strip_prefix('"').and_then(|it| it.strip_suffix('"'));
                let form = format!("{name}{}=", &left[bare.len()..]);
                (name, form, Some(inner.unwrap_or(value)))
            }
            None => {
                let value = Value::of(written);
                let sign = if value.is_negated { "!" } else { "" };
                (value.text, format!("{sign}{}", value.text), None)
            }
        };
        Self {
            name,
            form,
            value,
            written,
        }
    }

    fn is_off(&self) -> bool {
        self.form.starts_with('!')
    }

    fn is_lax(&self) -> bool {
        match TAGS.iter().find(|it| it.0 == self.name) {
            Some(tag) => self.value.is_none() && tag.3 != self.is_off(),
            None if self.is_for_one_rule() => self.is_off() || self.value == Some("*"),
            None => is_among(&self.form, LAX),
        }
    }

    fn is_for_one_rule(&self) -> bool {
        TAGS.iter().any(|it| it.0 == self.name) || VALUES.iter().any(|it| it.0 == self.name)
    }

    /// What stands before a command, with a blank after it.
    fn word(&self, host: &Host<'_>) -> Option<String> {
        let word = match (TAGS.iter().find(|it| it.0 == self.name), self.value) {
            (Some((_, on, off, _)), None) => format!("{}: ", if self.is_off() { off } else { on }),
            (None, None) if self.is_off() => String::new(),
            (None, Some(value)) if is_made_of(value, "._-/~*") => {
                let keyword = VALUES.iter().find(|it| it.0 == self.name)?.1;
                format!("{keyword}={value} ")
            }
            _ => return None,
        };
        let is_ignored = host.is_sudo_rs && (word.contains("LOG_") || word.contains("MAIL:"));
        (!is_ignored && host.takes(&format!("{word}ALL"))).then_some(word)
    }

    /// What follows `Defaults`.
    fn entry(&self) -> Option<String> {
        let value = match self.value {
            Some(plain) if is_made_of(plain, "._-/") => plain.into(),
            Some(value) => quoted(value)?,
            None => String::new(),
        };
        let is_name = is_made_of(self.name, "_") && !OF_NETGROUPS.contains(&self.form.as_str());
        is_name.then(|| format!("{}{value}", self.form))
    }

    /// An entry that restricts at least as much, and is safe for any other rule too.
    fn tightening(&self) -> Option<String> {
        match (self.form.as_str(), self.value) {
            ("env_keep=", _) => Some("!env_keep".into()),
            ("secure_path=", Some(path)) => {
                let folders = path.split(':').filter(|it| is_among(it, SYSTEM_FOLDERS));
                let path = Vec::from_iter(folders).join(":");
                Setting::parse(&format!("secure_path={path}")).entry()
            }
            ("timestamp_timeout=", Some("0")) => self.entry(),
            (form, _) => self.entry().filter(|_| is_among(form, TIGHTENING)),
        }
    }
}

#[derive(Clone, Default)]
pub struct Options<'a> {
    /// By option, each with whether it is lax.
    words: BTreeMap<&'a str, (String, bool)>,
    /// Of `cn=defaults`, likewise.
    pub entries: Vec<(String, bool)>,
    /// Of a rule, for all sudo by its people.
    pub tightenings: Vec<String>,
    /// One that may restrict cannot be applied.
    pub is_unmet: bool,
}

impl<'a> Options<'a> {
    /// Of several entries sudo takes whichever comes first, so only their restrictions count.
    pub fn of_defaults(
        entries: &[&'a [String]],
        host: &Host<'_>,
        flaws: &mut Vec<SudoFlaw>,
    ) -> Self {
        let (mut options, all) = (Self::default(), entries.iter().copied().flatten());
        let mut settings = Vec::from_iter(all.map(|it| Setting::parse(it)));
        // A list is set before it is added to, and added to before it is taken from.
        settings.sort_by_key(|it| {
            (
                it.form.ends_with("-="),
                it.form.ends_with("+="),
                !it.is_lax(),
            )
        });
        for it in settings {
            if entries.len() > 1 && it.is_lax() || it.name == "ignore_local_sudoers" {
                flaws.push(SudoFlaw::DroppedOption(it.written.into()));
            } else if it.is_for_one_rule() {
                options.put(&it, host, flaws);
            } else if let Some(entry) = it.entry().filter(|it| host.takes_default(it)) {
                options.entries.push((entry, it.is_lax()));
            } else if it.entry().is_some() && !host.is_sudo_rs {
                // sudo's LDAP client passes over an option that it does not know.
                flaws.push(SudoFlaw::DroppedOption(it.written.into()));
            } else {
                options.miss(&it, flaws);
            }
        }
        options
    }

    /// With a rule's own on top. Of two that clash, the stricter wins.
    pub fn with(&self, own: &'a [String], host: &Host<'_>, flaws: &mut Vec<SudoFlaw>) -> Self {
        let mut options = self.clone();
        let mut settings = Vec::from_iter(own.iter().map(|it| Setting::parse(it)));
        settings.sort_by_key(|it| !it.is_lax());
        for it in settings {
            if it.is_for_one_rule() {
                options.put(&it, host, flaws);
            } else if !(self.entries.iter()).any(|known| it.entry().as_ref() == Some(&known.0)) {
                options.tighten(&it, host, flaws);
            }
        }
        options
    }

    fn tighten(&mut self, setting: &Setting<'_>, host: &Host<'_>, flaws: &mut Vec<SudoFlaw>) {
        let Some(entry) = setting.tightening().filter(|it| host.takes_default(it)) else {
            return self.miss(setting, flaws);
        };
        if setting.entry().as_ref() != Some(&entry) {
            flaws.push(SudoFlaw::DroppedOption(setting.written.into()));
        }
        self.tightenings.push(entry);
    }

    fn put(&mut self, setting: &Setting<'a>, host: &Host<'_>, flaws: &mut Vec<SudoFlaw>) {
        match setting
            .word(host)
            .filter(|_| !setting.written.contains('\0'))
        {
            Some(word) => _ = self.words.insert(setting.name, (word, setting.is_lax())),
            None => self.miss(setting, flaws),
        }
    }

    fn miss(&mut self, setting: &Setting<'_>, flaws: &mut Vec<SudoFlaw>) {
        let is_harmless = setting.is_lax() || is_among(setting.name, INCIDENTAL);
        self.is_unmet |= !is_harmless;
        flaws.push(match is_harmless {
            true => SudoFlaw::DroppedOption(setting.written.into()),
            false => SudoFlaw::UnmetOption(setting.written.into()),
        });
    }

    /// Values come before tags.
    pub fn words(&self) -> String {
        let mut words = Vec::from_iter(self.words.values().map(|it| it.0.as_str()));
        words.sort_by_key(|it| it.ends_with(": "));
        words.concat()
    }

    fn those(&self, are_lax: bool) -> BTreeSet<&str> {
        let words = self.words.values().filter(|it| it.1 == are_lax);
        // That is what sudo does unless it is told otherwise.
        let words = words.map(|it| it.0.as_str()).filter(|it| *it != "PASSWD: ");
        words.collect()
    }

    /// Whether a command may be run more freely under these.
    pub fn is_laxer_than(&self, other: &Self) -> bool {
        other.is_unmet
            || !self.those(true).is_subset(&other.those(true))
            || !other.those(false).is_subset(&self.those(false))
    }

    /// Higher is stricter.
    pub fn rank(&self) -> impl Ord + use<> {
        let (lax, strict) = (self.those(true), self.those(false));
        let asks = !lax.contains("NOPASSWD: ");
        (self.is_unmet, asks, strict.len(), usize::MAX - lax.len())
    }
}

//! What sshd may do for some connection. `sshd -T` shows no `Match` block.

use sup_node::NodeError;
use sup_node::setup::sshd_command_line::CommandLine;
use sup_node::setup::sshd_config::{self, Directive};

pub struct SshdSettings(Vec<Directive>);

impl SshdSettings {
    /// One for each way in which sshd is started, and none if it is not installed.
    pub fn all() -> Result<Vec<Self>, NodeError> {
        let command_lines = sup_io::subprocess::find("sshd").map(|_| CommandLine::all());
        let command_lines = command_lines.into_iter().flatten();
        (command_lines.map(|it| sshd_config::directives(&it).map(Self))).collect()
    }

    /// The one that wins outside `Match` blocks, and all within them. Those that are off are left out.
    pub fn settings(&self, keyword: &str) -> impl Iterator<Item = (&Directive, &str)> {
        let all = self.0.iter().filter(move |it| it.keyword == keyword);
        let general = all.clone().find(|it| !it.is_in_match);
        let settings = general.into_iter().chain(all.filter(|it| it.is_in_match));
        let is_off = |value: &str| {
            ["none", "no"]
                .iter()
                .any(|it| it.eq_ignore_ascii_case(value))
        };
        (settings.map(|it| (it, first_argument(&it.value)))).filter(move |it| !is_off(it.1))
    }

    pub fn values(&self, keyword: &str) -> impl Iterator<Item = &str> {
        self.settings(keyword).map(|it| it.1)
    }

    pub fn has(&self, keyword: &str) -> bool {
        self.settings(keyword).next().is_some()
    }

    pub fn takes_certificates(&self) -> bool {
        self.has("trustedusercakeys")
    }

    /// What it takes as proof from somebody for whom SUP has no key, other than through PAM.
    pub fn outside_proofs(&self) -> impl Iterator<Item = &'static str> {
        let proofs = [
            ("trustedusercakeys", "an SSH certificate"),
            ("gssapiauthentication", "a Kerberos ticket"),
            ("kerberosauthentication", "a Kerberos password"),
        ];
        (proofs.into_iter()).filter_map(|(keyword, proof)| self.has(keyword).then_some(proof))
    }
}

fn first_argument(value: &str) -> &str {
    let argument = match value.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next(),
        None => value.split_whitespace().next(),
    };
    argument.unwrap_or_default()
}

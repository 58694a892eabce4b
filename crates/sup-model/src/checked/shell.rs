//! Shells that are there to keep somebody out.

/// Programs that end at once, and what people write for "no shell".
const BARRING: [&str; 12] = [
    "disabled",
    "false",
    "halt",
    "locked",
    "nologin",
    "none",
    "nonexistent",
    "noshell",
    "null",
    "shutdown",
    "sync",
    "true",
];

/// In any folder or none, in any case, and however it is padded.
pub fn bars_login(shell: &str) -> bool {
    let last = shell.trim_end_matches('/').rsplit('/').next();
    let words = (last.unwrap_or(shell)).split(|c: char| !c.is_ascii_alphabetic());
    let mut pairs = std::iter::once("").chain(words.clone()).zip(words);
    pairs.any(|(before, word)| {
        let is_negated = |it: &str| {
            before.eq_ignore_ascii_case("no")
                && (it.strip_prefix("no")).is_some_and(|it| it.eq_ignore_ascii_case(word))
        };
        (BARRING.iter()).any(|it| it.eq_ignore_ascii_case(word) || is_negated(it))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_barring_shell_is_known_by_its_last_part() {
        for shell in [
            "nologin",
            "/sbin/nologin",
            " /bin/false\r\n",
            "/usr/sbin/NoLogin/",
            "\"/bin/false\"",
            "/dev/null",
            "/usr/local/bin/no-login",
            "/bin/No_Shell",
            "/usr/local/bin/nologin.sh",
        ] {
            assert!(bars_login(shell), "{shell:?}");
        }
        for shell in ["", "bash", "/bin/bash", "/opt/true/zsh", "/usr/bin/rsync"] {
            assert!(!bars_login(shell), "{shell:?}");
        }
    }
}

//! Bearer tokens: one, or two while they are rotated.

use aws_lc_rs::constant_time::verify_slices_are_equal;
use aws_lc_rs::digest::{Digest, SHA256, digest};
use sup_config::{ConfigError, Secret};

/// Nothing slows a guesser down, so a token has to be beyond guessing.
const SHORTEST: usize = 16;

/// As digests, so that a comparison does not even show a token's length.
pub struct Tokens(Vec<Digest>);

impl Tokens {
    pub fn load(secret: &Secret) -> Result<Self, ConfigError> {
        let text = secret.reveal()?;
        let lines = text.expose().lines().map(str::trim);
        let tokens = Vec::from_iter(lines.filter(|line| !line.is_empty()));
        if !(1..=2).contains(&tokens.len()) || tokens.iter().any(|it| it.len() < SHORTEST) {
            return Err(secret.unusable(&format_args!(
                "which must hold one or two tokens, one to a line, of at least {SHORTEST} \
                 characters. Make one with `openssl rand -hex 32`"
            )));
        }
        let digests = tokens.iter().map(|it| digest(&SHA256, it.as_bytes()));
        Ok(Self(digests.collect()))
    }

    /// Takes the value of an `Authorization` header.
    pub fn admit(&self, authorization: &str) -> bool {
        let (scheme, token) = authorization.split_once(' ').unwrap_or_default();
        let offered = digest(&SHA256, token.trim().as_bytes());
        let is_known = self.0.iter().fold(false, |is_known, token| {
            is_known | verify_slices_are_equal(token.as_ref(), offered.as_ref()).is_ok()
        });
        is_known && scheme.eq_ignore_ascii_case("bearer")
    }
}

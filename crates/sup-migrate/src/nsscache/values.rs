//! What nsscache makes of a value's text: `%%`, `%(name)s` and quotes. It also tries each value as
//! a number, which SUP does not, as that alters a password such as `007`.

use sup_config::ConfigError;
use sup_io::text::SETTINGS;
use zeroize::Zeroizing;

use crate::option::{Opt, Options};

const SECRETS: [&str; 2] = ["ldap_bind_password", "scim_auth_token"];

/// Enough for any real value, and an end to references that loop or multiply.
const MOST_REFERENCES: usize = 64;

pub fn resolve_all(section: &Options) -> Result<Options, ConfigError> {
    let mut room = SETTINGS.size.bytes();
    let resolved = section
        .iter()
        .map(|(name, it)| Ok((name.clone(), resolve(it, section, &mut room)?)));
    resolved.collect()
}

fn resolve(option: &Opt, section: &Options, room: &mut usize) -> Result<Opt, ConfigError> {
    let mut expansion = Expansion {
        option,
        section,
        references: 0,
        room,
        text: Zeroizing::new(String::with_capacity(option.value.len())),
    };
    expansion.append(&option.value)?;
    Ok(Opt::new(
        &option.name,
        unquote(&expansion.text),
        &option.place,
    ))
}

struct Expansion<'a> {
    option: &'a Opt,
    section: &'a Options,
    references: usize,
    /// The bytes that references may still bring into this section.
    room: &'a mut usize,
    text: Zeroizing<String>,
}

impl<'a> Expansion<'a> {
    fn append(&mut self, mut rest: &str) -> Result<(), ConfigError> {
        while let Some((plain, after)) = rest.split_once('%') {
            self.text.push_str(plain);
            if let Some((name, after)) = after.strip_prefix('(').and_then(|it| it.split_once(")s"))
            {
                let referred = self.follow(&name.to_lowercase())?;
                self.append(&referred.value)?;
                rest = after;
            } else {
                // A lone `%` stops nsscache, and can only be meant as itself.
                self.text.push('%');
                rest = after.strip_prefix('%').unwrap_or(after);
            }
        }
        self.text.push_str(rest);
        Ok(())
    }

    fn follow(&mut self, name: &str) -> Result<&'a Opt, ConfigError> {
        self.references += 1;
        let leaks = SECRETS.contains(&name) && !SECRETS.contains(&self.option.name.as_str());
        let why = match self.section.get(name) {
            None => "refers with %(…)s to an option that is not set",
            Some(_) if leaks => "takes in a secret with %(…)s, which messages could then show",
            Some(_) if self.references > MOST_REFERENCES => &format!(
                "has %(…)s references that never end, or more than {MOST_REFERENCES}. Write the value out"
            ),
            Some(referred) if referred.value.len() > *self.room => &format!(
                "takes %(…)s references past {} in all. Write the values out",
                SETTINGS.size
            ),
            Some(referred) => {
                *self.room -= referred.value.len();
                return Ok(referred);
            }
        };
        Err(self.option.invalid(why))
    }
}

fn unquote(text: &str) -> &str {
    let inside = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
    inside('"').or_else(|| inside('\'')).unwrap_or(text)
}

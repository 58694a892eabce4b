//! `sudoRole` entries as a sudoers file that decides as sudo's LDAP client does.
//!
//! What cannot be said exactly has two bounds. Grants go by the narrow one, and denials by the wide
//! one. A negation swaps them. A rule that would have overridden a laxer one first denies all that
//! it may cover, and then allows what it surely does.

mod aliases;
mod commands;
mod file;
mod host;
mod options;
mod people;
mod root;
mod scope;
mod terms;
#[cfg(test)]
mod tests;
mod value;

pub use aliases::{NOBODY, TEN_DIGITS, rights};
pub use file::{Applied, Written, write};
pub use host::Host;
pub use people::Local;
pub use root::root_holders;
pub use terms::flaws_anywhere;
pub use value::{Value, is_plain_name};

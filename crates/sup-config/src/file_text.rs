//! A file of settings or a secret file as text, and what reading it as Latin-1 did to it.

use std::io;
use std::ops::Deref;
use std::path::Path;

use sup_io::text;
use zeroize::Zeroizing;

/// Completes the name of a secret.
pub const LATIN1_SECRET: &str = "is not UTF-8, and is read as Latin-1, so the secret that is used \
                                 has other bytes. Save the file as UTF-8";

/// It may hold a secret, so it is zeroed when dropped.
pub struct FileText {
    text: Zeroizing<String>,
    /// With U+FFFD in place of stray bytes, if there are any.
    with_gaps: Option<Zeroizing<String>>,
}

impl FileText {
    pub fn read(path: &Path) -> io::Result<Self> {
        let bytes = text::SETTINGS.read_secret(path)?;
        let decoded = text::decode_file(&bytes)?;
        Ok(Self {
            with_gaps: decoded.with_strays.map(with_gaps),
            text: decoded.text.into_owned().into(),
        })
    }

    /// Whatever differs between this and the text was changed by reading it as Latin-1.
    pub fn with_gaps(&self) -> Option<&str> {
        self.with_gaps.as_deref().map(String::as_str)
    }

    /// Whether this part of the text is not what the file holds.
    pub fn has_changed(&self, part: &str) -> bool {
        self.with_gaps().is_some_and(|it| !it.contains(part))
    }
}

fn with_gaps(bytes: &[u8]) -> Zeroizing<String> {
    const GAP: &str = "\u{fffd}";
    // A string that grew would leave copies behind.
    let mut text = Zeroizing::new(String::with_capacity(bytes.len() * GAP.len()));
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|_| GAP));
    }
    text
}

impl Deref for FileText {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

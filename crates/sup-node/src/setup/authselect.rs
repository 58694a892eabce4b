//! On Red Hat's systems, authselect writes nsswitch.conf and the PAM stacks, and would undo an edit.

use std::fmt;
use std::fs;
use std::path::{Path, PathBuf};

use sup_io::subprocess::{Program, ProgramError, find};
use sup_io::text::{Printable, content_lines, lossy};

pub const FOLDER: &str = "/etc/authselect";
const PROGRAM: &str = "authselect";
/// Where 1.2 keeps a copy of each file, to tell a change by hand.
const STATE_FOLDER: &str = "/var/lib/authselect";

/// Whether this is a link to a file that authselect will write again.
pub fn owns(path: &Path) -> bool {
    let is_linked = (path.canonicalize()).is_ok_and(|real| real.starts_with(FOLDER));
    is_linked && !path.starts_with(FOLDER) && Selection::current().is_some()
}

/// All that selecting a profile may replace.
pub fn generated_files() -> impl Iterator<Item = PathBuf> {
    let entries = [FOLDER, STATE_FOLDER].into_iter().flat_map(fs::read_dir);
    let files = entries.flatten().flatten().map(|entry| entry.path());
    files.filter(|file| file.is_file())
}

pub fn folder_of(profile: &str) -> PathBuf {
    let vendors = Path::new("/usr/share/authselect/vendor").join(profile);
    if profile.starts_with("custom/") {
        Path::new(FOLDER).join(profile)
    } else if vendors.exists() {
        vendors
    } else {
        Path::new("/usr/share/authselect/default").join(profile)
    }
}

#[derive(Clone)]
pub struct Selection {
    pub profile: String,
    features: Vec<String>,
}

/// The command that makes it.
impl fmt::Display for Selection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{PROGRAM} select")?;
        self.words()
            .try_for_each(|word| write!(f, " {}", Printable(word)))
    }
}

impl Selection {
    pub fn current() -> Option<Self> {
        let bytes = fs::read(Path::new(FOLDER).join("authselect.conf")).ok()?;
        let text = lossy(&bytes);
        let mut words = content_lines(&text).map(|(_, line)| line.to_owned());
        find(PROGRAM)?;
        Some(Self {
            profile: words.next()?,
            features: words.collect(),
        })
    }

    /// With the same features.
    pub fn of(&self, profile: &str) -> Self {
        Self {
            profile: profile.into(),
            ..self.clone()
        }
    }

    pub fn select(&self) -> Result<(), ProgramError> {
        self.run("select").map(drop)
    }

    /// What has been changed behind authselect's back. From 1.3 on, `check` looks at no content,
    /// and `select` overwrites it.
    pub fn change_by_hand(&self) -> Option<String> {
        let checked = Program::new(PROGRAM).and_then(|it| it.args(["check"]).output());
        let expected = match checked.and_then(|_| self.run("test")) {
            Ok(printed) => format!("\n{printed}"),
            Err(error) => return Some(error.to_string()),
        };
        let settings = |text: &str| Vec::from_iter(content_lines(text).map(|it| it.1.to_owned()));
        expected.split("\nFile ").find_map(|section| {
            let (heading, text) = section.split_once('\n')?;
            let file = heading.split_once(':')?.0;
            let differs = settings(&lossy(&fs::read(file).ok()?)) != settings(text);
            differs.then(|| format!("{file} is not what the profile {} gives", self.profile))
        })
    }

    fn words(&self) -> impl Iterator<Item = &String> {
        [&self.profile].into_iter().chain(&self.features)
    }

    fn run(&self, verb: &str) -> Result<String, ProgramError> {
        let program = Program::new(PROGRAM)?.args([verb]);
        program.args(self.words()).output()
    }
}

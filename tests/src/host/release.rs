//! The release of Debian whose files a host has.

use std::env;
use std::fs::File;
use std::path::PathBuf;
use std::process::Command;

use crate::{Run, artifacts};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Release {
    OfThisMachine,
    Bullseye,
    Trixie,
    Sid,
}

impl Release {
    /// The one that `SUP_TEST_DEBIAN` names, for every layer that insists on none.
    pub fn chosen() -> Self {
        match env::var("SUP_TEST_DEBIAN").unwrap_or_default().as_str() {
            "" => Self::OfThisMachine,
            "trixie" => Self::Trixie,
            "sid" => Self::Sid,
            other => panic!("SUP_TEST_DEBIAN is trixie or sid, not {other}"),
        }
    }

    pub fn name(self) -> Option<&'static str> {
        match self {
            Self::OfThisMachine => None,
            Self::Bullseye => Some("bullseye"),
            Self::Trixie => Some("trixie"),
            Self::Sid => Some("sid"),
        }
    }

    /// Its root folder, which is installed unless an earlier test has done that.
    pub fn root(self) -> PathBuf {
        let Some(name) = self.name() else {
            return "/".into();
        };
        let layers = artifacts::target_dir("layers");
        let turn = File::create(layers.join(format!("{name}.lock"))).unwrap();
        turn.lock().unwrap();
        let root = layers.join(name);
        let mut install = Command::new(artifacts::checkout().join("scripts/install-debian"));
        install.arg(name).arg(&root).run().succeeds();
        root
    }
}

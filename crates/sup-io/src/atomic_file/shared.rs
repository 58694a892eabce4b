//! Drafts in a folder with several writers. Each draft's name says who wrote it, so that the next
//! writer can tell a killed run's from a live one. Locks cannot tell: NFS and Lustre may have none.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process;
use std::sync::LazyLock;

use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};

/// Whoever has not touched a draft for so many seconds has given it up.
pub const LONGEST_LIFE: i64 = 3600;

/// All processes with the same one see each other's pids.
pub static PID_SPACE: LazyLock<String> = LazyLock::new(|| {
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    match (boot.split_once('-'), fs::metadata("/proc/self/ns/pid")) {
        (Some((boot, _)), Ok(namespace)) => format!("{boot}{:x}", namespace.ino()),
        _ => format!("{:016x}", fastrand::u64(..)),
    }
});

/// `STEM-SPACE-PID-RANDOM`.
pub fn unique_path(stem: &Path) -> PathBuf {
    let (mut path, random) = (stem.as_os_str().to_owned(), fastrand::u32(..));
    path.push(format!("-{}-{}-{random:08x}", *PID_SPACE, process::id()));
    path.into()
}

/// `now` is by the file server's clock, as the drafts' times are.
pub fn remove_abandoned(stem: &Path, now: Option<i64>) {
    let start = stem.file_name().unwrap_or_default().as_bytes();
    let files = fs::read_dir(stem.with_file_name(".")).into_iter().flatten();
    for file in files.map_while(Result::ok) {
        let name = file.file_name();
        let ending = name.as_bytes().strip_prefix(start);
        let Some(writer) = ending.and_then(Writer::of_ending) else {
            continue;
        };
        let is_old = |now| (file.metadata()).is_ok_and(|it| now - it.ctime() > LONGEST_LIFE);
        if writer.has_ended() || now.is_some_and(is_old) {
            let _ = fs::remove_file(file.path());
        }
    }
}

enum Writer {
    Here(Pid),
    /// Another host, container or boot, or release 0.1.0, whose drafts are named as the stem.
    Elsewhere,
}

impl Writer {
    /// `None` for a file that is no draft.
    fn of_ending(ending: &[u8]) -> Option<Self> {
        let is_hex = |text: &str| !text.is_empty() && text.bytes().all(|it| it.is_ascii_hexdigit());
        match Vec::from_iter(str::from_utf8(ending).ok()?.split('-'))[..] {
            [""] => Some(Self::Elsewhere),
            ["", space, pid, random] if is_hex(space) && is_hex(random) && random.len() == 8 => {
                let pid = Pid::from_raw(pid.parse().ok()?)?;
                Some(match space == *PID_SPACE {
                    true => Self::Here(pid),
                    false => Self::Elsewhere,
                })
            }
            _ => None,
        }
    }

    fn has_ended(&self) -> bool {
        matches!(self, Self::Here(pid) if test_kill_process(*pid) == Err(Errno::SRCH))
    }
}

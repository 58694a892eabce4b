//! Tells `sync --watch` when the maps have changed, and their writer seems to have finished.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{self, Component, Path, PathBuf};
use std::time::{Duration, Instant};

use sup_engine::{Shutdown, Signal, Watch};
use sup_io::failure::Failure;
use sup_io::inotify::{Inotify, ReadFlags, WatchFlags};
use sup_io::writers::is_local;

use super::stamps::{self, Stamps};

/// How long maps that look unfinished must stand still, as between `rm group` and `cp new group`.
const PATIENCE: Duration = Duration::from_secs(1);
/// The kernel announces a close just before the file stops counting as open.
const LOOK_AGAIN: Duration = Duration::from_millis(50);
/// As many as the kernel follows.
const MOST_LINKS: usize = 40;

pub struct FilesWatch<'a> {
    paths: &'a [PathBuf],
    poll: Duration,
    polls_anyway: bool,
    ears: Option<Ears>,
    /// As of the last news.
    told: Option<Stamps>,
    /// Since then, a map was closed after writing.
    was_written: bool,
    /// Maps that look unfinished, and when they last moved.
    unfinished: Option<(Stamps, Instant)>,
    look_at: Option<Instant>,
}

impl<'a> FilesWatch<'a> {
    pub fn new(paths: &'a [PathBuf], poll: Duration, polls_anyway: bool) -> Self {
        Self {
            paths,
            poll,
            polls_anyway,
            ears: None,
            told: None,
            was_written: false,
            unfinished: None,
            look_at: Some(Instant::now()),
        }
    }

    fn listen(&mut self, until: Instant, shutdown: &Shutdown) -> io::Result<Signal> {
        let mut ears = self.ears.take().map_or_else(Ears::new, Ok)?;
        let signal = loop {
            let next = self.look_at.map_or(until, |it| it.min(until));
            let (has_heard, was_written) = ears.wait(next, shutdown)?;
            self.was_written |= was_written;
            if has_heard || self.look_at.is_some_and(|it| it <= Instant::now()) {
                let hears_all = ears.aim_at(self.paths)? && !self.polls_anyway;
                self.look_at = (!hears_all).then(|| Instant::now() + self.poll);
                if self.has_news() {
                    break Signal::News;
                }
            }
            if shutdown.is_requested() || Instant::now() >= until {
                break Signal::Nothing;
            }
        };
        self.ears = Some(ears);
        Ok(signal)
    }

    fn has_news(&mut self) -> bool {
        let (stamps, now) = (Stamps::of(self.paths), Instant::now());
        if self.told.as_ref() == Some(&stamps) && !self.was_written {
            self.unfinished = None;
            return false;
        }
        let looks_unfinished = |told| stamps.look_unfinished_after(told, self.was_written);
        if self.unfinished.is_some() || self.told.as_ref().is_some_and(looks_unfinished) {
            let still = self.unfinished.take().filter(|it| it.0 == stamps);
            let since = still.map_or(now, |it| it.1);
            self.unfinished = Some((stamps.clone(), since));
            if now < since + PATIENCE {
                self.look_at = Some(since + PATIENCE);
                return false;
            }
        }
        if stamps::has_writer(self.paths) {
            self.look_at = Some(now + LOOK_AGAIN);
            return false;
        }
        (self.told, self.was_written, self.unfinished) = (Some(stamps), false, None);
        true
    }
}

impl Watch for FilesWatch<'_> {
    fn wait(&mut self, until: Instant, shutdown: &Shutdown) -> Result<Signal, Failure> {
        self.listen(until, shutdown).map_err(|cause| {
            Failure::fatal(format!(
                "inotify failed for the source's files: {cause}. Check the limits in /proc/sys/fs/inotify"
            ))
        })
    }
}

/// Hears of a change to any step on the way to a map, so also of a swapped folder or link.
struct Ears {
    inotify: Inotify,
    /// A folder's watch with the name in it that matters, or a map's own watch.
    steps: HashSet<(i32, Option<OsString>)>,
}

impl Ears {
    fn new() -> io::Result<Self> {
        let (inotify, steps) = (Inotify::new()?, HashSet::new());
        Ok(Self { inotify, steps })
    }

    /// Gives whether anything has happened that matters, and whether a map was written.
    fn wait(&self, until: Instant, shutdown: &Shutdown) -> io::Result<(bool, bool)> {
        let (mut has_heard, mut was_written) = (false, false);
        for event in self.inotify.wait(until, shutdown.token().cancelled())? {
            let is_own = self.steps.contains(&(event.watch, event.name));
            let is_lost = ReadFlags::QUEUE_OVERFLOW | ReadFlags::UNMOUNT;
            has_heard |= is_own || event.kind.intersects(is_lost);
            was_written |= is_own && event.kind.contains(ReadFlags::CLOSE_WRITE);
        }
        Ok((has_heard, was_written))
    }

    /// Gives whether it will hear of every change.
    fn aim_at(&mut self, paths: &[PathBuf]) -> io::Result<bool> {
        let (mut steps, mut hears_all) = (HashSet::new(), true);
        let mut watch = |path: &Path, name: Option<OsString>| {
            let kinds = match name {
                Some(_) => WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE,
                None => WatchFlags::CLOSE_WRITE | WatchFlags::ATTRIB,
            };
            hears_all &= File::open(path).is_ok_and(|it| is_local(&it));
            match self.inotify.add(path, kinds) {
                Ok(watch) => _ = steps.insert((watch, name)),
                Err(cause) if cause.kind() == ErrorKind::StorageFull => return Err(cause),
                Err(_) => hears_all = false,
            }
            Ok(())
        };
        for path in paths {
            walk(&path::absolute(path)?, &mut watch)?;
        }
        for (old, _) in &self.steps {
            if steps.iter().all(|(new, _)| new != old) {
                self.inotify.remove(*old);
            }
        }
        self.steps = steps;
        Ok(hears_all)
    }
}

/// Resolves a full path as the kernel would. It visits each folder before it looks up a name there,
/// and at last the file.
fn walk(
    path: &Path,
    visit: &mut impl FnMut(&Path, Option<OsString>) -> io::Result<()>,
) -> io::Result<()> {
    let (mut here, mut rest, mut links) = (PathBuf::new(), path.to_owned(), 0);
    loop {
        let mut components = rest.components();
        let (step, mut after) = (components.next(), components.as_path().to_owned());
        match step {
            None if here.is_file() => return visit(&here, None),
            Some(Component::RootDir) => here = "/".into(),
            Some(Component::ParentDir) => _ = here.pop(),
            Some(Component::CurDir) => {}
            Some(Component::Normal(name)) if here.is_dir() && links <= MOST_LINKS => {
                visit(&here, Some(name.into()))?;
                match here.join(name).read_link() {
                    Ok(target) => (after, links) = (target.join(after), links + 1),
                    Err(_) => here.push(name),
                }
            }
            _ => return Ok(()),
        }
        rest = after;
    }
}

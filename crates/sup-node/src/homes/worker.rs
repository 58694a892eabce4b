//! The process that touches homes in a sync's place.
//!
//! A process cannot be waited for while one of its threads hangs in the kernel, and on a frozen
//! file system not even KILL ends such a thread. So only a worker ever has one. It holds no lock and
//! none of its parent's streams, and the next worker stays out of the homes in which it still hangs.

use std::collections::{HashMap, HashSet};
use std::ffi::{CStr, CString};
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{fs, thread};

use rustix::process::{Signal, getuid, set_parent_process_death_signal};
use rustix::thread::set_name;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sup_io::mounts::Mounts;

use super::key_lines::Print;
use super::pool::{self, Lane};
use super::visit::{Errand, Visit};

/// The hidden subcommand that leads to [`serve`].
pub const COMMAND: &str = "visit-homes";
const PROCESS_NAME: &CStr = c"sup-homes";
const PATIENCE: Duration = Duration::from_secs(10);
/// Publishing waits for this one.
const PATIENCE_FOR_A_GLANCE: Duration = Duration::from_secs(2);
const PATIENCE_FOR_EXIT: Duration = Duration::from_millis(500);

/// Workers that have answered, but could not end yet.
static LINGERING: Mutex<Vec<Child>> = Mutex::new(Vec::new());

#[derive(Serialize, Deserialize)]
enum Request {
    Exist(Vec<String>),
    Visit(Vec<Errand>),
}

/// `None` for a home that does not answer.
pub(super) fn exist(homes: &[&str]) -> io::Result<Vec<Option<bool>>> {
    let homes = Vec::from_iter(homes.iter().map(|&it| it.into()));
    ask(homes.len(), Request::Exist(homes))
}

/// `None` for a home that does not answer.
pub(super) fn visit(errands: Vec<Errand>) -> io::Result<Vec<Option<Visit>>> {
    ask(errands.len(), Request::Visit(errands))
}

fn ask<A: DeserializeOwned>(count: usize, request: Request) -> io::Result<Vec<Option<A>>> {
    let mut lingering = LINGERING.lock().unwrap_or_else(PoisonError::into_inner);
    lingering.retain_mut(is_running);
    if count == 0 {
        return Ok(Vec::new());
    }
    // This very program, even if an upgrade has replaced its file.
    let mut command = Command::new("/proc/self/exe");
    command.arg0("sup-builder").arg(COMMAND);
    command.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut worker = command.stderr(Stdio::null()).spawn()?;
    let reply = converse(&mut worker, request);
    let _ = worker.kill();
    let asked = Instant::now();
    while is_running(&mut worker) && asked.elapsed() < PATIENCE_FOR_EXIT {
        thread::sleep(Duration::from_millis(1));
    }
    lingering.push(worker);
    let answers: Result<_, String> = serde_json::from_slice(&reply?)
        .map_err(|_| io::Error::other("the process that was to do it has ended early"))?;
    answers.map_err(io::Error::other)
}

fn is_running(worker: &mut Child) -> bool {
    matches!(worker.try_wait(), Ok(None))
}

/// The reply is one line, since a worker that lingers never closes its output.
fn converse(worker: &mut Child, request: Request) -> io::Result<Vec<u8>> {
    let pipes = worker.stdin.take().zip(worker.stdout.take());
    let (mut input, output) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
    input.write_all(&serde_json::to_vec(&request)?)?;
    drop((input, request));
    let mut reply = Vec::new();
    BufReader::new(output).read_until(b'\n', &mut reply)?;
    Ok(reply)
}

/// The worker's side.
pub fn serve() -> io::Result<()> {
    // Once the sync is gone, so is the lock under which it was asked.
    set_parent_process_death_signal(Some(Signal::KILL))?;
    set_name(PROCESS_NAME)?;
    let request = serde_json::from_str(&io::read_to_string(io::stdin())?)?;
    match request {
        Request::Exist(homes) => answer(homes, String::as_str, PATIENCE_FOR_A_GLANCE, |home| {
            Path::new(home).exists()
        }),
        Request::Visit(errands) => answer(errands, |it| &it.home, PATIENCE, Errand::run),
    }
}

fn answer<T: Send + Sync + 'static, A: Serialize + Send + 'static>(
    jobs: Vec<T>,
    home_of: fn(&T) -> &str,
    patience: Duration,
    work: fn(&T) -> A,
) -> io::Result<()> {
    let (mounts, hanging) = (Mounts::read().unwrap_or_default(), hanging_threads());
    let (mut lanes, mut names) = (HashMap::<&str, Lane>::new(), Vec::new());
    for (number, home) in jobs.iter().map(home_of).enumerate() {
        let mount = mounts.holding(Path::new(home)).map_or("", |it| &it.id);
        // With the mount, so that a home is tried again once it is mounted anew.
        let name = format!("home {}", Print::of(&format!("{mount} {home}")));
        let lane = lanes.entry(mount).or_default();
        match hanging.contains(&name) {
            true => lane.busy += 1,
            false => lane.waiting.push_back(number),
        }
        names.push(name);
    }
    // Two people may have the same home.
    let turns = HashMap::<_, _>::from_iter(
        jobs.iter()
            .map(|it| (home_of(it).to_owned(), Mutex::new(()))),
    );
    let lanes = lanes.into_values().collect();
    let answers = pool::run(jobs.len(), lanes, patience, move |number| {
        let _ = CString::new(&*names[number]).map(|name| set_name(&name));
        let _turn = turns.get(home_of(&jobs[number])).map(Mutex::lock);
        work(&jobs[number])
    });
    let mut reply = serde_json::to_vec(&answers.map_err(|cause| cause.to_string()))?;
    reply.push(b'\n');
    io::stdout().write_all(&reply)
}

/// The names of the threads that keep earlier workers from ending.
fn hanging_threads() -> HashSet<String> {
    let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
    let name = |task: &Path| {
        Some(
            fs::read_to_string(task.join("comm"))
                .ok()?
                .trim_end()
                .to_owned(),
        )
    };
    // Anybody can take the name, but not the uid.
    let own_uid = format!("\nUid:\t{}\t", getuid().as_raw());
    let is_lingering = |process: &Path| {
        name(process).is_some_and(|it| it.as_bytes() == PROCESS_NAME.to_bytes())
            && fs::read_to_string(process.join("status"))
                .is_ok_and(|it| it.contains("\nState:\tZ") && it.contains(&own_uid))
    };
    let processes = entries(Path::new("/proc")).map(|it| it.path());
    let threads =
        (processes.filter(|it| is_lingering(it))).flat_map(|it| entries(&it.join("task")));
    threads.filter_map(|it| name(&it.path())).collect()
}

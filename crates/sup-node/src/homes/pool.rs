//! Threads for jobs that may never return. It adds threads only while all of them stand still.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{io, iter, thread};

const FIRST_THREADS: usize = 8;
const MOST_THREADS: usize = 4096;
/// So that one dead file system cannot take them all.
const MOST_IN_A_LANE: usize = 1024;
const STANDSTILL: Duration = Duration::from_millis(50);
const STACK_BYTES: usize = 256 << 10;

/// The jobs on one file system, by their numbers.
#[derive(Default)]
pub struct Lane {
    pub waiting: VecDeque<usize>,
    /// Under way, or left hanging by an earlier run.
    pub busy: usize,
}

impl Lane {
    fn is_open(&self) -> bool {
        !self.waiting.is_empty() && self.busy < MOST_IN_A_LANE
    }
}

/// A job, and its lane.
type Turn = (usize, usize);

struct Queue<R> {
    lanes: Vec<Lane>,
    /// The open lanes, which take turns.
    open: VecDeque<usize>,
    started: BTreeMap<usize, Instant>,
    last_progress: Instant,
    answers: Vec<Option<R>>,
}

impl<R> Queue<R> {
    fn take(&mut self) -> Option<Turn> {
        let place = self.open.pop_front()?;
        let lane = &mut self.lanes[place];
        let job = lane.waiting.pop_front()?;
        lane.busy += 1;
        self.open.extend(lane.is_open().then_some(place));
        self.last_progress = Instant::now();
        self.started.insert(job, self.last_progress);
        Some((job, place))
    }

    /// Without an answer, the job waits again.
    fn hand_in(&mut self, (job, place): Turn, answer: Option<R>) {
        let lane = &mut self.lanes[place];
        let was_open = lane.is_open();
        lane.busy -= 1;
        lane.waiting.extend(answer.is_none().then_some(job));
        self.open
            .extend((lane.is_open() && !was_open).then_some(place));
        self.started.remove(&job);
        self.answers[job] = answer;
    }
}

struct Shared<R, F> {
    queue: Mutex<Queue<R>>,
    is_idle: Condvar,
    work: F,
}

impl<R, F: Fn(usize) -> R> Shared<R, F> {
    fn queue(&self) -> MutexGuard<'_, Queue<R>> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn work_from(&self, first: Turn) {
        let mut next = Some(first);
        while let Some(turn) = next {
            let answer = (self.work)(turn.0);
            let mut queue = self.queue();
            queue.hand_in(turn, Some(answer));
            next = queue.take();
        }
        self.is_idle.notify_one();
    }
}

/// The answers to `count` jobs. One that has not returned within `patience` has none, nor has one
/// that waited behind too many such. Their threads stay, so the process should end soon.
pub fn run<R: Send + 'static>(
    count: usize,
    lanes: Vec<Lane>,
    patience: Duration,
    work: impl Fn(usize) -> R + Send + Sync + 'static,
) -> io::Result<Vec<Option<R>>> {
    let queue = Mutex::new(Queue {
        open: (0..lanes.len()).filter(|&it| lanes[it].is_open()).collect(),
        lanes,
        started: BTreeMap::new(),
        last_progress: Instant::now(),
        answers: iter::repeat_with(|| None).take(count).collect(),
    });
    let is_idle = Condvar::new();
    let shared = Arc::new(Shared {
        queue,
        is_idle,
        work,
    });
    let mut queue = shared.queue();
    loop {
        let threads = queue.started.len();
        if threads == 0 || queue.last_progress.elapsed() > STANDSTILL {
            for _ in threads..(2 * threads).clamp(FIRST_THREADS, MOST_THREADS) {
                let Some(turn) = queue.take() else { break };
                let (own, thread) = (Arc::clone(&shared), thread::Builder::new());
                let thread = thread.stack_size(STACK_BYTES);
                if let Err(cause) = thread.spawn(move || own.work_from(turn)) {
                    queue.hand_in(turn, None);
                    if queue.started.is_empty() {
                        return Err(cause);
                    }
                    break;
                }
            }
        }
        if queue.started.values().all(|it| it.elapsed() > patience) {
            queue.open.clear();
            queue.lanes.iter_mut().for_each(|it| it.waiting.clear());
            return Ok(queue.answers.iter_mut().map(Option::take).collect());
        }
        let woken = shared.is_idle.wait_timeout(queue, STANDSTILL / 2);
        (queue, _) = woken.unwrap_or_else(PoisonError::into_inner);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::RwLock;

    use super::*;

    fn lane(jobs: std::ops::Range<usize>, busy: usize) -> Lane {
        let waiting = jobs.collect();
        Lane { waiting, busy }
    }

    #[test]
    fn jobs_that_hang_hold_up_neither_their_lane_nor_another() {
        static GATE: RwLock<()> = RwLock::new(());
        let _closed = GATE.write().unwrap();
        let lanes = vec![lane(0..300, 0), lane(300..400, 0)];
        let answers = run(400, lanes, Duration::from_secs(2), |job| {
            (job < 200).then(|| GATE.read().is_ok());
            job
        });
        let expected = (0..400).map(|job| (job >= 200).then_some(job));
        assert_eq!(answers.unwrap(), Vec::from_iter(expected));
    }

    #[test]
    fn a_lane_that_earlier_runs_have_filled_gets_no_more_threads() {
        let lanes = vec![lane(0..2, MOST_IN_A_LANE), lane(2..4, MOST_IN_A_LANE - 1)];
        let answers = run(4, lanes, Duration::from_secs(60), |job| job);
        assert_eq!(answers.unwrap(), [None, None, Some(2), Some(3)]);
    }
}

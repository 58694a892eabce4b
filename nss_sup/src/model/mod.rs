//! Loom runs `versions` and `pins` through the interleavings of a few threads, and through the
//! stale values that each load may see.

#![expect(clippy::unwrap_used, reason = "a panic fails the test")]

use std::sync::Arc;
use std::vec::Vec;

use loom::cell::Cell;
use loom::thread;

use crate::versions::{Pinned, Versions};

/// Stands in for a mapping. Loom fails the run if a read of it races with its drop.
struct Value {
    number: u64,
    is_mapped: Cell<bool>,
    _counted: Arc<()>,
}

// SAFETY: loom runs one thread at a time, and itself checks each access to the cell.
unsafe impl Sync for Value {}

impl Drop for Value {
    fn drop(&mut self) {
        assert!(self.is_mapped.replace(false), "unmapped twice");
    }
}

/// With so few slots and pins, they are reused and run out.
struct Process {
    versions: Versions<Value, 2, 2>,
    values: Arc<()>,
}

impl Process {
    fn look_up(&self) {
        if let Some(pinned) = self.versions.pin_current() {
            read(&pinned);
        }
    }

    /// As a lookup does that finds a new file.
    fn replace(&self, number: u64) {
        let value = Value {
            number,
            is_mapped: Cell::new(true),
            _counted: Arc::clone(&self.values),
        };
        let outcome = self.versions.replace(value, number);
        self.versions.release_unused();
        if let Ok(pinned) = outcome {
            assert_eq!(read(&pinned), number);
        }
    }

    fn mapped(&self) -> usize {
        Arc::strong_count(&self.values) - 1
    }
}

fn read(pinned: &Pinned<'_, Value>) -> u64 {
    let (stamp, value) = (pinned.stamp(), pinned.value());
    assert!(value.is_mapped.get(), "unmapped under a pin");
    assert_eq!(stamp, value.number, "the stamp of another version");
    value.number
}

/// Starts the threads with version 1 current. Loom tries every schedule that interrupts them at
/// most `preemptions` times.
fn check(preemptions: usize, threads: &'static [fn(&Process)]) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(preemptions);
    model.check(move || {
        let process = Arc::new(Process {
            versions: Versions::new(),
            values: Arc::new(()),
        });
        process.replace(1);
        let running = Vec::from_iter(threads.iter().map(|run| {
            let process = Arc::clone(&process);
            thread::spawn(move || run(&process))
        }));
        running.into_iter().for_each(|run| run.join().unwrap());

        // No version, slot or pin is lost.
        process.versions.release_unused();
        assert_eq!(process.mapped(), 1);
        process.replace(9);
        assert_eq!(process.mapped(), 1);
        let pins = [(); 2].map(|()| process.versions.pin_current().unwrap());
        assert_eq!(pins.each_ref().map(read), [9, 9]);
    });
}

#[test]
fn a_version_outlives_its_pin_while_its_slot_is_wanted_again() {
    fn replace_twice(process: &Process) {
        process.replace(2);
        process.replace(3);
    }
    check(3, &[Process::look_up, replace_twice]);
}

#[test]
fn of_two_replacements_at_once_one_stays_and_the_rest_is_released() {
    check(
        3,
        &[|process| process.replace(2), |process| process.replace(3)],
    );
}

#[test]
fn a_third_thread_releases_no_version_that_is_pinned() {
    check(
        2,
        &[
            Process::look_up,
            |process| process.replace(2),
            |process| process.versions.release_unused(),
        ],
    );
}

#[test]
fn a_replacement_that_finds_no_pin_gives_its_slot_back() {
    check(
        2,
        &[Process::look_up, Process::look_up, |process| {
            process.replace(2)
        }],
    );
}

//! The input is what Waldur's broker sends, and also what Slurm prints: sacctmgr's users, a form feed
//! and its associations, squeue's jobs, or SUP's note in its database.

#![no_main]

#[allow(dead_code)]
#[path = "../../crates/sup-sources/src/waldur/events/frame.rs"]
mod frame;

use std::collections::BTreeSet;

use frame::Frame;
use libfuzzer_sys::fuzz_target;
use sup_io::text::lossy;
use sup_targets::slurm::fuzzing::{self as slurm, JobId, Receipt};

fuzz_target!(|input: &[u8]| {
    assert_eq!(
        frames(input, input.len() / 3 + 1),
        frames(input, usize::MAX)
    );

    let text = &*lossy(input);
    let (users, associations) = text.split_once('\x0c').unwrap_or(("", text));
    slurm::can_read(users, associations);
    let jobs = BTreeSet::from_iter(text.lines().filter_map(slurm::job));
    assert!(
        jobs.iter()
            .all(|&it| JobId::parse(&it.to_string()) == Some(it))
    );
    assert!(
        slurm::spell(&jobs)
            .iter()
            .all(|it| it.starts_with(|c: char| c.is_ascii_digit()))
    );
    let receipt = Receipt::parse(text);
    assert_eq!(Receipt::parse(&receipt.to_string()), receipt);
});

/// Up to the first flaw, of a stream that comes in pieces of that size.
fn frames(stream: &[u8], size: usize) -> Vec<Frame> {
    let (mut frames, mut received) = (Vec::new(), Vec::new());
    for piece in stream.chunks(size) {
        received.extend(piece);
        frames.extend(std::iter::from_fn(|| Frame::take(&mut received).ok()?));
    }
    frames
}

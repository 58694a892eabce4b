//! Work for a second core. Where no thread can be started, it is done in turn.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, SendError};
use std::{iter, thread};

/// As much as a main thread has.
pub const STACK_BYTES: usize = 8 << 20;

pub fn side_by_side<A, B: Send>(
    first: impl FnOnce() -> A,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    let mut second = Some(second);
    let (first, done) = thread::scope(|scope| {
        let helper = thread::Builder::new().spawn_scoped(scope, || second.take().map(|it| it()));
        let first = first();
        let joined = helper.ok().map(|it| {
            it.join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
        (first, joined.flatten())
    });
    match (done, second) {
        (Some(done), _) => (first, done),
        (None, Some(second)) => (first, second()),
        (None, None) => unreachable!("it was taken only to be called"),
    }
}

/// All at once, for work that mostly waits. The results are in order.
pub fn each<T: Send, R: Send>(mut items: Vec<T>, work: &(impl Fn(T) -> R + Sync)) -> Vec<R> {
    if items.len() <= 1 {
        return items.into_iter().map(work).collect();
    }
    let (others, first) = (items.split_off(1), items);
    let (mut results, later) = side_by_side(|| each(first, work), || each(others, work));
    results.extend(later);
    results
}

/// Nobody waits for it.
pub fn in_background<F: FnOnce() + Send + 'static>(work: F) {
    let (sender, receiver) = mpsc::channel::<F>();
    let thread = thread::Builder::new().stack_size(STACK_BYTES);
    let _ = thread.spawn(move || receiver.recv().map(|work| work()));
    if let Err(SendError(work)) = sender.send(work) {
        work();
    }
}

/// In order. Each thread takes the next batch, since a few items may be most of the work.
pub fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    const BATCH: usize = 256;
    if items.len() <= BATCH {
        return items.iter().map(work).collect();
    }
    let next = AtomicUsize::new(0);
    let share = || {
        let batches = iter::from_fn(|| {
            let place = next.fetch_add(1, Ordering::Relaxed);
            let batch = items.chunks(BATCH).nth(place)?;
            Some((place, Vec::from_iter(batch.iter().map(&work))))
        });
        Vec::from_iter(batches)
    };
    let (mut batches, others) = side_by_side(share, share);
    batches.extend(others);
    batches.sort_unstable_by_key(|(place, _)| *place);
    batches.into_iter().flat_map(|(_, batch)| batch).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn results_come_in_order() {
        for count in [0, 1, 256, 257, 100_000] {
            let numbers = Vec::from_iter(0..count);
            let doubled = Vec::from_iter(numbers.iter().map(|it| it * 2));
            assert_eq!(super::map(&numbers, |it| it * 2), doubled);
        }
    }
}

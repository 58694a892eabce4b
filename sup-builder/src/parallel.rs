//! Work for a second core. Where no thread can be started, it is done in turn.

use std::thread;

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

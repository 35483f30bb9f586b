//! Lets a request run a stretch of its work on a worker thread, so that the serving threads stay free for others.
//!
//! The steps of a request borrow from one another, so no single step can be handed to another thread. The request's
//! whole future can. When a step asks for it, [`movable`] takes the future to a worker thread, polls it there once, and
//! brings it back.

use std::cell::Cell;
use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll};

use super::workers::Turn;

tokio::task_local! {
    /// A step puts its turn here to ask for a move. This is set only while a movable future is being polled.
    static REQUESTED_TURN: Cell<Option<Turn>>;
}

/// The reason why a future must not simply be polled again where it is.
enum Progress<T> {
    Finished(T),
    WantsToMove(Turn),
}

/// Runs `future`, which may move to a worker thread wherever it awaits `Account::move_to_worker`.
pub async fn movable<F>(mut future: F) -> F::Output
where
    F: Future<Output: Send> + Send + Unpin + 'static,
{
    let mut progress = Poll::Pending;
    loop {
        progress = match progress {
            Poll::Pending => Poll::Ready(poll_fn(|context| poll_once(Pin::new(&mut future), context)).await),
            Poll::Ready(Progress::Finished(output)) => return output,
            Poll::Ready(Progress::WantsToMove(turn)) => {
                let (returned, progress_on_worker) = poll_on_worker(future, turn).await;
                future = returned;
                progress_on_worker
            }
        };
    }
}

/// Waits for `turn`, and returns on a worker thread. Where the future cannot move, it returns at once.
pub async fn move_to_worker(turn: impl Future<Output = Turn>) {
    let is_movable = REQUESTED_TURN.try_with(|_| ()).is_ok();
    if !is_movable {
        return;
    }
    let turn = turn.await;
    REQUESTED_TURN.with(|requested| requested.set(Some(turn)));
    tokio::task::yield_now().await;
}

fn poll_once<F: Future>(future: Pin<&mut F>, context: &mut Context<'_>) -> Poll<Progress<F::Output>> {
    REQUESTED_TURN.sync_scope(Cell::new(None), || {
        if let Poll::Ready(output) = future.poll(context) {
            return Poll::Ready(Progress::Finished(output));
        }
        match REQUESTED_TURN.with(Cell::take) {
            Some(turn) => Poll::Ready(Progress::WantsToMove(turn)),
            None => Poll::Pending,
        }
    })
}

/// Polls the future once on a worker thread, and gives it back.
async fn poll_on_worker<F>(mut future: F, turn: Turn) -> (F, Poll<Progress<F::Output>>)
where
    F: Future<Output: Send> + Send + Unpin + 'static,
{
    let waker = poll_fn(|context| Poll::Ready(context.waker().clone())).await;
    let polling = turn.run(move || {
        let progress = poll_once(Pin::new(&mut future), &mut Context::from_waker(&waker));
        (future, progress)
    });
    match polling.await {
        Ok(returned) => returned,
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        // The runtime is shutting down, and is about to drop this future.
        Err(_) => std::future::pending().await,
    }
}

#[cfg(test)]
mod tests {
    use std::thread;
    use std::time::Duration;

    use super::*;
    use crate::budget::workers::Workers;

    /// Returns whether the future is on the thread that it began on: after a move, after a second one, and after a wait.
    async fn stays_on_its_thread() -> [bool; 3] {
        let workers = Workers::default();
        let home = thread::current().id();
        move_to_worker(workers.take_turn(workers.lane_of(1), 1.0)).await;
        let after_move = thread::current().id() == home;
        move_to_worker(workers.take_turn(workers.lane_of(1), 1.0)).await;
        let after_second_move = thread::current().id() == home;
        tokio::time::sleep(Duration::from_millis(50)).await;
        [after_move, after_second_move, thread::current().id() == home]
    }

    #[tokio::test]
    async fn work_runs_elsewhere_from_a_move_to_the_next_wait() {
        assert_eq!(movable(Box::pin(stays_on_its_thread())).await, [false, false, true]);
    }

    #[tokio::test]
    async fn a_future_that_is_not_movable_stays_where_it_is() {
        assert_eq!(stays_on_its_thread().await, [true; 3]);
    }
}

//! Lets a request go on after its client has hung up, where a step has asked for that.
//!
//! hyper drops the future of such a request. The whole future is then handed on, with all that it has been charged, so
//! a request whose client stays pays for no copy and no task.

use std::cell::Cell;
use std::pin::Pin;
use std::task::{Context, Poll};

tokio::task_local! {
    /// This is set only while a [`Finishable`] is being polled.
    static MUST_FINISH: Cell<bool>;
}

/// A future that is given to `take_over` if it is dropped after it called [`finish_if_abandoned`].
pub struct Finishable<F, TakeOver: FnMut(Pin<Box<F>>)> {
    /// This is `None` once the future has ended or panicked.
    future: Option<Pin<Box<F>>>,
    must_finish: bool,
    take_over: TakeOver,
}

/// Asks that the present request runs to its end even if its client hangs up. Outside a [`Finishable`] it does nothing.
pub fn finish_if_abandoned() {
    _ = MUST_FINISH.try_with(|must_finish| must_finish.set(true));
}

impl<F, TakeOver: FnMut(Pin<Box<F>>)> Finishable<F, TakeOver> {
    pub fn new(future: Pin<Box<F>>, take_over: TakeOver) -> Self {
        Self { future: Some(future), must_finish: false, take_over }
    }
}

impl<F: Future, TakeOver: FnMut(Pin<Box<F>>) + Unpin> Future for Finishable<F, TakeOver> {
    type Output = F::Output;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        let mut future = self.future.take().expect("a future is not polled after its end");
        MUST_FINISH.sync_scope(Cell::new(self.must_finish), || {
            let progress = future.as_mut().poll(context);
            if progress.is_pending() {
                self.must_finish = MUST_FINISH.with(Cell::get);
                self.future = Some(future);
            }
            progress
        })
    }
}

impl<F, TakeOver: FnMut(Pin<Box<F>>)> Drop for Finishable<F, TakeOver> {
    fn drop(&mut self) {
        if self.must_finish
            && let Some(future) = self.future.take()
        {
            (self.take_over)(future);
        }
    }
}

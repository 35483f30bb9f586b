//! Runs the background work of one origin's connections, so that a GOAWAY can be believed.
//!
//! hyper hands a request to an HTTP/2 connection and then checks that connection, while another future drives it. If
//! that one runs on another thread, the request can be sent and taken in between. A GOAWAY that follows then fails it
//! just as if it had been turned away, and it would be carried out twice. Within one task, nothing runs in between.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::future::BoxFuture;
use futures_util::{StreamExt, stream};
use hyper::rt::Executor;
use parking_lot::Mutex;
use tokio::sync::mpsc::{self, UnboundedSender};

type Work = BoxFuture<'static, ()>;

/// Gives each future a task of its own until the origin speaks HTTP/2, and from then on runs them all in one.
#[derive(Clone, Default)]
pub struct OriginExecutor(Arc<State>);

#[derive(Default)]
struct State {
    speaks_http2: AtomicBool,
    shared_task: Mutex<Option<UnboundedSender<Work>>>,
}

impl OriginExecutor {
    /// This must be called before the first HTTP/2 connection is handed to hyper.
    pub fn expect_http2(&self) {
        self.0.speaks_http2.store(true, Ordering::Release);
    }
}

impl Executor<Work> for OriginExecutor {
    fn execute(&self, work: Work) {
        if !self.0.speaks_http2.load(Ordering::Acquire) {
            tokio::spawn(work);
            return;
        }
        let mut shared_task = self.0.shared_task.lock();
        shared_task.take_if(|task| task.is_closed());
        // This fails only while the runtime shuts down.
        _ = shared_task.get_or_insert_with(start_shared_task).send(work);
    }
}

/// Starts a task that ends when its work is done and no more can come.
fn start_shared_task() -> UnboundedSender<Work> {
    let (sender, mut receiver) = mpsc::unbounded_channel::<Work>();
    let arriving = stream::poll_fn(move |context| receiver.poll_recv(context));
    tokio::spawn(arriving.for_each_concurrent(None, std::convert::identity));
    sender
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn task_that_runs_work_of(executor: &OriginExecutor) -> tokio::task::Id {
        let (sender, receiver) = tokio::sync::oneshot::channel();
        executor.execute(Box::pin(async move {
            _ = sender.send(tokio::task::id());
            std::future::pending::<()>().await;
        }));
        receiver.await.expect("the work runs")
    }

    #[tokio::test]
    async fn only_the_work_of_http2_shares_a_task() {
        let executor = OriginExecutor::default();
        assert_ne!(task_that_runs_work_of(&executor).await, task_that_runs_work_of(&executor).await);
        executor.expect_http2();
        assert_eq!(task_that_runs_work_of(&executor).await, task_that_runs_work_of(&executor).await);
    }
}

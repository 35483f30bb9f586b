//! Runs all the background work of one HTTP/2 connection in one task, so that a GOAWAY can be believed.
//!
//! hyper hands a request to an HTTP/2 connection and then checks that connection, while another future drives it. If
//! that one runs on another thread, the request can be sent and taken in between. A GOAWAY that follows then fails it
//! just as if it had been turned away, and it would be carried out twice. Within one task, nothing runs in between.

use futures_util::future::BoxFuture;
use futures_util::{StreamExt, stream};
use hyper::rt::Executor;
use tokio::sync::mpsc::{self, UnboundedSender};

#[derive(Clone)]
pub struct SingleTaskExecutor(UnboundedSender<BoxFuture<'static, ()>>);

impl SingleTaskExecutor {
    /// Starts a task that ends when its work is done and no more can come.
    pub fn start() -> Self {
        let (sender, mut receiver) = mpsc::unbounded_channel();
        let arriving = stream::poll_fn(move |context| receiver.poll_recv(context));
        tokio::spawn(arriving.for_each_concurrent(None, std::convert::identity));
        Self(sender)
    }
}

impl<F: Future<Output = ()> + Send + 'static> Executor<F> for SingleTaskExecutor {
    fn execute(&self, work: F) {
        // This fails only while the runtime shuts down.
        _ = self.0.send(Box::pin(work));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn task_that_runs_work_of(executor: &SingleTaskExecutor) -> tokio::task::Id {
        let (sender, receiver) = tokio::sync::oneshot::channel();
        executor.execute(async move {
            _ = sender.send(tokio::task::id());
            std::future::pending::<()>().await;
        });
        receiver.await.expect("the work runs")
    }

    #[tokio::test]
    async fn all_work_shares_a_task() {
        let executor = SingleTaskExecutor::start();
        assert_eq!(task_that_runs_work_of(&executor).await, task_that_runs_work_of(&executor).await);
    }
}

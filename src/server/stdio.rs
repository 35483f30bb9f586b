//! MCP on standard input and output: one message a line, from the local user.
//!
//! Both ends are plain threads. Tokio's own stdin cannot be interrupted, and hops threads for every read.

use std::io::{self, BufRead, Read, Write};
use std::sync::Arc;

use futures_util::FutureExt;
use tokio::sync::{Semaphore, mpsc};

use super::Daemon;
use crate::access::{Caller, EndpointKind};
use crate::mcp::{self, Framing, Response, Verdict, Version};
use crate::text;

/// Past this many requests in flight, no more are read.
const MAX_IN_FLIGHT: usize = 1024;

struct Stream {
    daemon: Arc<Daemon>,
    api: Option<String>,
    caller: Arc<Caller>,
    /// What `initialize` settled.
    version: std::sync::OnceLock<Version>,
    output: mpsc::Sender<Vec<u8>>,
}

pub fn start(daemon: &Arc<Daemon>, api: Option<String>) {
    let (input, lines) = mpsc::channel(16);
    let (output, messages) = mpsc::channel(16);
    let max_bytes = daemon.mcp.catalog_handle.current().gateway.limits.request_bytes;
    std::thread::spawn(move || read_lines(max_bytes, &input));
    let stopping = daemon.stopping.clone();
    daemon.in_flight.spawn_blocking(move || write_lines(messages).inspect_err(|_| stopping.cancel()));
    let stream =
        Stream { daemon: daemon.clone(), api, caller: Caller::local().into(), version: Default::default(), output };
    daemon.in_flight.spawn(dispatch(stream.into(), lines));
}

/// Sends each line, or the reason why it was skipped.
fn read_lines(max_bytes: usize, lines: &mpsc::Sender<Result<Vec<u8>, String>>) -> Option<()> {
    let mut stdin = io::BufReader::with_capacity(64 << 10, io::stdin());
    loop {
        let mut line = Vec::new();
        stdin.by_ref().take(max_bytes as u64 + 1).read_until(b'\n', &mut line).ok().filter(|length| *length > 0)?;
        if line.len() > max_bytes && !line.ends_with(b"\n") {
            lines
                .blocking_send(Err(format!("the message is above the limit of {}", text::byte_size(max_bytes))))
                .ok()?;
            stdin.skip_until(b'\n').ok()?;
        } else if !line.trim_ascii().is_empty() {
            lines.blocking_send(Ok(line)).ok()?;
        }
    }
}

fn write_lines(mut messages: mpsc::Receiver<Vec<u8>>) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    while let Some(mut message) = messages.blocking_recv() {
        message.push(b'\n');
        stdout.write_all(&message)?;
    }
    Ok(())
}

async fn dispatch(stream: Arc<Stream>, mut lines: mpsc::Receiver<Result<Vec<u8>, String>>) {
    let (daemon, room) = (&stream.daemon, Arc::new(Semaphore::new(MAX_IN_FLIGHT)));
    while let Some(Some(line)) = daemon.stopping.run_until_cancelled(lines.recv()).await {
        let Ok(access_rule) = room.clone().acquire_owned().await else { break };
        let mut answer = Box::pin(stream.clone().answer(line).map(|()| drop(access_rule)));
        // Started here, in the order of arrival, so that a cancellation finds the request before it.
        if futures_util::poll!(tokio::task::unconstrained(&mut answer)).is_pending() {
            daemon.in_flight.spawn(answer);
        }
    }
    daemon.stopping.cancel();
}

impl Stream {
    async fn answer(self: Arc<Self>, line: Result<Vec<u8>, String>) {
        let server = &self.daemon.mcp;
        let catalog = server.catalog_handle.current();
        let framing = Framing::Stream(self.version.get().copied());
        let context = mcp::Context {
            catalog: &catalog,
            api: self.api.as_deref(),
            caller: &self.caller,
            endpoint_kind: EndpointKind::Full,
            credential: None,
            trace: None,
            framing,
            session: Some("stdio"),
        };
        let response = match line {
            Ok(line) => server.handle(&context, &line).await,
            Err(why) => mcp::Error::invalid_request(&why).into_response(None),
        };
        let mut listener = match response {
            Response::Nothing => return,
            Response::Stream(listener) => *listener,
            Response::Message(message, verdict) => {
                let has_begun = matches!(verdict, Verdict::Initialized(version) if self.version.set(version).is_ok());
                _ = self.output.send(message).await;
                if !has_begun {
                    return;
                }
                server.listen(&context)
            }
        };
        drop(catalog);
        while let Some(message) = listener.next().await {
            _ = self.output.send(message.into()).await;
        }
    }
}

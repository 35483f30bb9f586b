//! Starts a server as a child process, and connects its stdio to a session.

use std::io;
use std::process::Stdio;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use rustix::process::{Pid, Signal};
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::io::ReaderStream;

use super::context::{Requester, ServerContext, Shared};
use super::error::Error;
use super::lines::Lines;
use super::listen::{dispatch, spawn_in};
use super::message::redact_text;
use super::session::{Link, Session};
use super::supervisor::{Role, own_command};
use crate::config::{ChildCommand, McpEndpoint};
use crate::net::{self, BodyLimit};
use crate::{budget, text};

/// A request waits once this many are queued for a child that does not read.
const MAX_QUEUED_LINES: usize = 16;
/// This is what a pipe holds.
const READ_BYTES: usize = 64 << 10;
/// A longer line of stderr is dropped whole, since to cut it before it is redacted could leave a part of a secret.
const MAX_LOG_LINE_BYTES: usize = 64 << 10;
const MAX_LOGGED_BYTES: usize = 2000;
const MAX_LOG_LINES_PER_SECOND: usize = 100;
/// A child that has closed its stdout is given this long to exit, so that its status and last words can be told.
const TIME_TO_EXIT: Duration = Duration::from_millis(500);

/// One of the places that `limits.children` allows. It is taken until the process has ended.
struct Place(Arc<Shared>);

/// Starts the command, as soon as the children that are ending have made room for it.
pub async fn start(
    server: &Arc<ServerContext>,
    command: &ChildCommand,
    requester: &Requester,
) -> Result<Arc<Session>, Error> {
    let place = Place::take(&server.shared, requester.limits.children).await;
    let mut child = spawn(command).map_err(|error| Error::not_sent(format!("no process could be started: {error}")))?;
    metrics::counter!("toolgate_mcp_child_starts_total", "api" => server.api.clone()).increment(1);
    let (lines, queued) = mpsc::channel(MAX_QUEUED_LINES);
    let session = Session::new(server, Link::Child(lines), requester);
    let stdin = child.stdin.take().expect("it is piped");
    spawn_in(&session, write_lines(stdin, queued));
    server.shared.endings.spawn(budget::movable(Box::pin(attend(child, session.clone(), place))));
    Ok(session)
}

fn spawn(command: &ChildCommand) -> io::Result<Child> {
    Command::from(own_command(Role::Supervisor, command)?)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
}

async fn write_lines(mut stdin: ChildStdin, mut queued: mpsc::Receiver<Bytes>) {
    while let Some(message) = queued.recv().await {
        let mut line = bytes::Buf::chain(message, &b"\n"[..]);
        if stdin.write_all_buf(&mut line).await.is_err() {
            return;
        }
    }
}

/// Reads what the child writes until it or the session ends, and then sees to it that the other ends too.
async fn attend(mut child: Child, session: Arc<Session>, _place: Place) {
    let stdout = child.stdout.take().expect("it is piped");
    let logging = tokio::spawn(log_lines(child.stderr.take().expect("it is piped"), session.clone()));
    if session.closed.run_until_cancelled(read_messages(stdout, &session)).await.is_some() {
        let cause = match timeout(TIME_TO_EXIT, child.wait()).await {
            Ok(Ok(status)) => format!("the server's process ended with {status}"),
            _ => "the server's process closed its output, or sent a line without an end".to_owned(),
        };
        _ = timeout(TIME_TO_EXIT, logging).await;
        tracing::warn!(api = session.server.api, cause, "a child process has ended");
        session.close(Some(cause));
    }
    if let Some(supervisor) = child.id().and_then(|id| Pid::from_raw(id.cast_signed())) {
        _ = rustix::process::kill_process(supervisor, Signal::TERM);
    }
    _ = child.wait().await;
}

async fn read_messages(stdout: ChildStdout, session: &Session) {
    let mut lines = Lines::new(ReaderStream::with_capacity(stdout, READ_BYTES));
    loop {
        let limit = session.body_limit(session.charge(&session.requester()));
        let message = match lines.next(limit).await {
            Ok(Some(line)) => Ok(line),
            Ok(None) | Err(Error::Net(net::Error::Broken(_))) => return,
            Err(too_large) => Err(too_large),
        };
        if dispatch(session, message).await {
            lines.forgive();
        }
    }
}

async fn log_lines(stderr: ChildStderr, session: Arc<Session>) {
    let api = &session.server.api;
    let mut lines = Lines::new(ReaderStream::new(stderr));
    let mut second_began_at = Instant::now();
    let mut lines_in_second = 0;
    loop {
        let line = match lines.next(BodyLimit { max_bytes: MAX_LOG_LINE_BYTES, account: None }).await {
            Ok(Some(line)) if line.trim_ascii().is_empty() => continue,
            Ok(Some(line)) => line,
            Ok(None) | Err(Error::Net(net::Error::Broken(_))) => return,
            Err(_) => Bytes::from_static(b"[a line that is too long for the log]"),
        };
        if second_began_at.elapsed() >= Duration::from_secs(1) {
            second_began_at = Instant::now();
            lines_in_second = 0;
        }
        lines_in_second += 1;
        if lines_in_second == MAX_LOG_LINES_PER_SECOND + 1 {
            tracing::warn!(api, "a child process writes too much to stderr, so some of its lines are dropped");
        }
        if lines_in_second > MAX_LOG_LINES_PER_SECOND {
            continue;
        }
        let requester = session.requester();
        let Some(line) = loggable(line, &session, &requester).await else { continue };
        tracing::info!(api, caller = requester.caller.id, line, "a child process wrote to stderr");
        if requester.is_local() {
            *session.server.last_log_line.lock() = line;
        }
    }
}

async fn loggable(mut line: Bytes, session: &Session, requester: &Requester) -> Option<String> {
    redact_text(&mut line, &requester.present().await.ok()?);
    let mut line = String::from_utf8_lossy(&line).into_owned();
    if let McpEndpoint::Command(command) = &session.server.settings.endpoint {
        for suspect in &command.suspects {
            line = line.replace(suspect, text::MASK);
        }
    }
    Some(text::shorten(&line, MAX_LOGGED_BYTES).into_owned())
}

impl Place {
    async fn take(shared: &Arc<Shared>, max_children: usize) -> Self {
        let mut changes = shared.children.subscribe();
        let take_if_free = |running: &mut usize| {
            let is_free = *running < max_children;
            if is_free {
                *running += 1;
            }
            is_free
        };
        while !shared.children.send_if_modified(take_if_free) {
            _ = changes.changed().await;
        }
        metrics::gauge!("toolgate_mcp_children").increment(1);
        Self(shared.clone())
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.0.children.send_modify(|running| *running -= 1);
        metrics::gauge!("toolgate_mcp_children").decrement(1);
    }
}

//! A running `toolgate`, what it has written so far, and the addresses that it serves.

use std::io::{BufRead, BufReader, Read, Write};
use std::ops::Deref;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;

use rustix::process::{Pid, Resource, Rlimit, kill_process, prlimit};

use super::{Client, MODERN, Response, Signal, Site, Value, wait_for, wait_until};

/// Killed when dropped. If the test is failing, its log is printed.
pub struct Process {
    pub site: Site,
    child: Mutex<Child>,
    stdin: Mutex<Option<ChildStdin>>,
    pub(super) stdout: Lines,
    stderr: Lines,
}

#[derive(Debug)]
pub struct Output {
    /// `None` if a signal ended the process.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    #[track_caller]
    pub fn exited(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

impl Process {
    pub(super) fn spawn(mut command: Command, site: Site) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let stdout = Lines::of(child.stdout.take().unwrap());
        let stderr = Lines::of(child.stderr.take().unwrap());
        Self { site, stdin: child.stdin.take().into(), child: child.into(), stdout, stderr }
    }

    pub fn signal(&self, signal: Signal) {
        let mut child = self.child.lock().unwrap();
        assert_eq!(child.try_wait().unwrap(), None, "the process has ended");
        kill_process(Pid::from_child(&child), signal).unwrap();
    }

    /// Sets how many descriptors the process may have open from now on.
    pub fn limit_descriptors(&self, count: u64) {
        let pid = Pid::from_child(&self.child.lock().unwrap());
        prlimit(Some(pid), Resource::Nofile, Rlimit { current: Some(count), maximum: Some(count) }).unwrap();
    }

    pub fn write_stdin(&self, bytes: &[u8]) {
        // A command may end without reading; its exit code tells the test more than a broken pipe would.
        _ = self.stdin.lock().unwrap().as_mut().unwrap().write_all(bytes);
    }

    pub fn close_stdin(&self) {
        self.stdin.lock().unwrap().take();
    }

    #[track_caller]
    pub fn wait_for_exit(&self) -> Output {
        let status = wait_for("the process to exit", || self.child.lock().unwrap().try_wait().unwrap());
        wait_until("its output to end", || self.stdout.has_ended() && self.stderr.has_ended());
        Output { code: status.code(), stdout: self.stdout.all().concat(), stderr: self.stderr.all().concat() }
    }

    /// Sends SIGTERM, and expects a clean exit.
    #[track_caller]
    pub fn stop(&self) -> Output {
        self.signal(Signal::TERM);
        self.wait_for_exit().exited(0)
    }

    /// The log lines so far that contain every one of `parts`.
    pub fn log(&self, parts: &[&str]) -> Vec<Value> {
        let lines = self.stderr.all().into_iter().filter(|line| parts.iter().all(|part| line.contains(part)));
        lines.map(|line| serde_json::from_str(&line).unwrap_or(Value::String(line))).collect()
    }

    /// The first log line, past or future, that contains every one of `parts`.
    #[track_caller]
    pub fn wait_for_log(&self, parts: &[&str]) -> Value {
        self.nth_log(0, parts)
    }

    /// Makes a change, and waits for a further log line that contains every one of `parts`.
    #[track_caller]
    pub fn logs_after<T>(&self, parts: &[&str], change: impl FnOnce() -> T) -> Value {
        let seen = self.log(parts).len();
        change();
        self.nth_log(seen, parts)
    }

    #[track_caller]
    fn nth_log(&self, n: usize, parts: &[&str]) -> Value {
        let line = wait_for(&format!("a log line with {parts:?}"), || {
            let has_ended = self.stderr.has_ended();
            let line = self.log(parts).into_iter().nth(n);
            if line.is_some() || has_ended { Some(line) } else { None }
        });
        line.unwrap_or_else(|| panic!("the process ended without logging {parts:?}"))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let child = self.child.get_mut().unwrap_or_else(PoisonError::into_inner);
        _ = child.kill().and_then(|()| child.wait());
        let stdout = self.stdout.finish();
        let log = self.stderr.finish();
        if std::thread::panicking() {
            eprintln!("--- toolgate's stderr ---\n{log}");
        } else {
            self.site.assert_no_secret_in(&(stdout + &log));
            assert!(!log.contains("panicked at"), "{log}");
        }
    }
}

/// The lines of a pipe, each with its line break.
pub(super) struct Lines {
    lines: Arc<Mutex<Vec<String>>>,
    reader: Option<JoinHandle<()>>,
}

impl Lines {
    fn of(pipe: impl Read + Send + 'static) -> Self {
        let lines = Arc::new(Mutex::new(Vec::new()));
        let read = lines.clone();
        let reader = std::thread::spawn(move || {
            let mut pipe = BufReader::new(pipe);
            let mut line = Vec::new();
            while pipe.read_until(b'\n', &mut line).unwrap() > 0 {
                read.lock().unwrap().push(String::from_utf8_lossy(&std::mem::take(&mut line)).into());
            }
        });
        Self { lines, reader: Some(reader) }
    }

    pub fn all(&self) -> Vec<String> {
        self.lines.lock().unwrap().clone()
    }

    fn has_ended(&self) -> bool {
        self.reader.as_ref().is_none_or(JoinHandle::is_finished)
    }

    fn finish(&mut self) -> String {
        if let Some(reader) = self.reader.take() {
            _ = reader.join();
        }
        self.all().concat()
    }
}

/// A process that serves HTTP.
pub struct Gateway {
    process: Process,
    /// Such as `http://127.0.0.1:40123`.
    pub address: String,
    pub admin_address: Option<String>,
    /// The start-up log line.
    pub started: Value,
}

impl Gateway {
    #[track_caller]
    pub fn new(process: Process) -> Self {
        let started = process.wait_for_log(&[r#""message":"serving""#]);
        let text = |key| started[key].as_str().map(String::from);
        Self { process, address: text("address").unwrap(), admin_address: text("admin_address"), started }
    }

    /// A client of the latest revision for a path such as `/mcp/notes`.
    pub fn client(&self, path: &str) -> Client {
        Client::new(&self.site, format!("{}{path}", self.address), MODERN)
    }

    /// A client for a path of the admin listener.
    pub fn admin(&self, path: &str) -> Client {
        Client::new(&self.site, format!("{}{path}", self.admin_address.as_ref().unwrap()), MODERN)
    }

    pub fn get(&self, path: &str) -> Response {
        self.client(path).get()
    }

    /// A connection to the MCP listener, for what no HTTP client would send.
    pub fn connect(&self) -> std::io::Result<std::net::TcpStream> {
        let stream = std::net::TcpStream::connect(self.address.split_once("://").unwrap().1)?;
        stream.set_read_timeout(Some(super::PATIENCE))?;
        Ok(stream)
    }
}

impl Deref for Gateway {
    type Target = Process;

    fn deref(&self) -> &Process {
        &self.process
    }
}

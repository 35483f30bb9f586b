//! A temporary config directory, with the environment and the secrets of the processes that use it.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex};

use super::{Gateway, Output, Process, Stdio, Upstream, Value, json};

/// A small API: two reads and a write.
pub const NOTES: &str = r#"openapi: 3.1.0
info: { title: Notes, version: "1" }
paths:
  /notes:
    get:
      operationId: listNotes
      summary: List notes
      parameters:
        - { name: limit, in: query, schema: { type: integer } }
      responses: { "200": { description: The notes } }
    post:
      operationId: createNote
      summary: Create a note
      requestBody:
        required: true
        content:
          application/json:
            schema: { type: object, required: [text], properties: { text: { type: string } } }
      responses: { "201": { description: The note } }
  /notes/{id}:
    get:
      operationId: getNote
      summary: Get a note
      parameters:
        - { name: id, in: path, required: true, schema: { type: string } }
      responses: { "200": { description: The note } }
"#;

pub const NOTES_TOOLS: [&str; 3] = ["create_note", "get_note", "list_notes"];

/// A spec in which each name is a tool that sends `GET /<name>`.
pub fn spec_of(names: &[&str]) -> String {
    let item = |name| json!({"get": {"operationId": name, "responses": {"200": {"description": "Done"}}}});
    let paths: Value = names.iter().map(|name| (format!("/{name}"), item(name))).collect();
    format!("{:#}", json!({"openapi": "3.0.3", "info": {"title": "Test", "version": "1"}, "paths": paths}))
}

/// Clones share the directory, which is removed with the last of them.
#[derive(Clone)]
pub struct Site(Arc<SiteState>);

struct SiteState {
    root: tempfile::TempDir,
    variables: Mutex<BTreeMap<String, String>>,
    secrets: Mutex<Vec<String>>,
}

impl Site {
    pub fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir(root.path().join("config")).unwrap();
        Self(Arc::new(SiteState { root, variables: Mutex::default(), secrets: Mutex::default() }))
    }

    /// The config directory, which is also the working directory of every command.
    pub fn directory(&self) -> PathBuf {
        self.0.root.path().join("config")
    }

    /// `name` is relative to the config directory. The directory above that belongs to the test too.
    pub fn path(&self, name: &str) -> PathBuf {
        self.directory().join(name)
    }

    pub fn state_directory(&self) -> PathBuf {
        self.0.root.path().join("state")
    }

    /// Writes in place.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    /// Writes a hidden file, and renames it over `name`.
    pub fn replace(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        self.write(".next", content).rename(".next", name)
    }

    pub fn rename(&self, from: &str, to: &str) -> &Self {
        fs::rename(self.path(from), self.path(to)).unwrap();
        self
    }

    pub fn remove(&self, name: &str) -> &Self {
        fs::remove_file(self.path(name)).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Writes [`NOTES`] as a pair. See [`Self::pair`].
    pub fn api(&self, name: &str, upstream: &Upstream, settings: &str) -> &Self {
        self.pair(name, NOTES, upstream, settings)
    }

    /// Writes `<name>.yaml` and `<name>.toml`, with reads and writes exposed. `settings` start on line 4.
    pub fn pair(&self, name: &str, spec: &str, upstream: &Upstream, settings: &str) -> &Self {
        let url = upstream.url();
        let config = format!("spec = \"{name}.yaml\"\nbase_url = \"{url}\"\nexpose = \"write\"\n{settings}\n");
        self.replace(&format!("{name}.yaml"), spec).replace(&format!("{name}.toml"), config)
    }

    /// For the processes that start from now on. They inherit no variable.
    pub fn env(&self, name: &str, value: &str) -> &Self {
        self.0.variables.lock().unwrap().insert(name.into(), value.into());
        self
    }

    /// From now on the test fails if `value` shows in a reply, an output or a log.
    pub fn secret(&self, value: &str) -> &Self {
        self.0.secrets.lock().unwrap().push(value.into());
        self
    }

    pub fn secret_env(&self, name: &str, value: &str) -> &Self {
        self.secret(value).env(name, value)
    }

    #[track_caller]
    pub fn assert_no_secret_in(&self, text: &str) {
        let leaked = self.0.secrets.lock().unwrap().iter().find(|secret| text.contains(*secret)).cloned();
        assert_eq!(leaked, None, "a secret shows in:\n{text}");
    }

    /// Serves the directory on a free port.
    #[track_caller]
    pub fn serve(&self) -> Gateway {
        self.serve_with(&["--dir", self.directory().to_str().unwrap()])
    }

    #[track_caller]
    pub fn serve_with(&self, arguments: &[&str]) -> Gateway {
        Gateway::new(self.spawn(&[&["serve", "--port", "0"], arguments].concat()))
    }

    /// Runs `toolgate serve` with these arguments, and talks to it on stdio.
    pub fn stdio(&self, arguments: &[&str], revision: &'static str) -> Stdio {
        Stdio::new(self.spawn(&[&["serve"], arguments].concat()), revision)
    }

    /// Runs a command to its end, with nothing on stdin.
    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> Output {
        self.run_with_input(arguments, "")
    }

    #[track_caller]
    pub fn run_with_input(&self, arguments: &[&str], input: &str) -> Output {
        let process = self.spawn(arguments);
        process.write_stdin(input.as_bytes());
        process.close_stdin();
        process.wait_for_exit()
    }

    pub fn spawn(&self, arguments: &[&str]) -> Process {
        let mut command = Command::new(env!("CARGO_BIN_EXE_toolgate"));
        command.args(arguments).current_dir(self.directory()).env_clear();
        command.env("HOME", self.0.root.path()).env("TOOLGATE_STATE_DIR", self.state_directory());
        command.envs(&*self.0.variables.lock().unwrap());
        Process::spawn(command, self.clone())
    }
}

//! Drafts how a config reaches an MCP server. Whatever may be a secret becomes a reference to a variable.

use std::collections::HashSet;

use percent_encoding::percent_decode_str;
use toml::{Table, Value};
use url::Url;

use super::auth::SpecToken;
use super::toml_text::{KeyValues, VariablePrefix, variable_reference, write_table};
use crate::config::command_literals::{self, flag_of};
use crate::config::secret_literals;

/// A value as a person gave it, on the command line or in a client's config.
#[derive(Clone)]
pub enum GivenValue {
    Text(String),
    /// It is the value of the variable with this name.
    Variable(String),
    /// It is made of text and variables, which a config cannot join.
    Mixed(String),
}

/// A variable that a draft refers to.
pub struct NeededVariable {
    pub name: String,
    /// This says what it must hold, if the draft has made its name up.
    pub meaning: Option<String>,
    /// This is the value that it stands for, if that was given. It is never written or shown.
    pub value: Option<String>,
}

/// The address is no use. The message does not quote it, since it may hold a key.
#[derive(Debug, thiserror::Error)]
#[error("its URL is not a whole http or https URL")]
pub struct NotAUrl;

/// The `mcp`, `auth` and `headers` tables of a draft.
pub struct McpConnection {
    prefix: VariablePrefix,
    /// A variable that is made up gets none of these names.
    taken_names: HashSet<String>,
    mcp: KeyValues,
    env: Table,
    auth: KeyValues,
    headers: Table,
    pub variables: Vec<NeededVariable>,
}

impl McpConnection {
    pub fn new(api: &str, taken_names: HashSet<String>) -> Self {
        Self {
            prefix: VariablePrefix::of_api(api),
            taken_names,
            mcp: KeyValues::new(),
            env: Table::new(),
            auth: KeyValues::new(),
            headers: Table::new(),
            variables: Vec::new(),
        }
    }

    pub fn set_url(&mut self, given: GivenValue) -> Result<(), NotAUrl> {
        let GivenValue::Text(text) = given else {
            let reference = self.refer_to(given, "URL", "the server's whole URL");
            self.mcp.push(("url", reference));
            return Ok(());
        };
        let mut url = Url::parse(text.trim()).map_err(|_| NotAUrl)?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err(NotAUrl);
        }
        self.move_user_to_auth(&mut url);
        url.set_fragment(None);
        let may_be_secret = command_literals::url_may_hold_key(&url);
        let value = self.setting(GivenValue::Text(url.into()), may_be_secret, "URL", "the server's whole URL");
        self.mcp.push(("url", value));
        Ok(())
    }

    fn move_user_to_auth(&mut self, url: &mut Url) {
        if url.username().is_empty() && url.password().is_none() {
            return;
        }
        let decoded = |part| GivenValue::Text(percent_decode_str(part).decode_utf8_lossy().into());
        let username = self.refer_to(decoded(url.username()), "USERNAME", "the user name that was in the URL");
        self.auth = vec![("type", "basic".into()), ("username", username)];
        if let Some(password) = url.password() {
            let password = self.refer_to(decoded(password), "PASSWORD", "the password that was in the URL");
            self.auth.push(("password", password));
        }
        // These fail only for a URL without a host, which has no user either.
        _ = url.set_password(None);
        _ = url.set_username("");
    }

    pub fn set_command(&mut self, words: Vec<GivenValue>) {
        let mut command = Vec::new();
        let mut previous = String::new();
        for (index, word) in words.into_iter().enumerate() {
            let text = match &word {
                GivenValue::Text(text) | GivenValue::Mixed(text) => text.clone(),
                GivenValue::Variable(_) => String::new(),
            };
            let may_be_secret = command_literals::argument_may_hold_secret(&previous, &text);
            let (ending, meaning) = match (flag_of(&text), flag_of(&format!("{previous}="))) {
                (Some(flag), _) => {
                    (format!("{flag}_ARGUMENT"), format!("the whole argument that starts with `{flag}=`"))
                }
                (None, Some(flag)) if !previous.contains('=') => (flag.into(), format!("the argument after `{flag}`")),
                _ if index == 0 => ("PROGRAM".into(), "the command's program".into()),
                _ => (format!("ARGUMENT_{index}"), format!("argument {index} of the command")),
            };
            command.push(self.setting(word, may_be_secret, &ending, &meaning));
            previous = if may_be_secret { String::new() } else { text };
        }
        self.mcp.push(("command", command.into()));
    }

    pub fn set_directory(&mut self, directory: &str) {
        self.mcp.push(("cwd", directory.into()));
    }

    /// Gives the command a variable.
    pub fn set_variable(&mut self, name: &str, given: GivenValue) {
        let may_be_secret = given.text().is_some_and(|text| command_literals::variable_may_hold_secret(name, text));
        let value = self.setting(given, may_be_secret, name, &format!("the value of the command's `{name}`"));
        self.env.insert(name.into(), value);
    }

    pub fn set_header(&mut self, name: &str, given: GivenValue) {
        let may_be_secret = secret_literals::is_authorization_header(name)
            || given.text().is_some_and(|text| command_literals::value_may_hold_secret(name, text));
        let value = self.setting(given, may_be_secret, name, &format!("the whole value of the header `{name}`"));
        self.headers.insert(name.into(), value);
    }

    pub fn set_bearer_token(&mut self, token: GivenValue) {
        let reference = self.refer_to(token, "TOKEN", "the token, without `Bearer`");
        self.auth = vec![("type", "bearer".into()), ("token", reference)];
    }

    pub fn set_token(&mut self, token: &SpecToken) {
        self.need(&token.variable);
        self.auth = token.table().settings;
    }

    /// Returns a literal if the value can be one, and else a reference.
    fn setting(&mut self, given: GivenValue, may_be_secret: bool, ending: &str, meaning: &str) -> Value {
        match given {
            GivenValue::Text(text) if !may_be_secret => text.into(),
            _ => self.refer_to(given, ending, meaning),
        }
    }

    /// Returns a reference to the value's own variable, or else to a new one whose name ends with `ending`.
    fn refer_to(&mut self, given: GivenValue, ending: &str, meaning: &str) -> Value {
        let (value, meaning) = match given {
            GivenValue::Variable(name) => return self.need(&name),
            GivenValue::Text(text) => (Some(text), meaning.to_owned()),
            GivenValue::Mixed(_) => (None, format!("{meaning}, with its variables filled in")),
        };
        let wanted = self.prefix.name_for(ending);
        let mut name = wanted.clone();
        let mut number = 1;
        while !self.taken_names.insert(name.clone()) {
            number += 1;
            name = format!("{wanted}_{number}");
        }
        let reference = variable_reference(&name);
        self.variables.push(NeededVariable { name, meaning: Some(meaning), value });
        reference
    }

    fn need(&mut self, name: &str) -> Value {
        if !self.variables.iter().any(|variable| variable.name == name) {
            self.variables.push(NeededVariable { name: name.into(), meaning: None, value: None });
        }
        variable_reference(name)
    }

    pub(super) fn write(&self, out: &mut String) {
        fn entries(table: &Table) -> Vec<(&str, Value)> {
            table.iter().map(|(name, value)| (name.as_str(), value.clone())).collect()
        }

        write_table(out, "How the server is reached.", "mcp", &self.mcp);
        write_table(out, "The command gets these variables, beside PATH and HOME.", "mcp.env", &entries(&self.env));
        write_table(out, "The gateway's credential for the server.", "auth", &self.auth);
        write_table(out, "These go with every request.", "headers", &entries(&self.headers));
    }
}

impl GivenValue {
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            Self::Variable(_) | Self::Mixed(_) => None,
        }
    }
}

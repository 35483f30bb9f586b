//! Collects the secrets that a command is given, in each form in which it may repeat them.

use url::Url;

use super::named_parts::{NamedPart, named_parts};
use super::setting::Setting;
use super::{command_literals, secret_literals};

/// A line of a longer secret, such as a PEM file, counts as a secret by itself from this length on.
const MIN_SECRET_LINE: usize = 16;
/// A shorter line would damage replies if it were masked there. From this length on, it is kept out of the log.
const MIN_SUSPECT_LINE: usize = 4;
const MIN_SUSPECT_BYTES: usize = 8;

#[derive(Default)]
pub struct ChildSecrets {
    /// These are redacted from replies and from the log.
    pub secrets: Vec<String>,
    /// These are masked in the log alone.
    pub suspects: Vec<String>,
}

impl ChildSecrets {
    /// `previous` is the argument before this one, and `setting` is how the config gives it.
    pub fn add_argument(&mut self, previous: &str, argument: &str, setting: &Setting) {
        self.secrets.extend(secret_literals::secret_in_argument(previous, argument));
        if !setting.is_literal() {
            self.add_secret(argument);
        }
        if command_literals::argument_may_hold_secret(previous, argument) {
            self.add_suspect(argument);
        }
        self.add_parts(argument, setting);
    }

    pub fn add_variable(&mut self, name: &str, value: &str, setting: &Setting) {
        self.secrets.extend(secret_literals::secret_in_argument("", value));
        if !setting.is_literal() || command_literals::is_redacted(name, value) {
            self.add_secret(value);
        }
        if command_literals::variable_may_hold_secret(name, value) {
            self.add_suspect(value);
        }
        self.add_parts(value, setting);
    }

    /// Puts the longest suspects first, since to mask a part of one would leave the rest of it.
    pub fn sorted(mut self) -> Self {
        self.suspects.sort_unstable_by(|a, b| b.len().cmp(&a.len()).then_with(|| a.cmp(b)));
        self.suspects.dedup();
        self.secrets.sort_unstable();
        self.secrets.dedup();
        self
    }

    /// Adds the secrets within JSON or a connection string. Its other parts, such as a host, may be shown.
    fn add_parts(&mut self, text: &str, setting: &Setting) {
        for NamedPart { name, value } in named_parts(text) {
            if !command_literals::value_may_hold_secret(&name, &value) || is_plain_url(&value) {
                continue;
            }
            self.secrets.extend(secret_literals::secret_in_argument("", &value));
            let is_clear_literal = command_literals::is_redacted(&name, &value) && !command_literals::is_path(&value);
            if !setting.is_literal() || is_clear_literal {
                self.add_secret(&value);
            } else {
                self.add_suspect(&value);
            }
        }
    }

    /// Adds a secret, and each of its lines too, because a child's log is redacted line by line.
    fn add_secret(&mut self, secret: &str) {
        self.secrets.push(secret.into());
        for line in separate_lines(secret) {
            if line.len() >= MIN_SECRET_LINE {
                self.secrets.push(line.into());
            } else {
                self.suspects.push(line.into());
            }
        }
    }

    /// Adds the forms in which a child may repeat a value such as `--pat=…` or `x --token …`.
    fn add_suspect(&mut self, value: &str) {
        let parts = value.split(|c: char| c.is_whitespace() || c == '=').filter(|part| !part.starts_with("--"));
        let forms = std::iter::once(value).chain(parts).filter(|text| text.len() >= MIN_SUSPECT_BYTES);
        self.suspects.extend(forms.chain(separate_lines(value)).map(String::from));
    }
}

/// Returns the lines that are worth masking, if the text has several.
fn separate_lines(text: &str) -> Vec<&str> {
    if !text.contains('\n') {
        return Vec::new();
    }
    text.lines().map(str::trim).filter(|line| line.len() >= MIN_SUSPECT_LINE).collect()
}

/// An address without a key is no secret, even under a name such as `token_uri`.
fn is_plain_url(value: &str) -> bool {
    Url::parse(value).is_ok_and(|url| url.has_host() && !command_literals::url_may_hold_key(&url))
}

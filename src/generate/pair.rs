//! The pair inside a package: the same tools under the same rules, from files that stand alone.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::{Value as Json, json};
use toml::{Table, Value};
use url::Url;

use super::Files;
use crate::cli::error::Error;
use crate::cli::variables::each_reference;
use crate::config::secret_literals::{self, Suspicion};
use crate::config::{ApiConfig, Limits};
use crate::diagnostic::{Code, Diagnostic};
use crate::source::Pair;
use crate::spec::bundle::{self, Bundle, Known};
use crate::tool::{Selection, ToolTable};
use crate::upstream::login;
use crate::{review, spec};

/// The folder beside the config for the other files that it names.
pub const ANNEX: &str = "files";

/// The operation that holds the names of bindings which no other has.
const ANCHOR: &str = "toolgate_bound_names";

pub struct Original<'a> {
    pub pair: &'a Pair,
    pub config: &'a ApiConfig,
    pub table: &'a ToolTable,
    /// All that the compile read, the spec first.
    pub files: &'a [spec::File],
    pub limits: Limits,
}

impl Original<'_> {
    /// `settings` is the config as it was written. It is returned as the package has it.
    pub fn pack(&self, mut settings: Table) -> Result<(Table, Files), Error> {
        let Some(root) = self.files.first().filter(|root| root.address.scheme() != "builtin") else {
            return Err(Error::Failed("the management API belongs to a gateway, and cannot be packaged".into()));
        };
        if self.config.tls.key.is_some() {
            return Err(Error::Failed(
                "`tls.key` is a secret file, which a package cannot hold; remove `tls.cert` and `tls.key`".into(),
            ));
        }
        for (name, setting) in &self.config.headers {
            if let Some(value) = setting.as_literal()
                && secret_literals::judge(name, value) == Suspicion::Likely
            {
                return Err(Error::Failed(format!(
                    "`headers.{name}` may be a secret, and would be published; give it as {{ env = \"NAME\" }}"
                )));
            }
        }
        if self.config.auth.as_ref().is_some_and(|auth| auth.exchange().is_some()) {
            eprintln!(
                "warning: an exchange needs callers with tokens, so the package works only over HTTP, with a gateway.toml"
            );
        }
        settings.retain(|key, _| !["package", "overlays"].contains(&key));
        settings.extend(self.pair.base_url.clone().map(|url| ("base_url".into(), url.into())));
        let (name, spec) = self.spec(root, &mut settings)?;
        settings.insert("spec".into(), name.into());
        let mut files = Files::from([(name.to_owned(), spec)]);
        self.carry_files(&mut settings, &mut files)?;
        each_reference(&mut settings, &[], &mut |way, reference| {
            if reference.remove("file").is_some() {
                let variable = login::variable_for(&self.pair.name, way.join(".").trim_start_matches("auth."));
                reference.insert("env".into(), variable.into());
            }
        });
        // Written afresh, because a comment may hold anything.
        files.insert(format!("{}.toml", self.pair.name), settings.to_string().into());
        Ok((settings, files.into_iter().map(|(name, bytes)| (format!("config/{name}"), bytes)).collect()))
    }

    /// The spec's file, with `settings` made to fit it.
    fn spec(&self, root: &spec::File, settings: &mut Table) -> Result<(&'static str, Vec<u8>), Error> {
        let overlays = self.config.overlays.iter().flat_map(|path| self.read_at(path)).map(|(_, file)| file.clone());
        let routes: Vec<_> = self.table.tools.iter().map(|tool| tool.route.to_string()).collect();
        let routes = routes.iter().map(String::as_str).collect();
        let bundle =
            bundle::bundle(root.clone(), overlays.collect(), &mut Known(self.files), &routes, self.limits.spec_bytes);
        let (name, schema) = match bundle? {
            Bundle::Introspection(schema) => ("schema.json", schema),
            Bundle::Sdl(schema) => ("schema.graphql", schema),
            Bundle::OpenApi(mut bundle) => {
                // A fetched spec's server may be relative to where it came from.
                if let Some(url) = self.table.server.as_ref().filter(|_| root.address.scheme() != "file") {
                    bundle["servers"] = json!([{"url": url}]);
                }
                self.fit_rules(settings, &bundle)?;
                self.anchor_bindings(settings, &mut bundle)?;
                self.verify(settings, &bundle)?;
                return Ok(("openapi.json", format!("{bundle:#}\n").into()));
            }
        };
        // An endpoint that was asked for its schema is also where calls go.
        let address = self.pair.spec.clone().map(Value::from).or_else(|| settings.get("spec").cloned());
        if let Some(endpoint) = address.filter(|_| self.table.server.is_some()) {
            settings.entry("base_url").or_insert(endpoint);
        }
        Ok((name, schema.into()))
    }

    /// Rules for what is gone would be errors. And a name that had a suffix because of another
    /// operation loses it with that operation, so a rule gives it back.
    fn fit_rules(&self, settings: &mut Table, spec: &Json) -> Result<(), Error> {
        let (plain, _) = self.compile(spec, &ApiConfig::default(), Selection::All)?;
        let generated: HashMap<_, _> = plain.tools.iter().map(|tool| (&tool.route, &tool.name)).collect();
        let renamed: HashMap<_, _> =
            self.config.tools.iter().filter_map(|(key, rule)| Some((rule.name.as_ref()?, key))).collect();
        let (old_rules, mut rules) = (settings.remove("tools"), Table::new());
        for tool in &self.table.tools {
            let old_key = renamed.get(&tool.name).copied().unwrap_or(&tool.name);
            let mut rule =
                old_rules.as_ref().and_then(|rules| rules.get(old_key)?.as_table()).cloned().unwrap_or_default();
            let key = generated.get(&tool.route).copied().unwrap_or(old_key);
            rule.extend((*key != tool.name).then(|| ("name".into(), tool.name.as_str().into())));
            rules.extend((!rule.is_empty()).then(|| (key.clone(), rule.into())));
        }
        settings.extend((!rules.is_empty()).then(|| ("tools".into(), rules.into())));
        settings.remove("exclude");
        Ok(())
    }

    /// A binding that no enabled operation has still keeps its name out of exploded objects, and it
    /// is an error if it matches nothing. So an operation that is never served takes those names.
    fn anchor_bindings(&self, settings: &mut Table, spec: &mut Json) -> Result<(), Error> {
        let mut parameters = Vec::new();
        for (name, binding) in &self.config.bind {
            let only_this = ApiConfig { bind: [(name.clone(), binding.clone())].into(), ..ApiConfig::default() };
            let (_, findings) = self.compile(spec, &only_this, Selection::All)?;
            let is_unmatched = findings.iter().any(|finding| finding.code == Code::BindUnmatched);
            parameters.extend(is_unmatched.then(|| json!({"name": name, "in": "query"})));
        }
        if !parameters.is_empty() {
            spec["paths"][format!("/{ANCHOR}")] = json!({"get": {
                "operationId": ANCHOR, "summary": "Never served: it holds the names that only `bind` has",
                "parameters": parameters, "responses": {"default": {"description": "None"}},
            }});
            settings.insert("exclude".into(), vec![ANCHOR].into());
        }
        Ok(())
    }

    fn verify(&self, settings: &Table, spec: &Json) -> Result<(), Error> {
        let config =
            settings.clone().try_into().map_err(|error: toml::de::Error| Error::Failed(error.message().into()))?;
        let (packed, _) = self.compile(spec, &config, Selection::Enabled)?;
        let outline = |table: &ToolTable| -> Vec<_> {
            table.tools.iter().map(|tool| (tool.name.clone(), tool.route.to_string(), tool.risk)).collect()
        };
        let is_same = outline(&packed) == outline(self.table);
        is_same
            .then_some(())
            .ok_or_else(|| Error::Failed("the spec cannot be cut down without changing its tools".into()))
    }

    fn compile(
        &self,
        spec: &Json,
        config: &ApiConfig,
        selection: Selection,
    ) -> Result<(ToolTable, Vec<Diagnostic>), Error> {
        review::compile(&self.pair.name, spec, config, selection, self.limits).map_err(Error::from)
    }

    /// Copies guides, named operations and authorities into the package, and points the config at the copies.
    fn carry_files(&self, settings: &mut Table, files: &mut Files) -> Result<(), Error> {
        for (key, value) in settings {
            let paths = match &**key {
                "guides" => value.as_array_mut(),
                "graphql" => value.get_mut("operations").and_then(Value::as_array_mut),
                "tls" => {
                    value.get_mut("ca").into_iter().try_for_each(|path| self.carry_authorities(path, files))?;
                    continue;
                }
                _ => continue,
            };
            for (n, value) in paths.into_iter().flatten().enumerate() {
                let Some(path) = value.as_str().filter(|path| !path.contains("://")).map(Path::new) else { continue };
                let home = Path::new(ANNEX).join(format!("{key}-{n}")).join(path.file_name().unwrap_or_default());
                let mut copies = self.read_at(path).peekable();
                if copies.peek().is_none() {
                    return Err(Error::Failed(format!("`{key}`: {} holds nothing to package", path.display())));
                }
                let whole = |below: PathBuf| home.iter().chain(&below).collect::<PathBuf>().display().to_string();
                files.extend(copies.map(|(below, file)| (whole(below), file.bytes.to_vec())));
                *value = home.display().to_string().into();
            }
        }
        Ok(())
    }

    fn carry_authorities(&self, setting: &mut Value, files: &mut Files) -> Result<(), Error> {
        let path = self.pair.directory().join(setting.as_str().unwrap_or_default());
        let pem =
            std::fs::read(&path).map_err(|error| Error::Failed(format!("cannot read {}: {error}", path.display())))?;
        if String::from_utf8_lossy(&pem).contains("PRIVATE KEY") {
            return Err(Error::Failed(format!("{} holds a private key, which a package must not", path.display())));
        }
        let name = format!("{ANNEX}/ca.pem");
        *setting = name.as_str().into();
        files.insert(name, pem);
        Ok(())
    }

    /// What the compile read at or below a path of the config, each once, with the rest of its path.
    fn read_at(&self, path: &Path) -> impl Iterator<Item = (PathBuf, &spec::File)> + use<'_> {
        let normal = |address: &Url| Url::parse(address.as_str()).ok()?.to_file_path().ok();
        let whole = std::path::absolute(self.pair.directory().join(path)).ok();
        let whole = whole.and_then(|whole| normal(&Url::from_file_path(whole).ok()?));
        let below = |file: &spec::File| Some(normal(&file.address)?.strip_prefix(whole.as_ref()?).ok()?.to_owned());
        let found: std::collections::BTreeMap<_, _> =
            self.files.iter().filter_map(|file| Some((below(file)?, file))).collect();
        found.into_iter()
    }
}

//! Applies an API's config to its description: which operations become tools, and under what names.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, OnceLock};

use super::access_rule::{AccessRule, AccessRules, Identity};
use super::graphql::{self, GraphqlPlan, Pins, View};
use super::plan::Plan;
use super::request::RequestPlan;
use super::result::{PagingParameter, ReplyFormat, ResultRules, normalise};
use super::servers::{Base, Choice, Servers};
use super::signature::{InputBinder, Signature, bindings};
use super::{Destination, Route, Shared, Tool, ToolTable, names, policy};
use crate::config::{ApiConfig, Binding, Confirm, Risk, Setting, Source, ToolRule};
use crate::diagnostic::{Code, Diagnostic};
use crate::spec::schema::Schemas;
use crate::spec::{Description, Location, Operation};
use crate::text;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Selection {
    Enabled,
    /// Every operation, as if enabled.
    All,
}

/// `config` has its references replaced by their values. A table that comes with an error among
/// `findings` can be shown, and must not be served.
pub fn compile(
    api: &str,
    mut description: Description,
    config: &ApiConfig,
    source: &Source,
    selection: Selection,
    findings: &mut Vec<Diagnostic>,
) -> ToolTable {
    let operations = std::mem::take(&mut description.operations);
    let words: Vec<_> = operations.iter().map(names::words).collect();
    let names = names::of_operations(&operations, &words);
    let view = description
        .graph
        .take()
        .map(|graph| Arc::new(View::new(graph, &mut description.schemas, config, source, findings)));
    let no_rule = ToolRule::default();
    let candidate = |((operation, mut words), name): ((Operation, Vec<String>), String)| {
        words.extend(view.iter().zip(&operation.graphql).flat_map(|(view, entry)| view.telling_words(entry)));
        let rule = config.tools.get(&name).unwrap_or(&no_rule);
        let risk = rule.risk.unwrap_or_else(|| policy::risk(&operation, &words));
        Candidate {
            sensitive_word: policy::sensitive_word(&operation, &words),
            operation,
            name,
            rule,
            risk,
            pins: None,
        }
    };
    let mut candidates: Vec<_> = operations.into_iter().zip(words).zip(names).map(candidate).collect();
    let total = candidates.len();
    if let Some(view) = &view {
        pin_input_fields(view, &mut description.schemas, config, &mut candidates);
    }

    let mut compiler = ToolCompiler {
        config,
        source,
        schemas: &description.schemas,
        binder: InputBinder::new(&description, config, view.as_deref()),
        view: view.as_ref(),
        access_rules: AccessRules::new(api, config),
        findings,
    };
    compiler.check_rules(&candidates);
    if selection == Selection::Enabled {
        compiler.keep_enabled(&mut candidates);
    }
    let bases = compiler.bases(&candidates, description.server.as_deref());
    let reply_format = ReplyFormat::new(&config.results, candidates.iter().map(|candidate| &candidate.operation));
    let parts: Vec<_> =
        candidates.into_iter().zip(bases).map(|(candidate, base)| compiler.tool(api, candidate, base)).collect();

    let docs_access_rule =
        AccessRule { is_public: config.docs.public, identity: Identity::Gateway, ..compiler.access_rules.read };

    description.schemas.shrink_to_fit();
    let shared = Arc::new(Shared { schemas: description.schemas, style: config.schemas, reply_format });
    // Collecting would reuse the buffer of `parts`, which is seventy times too large.
    let mut tools = Vec::with_capacity(parts.len());
    tools.extend(parts.into_iter().map(|finish| Arc::new(finish(shared.clone()))));
    tools.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    ToolTable {
        title: description.title,
        server: description.server,
        security: description.security,
        tools,
        operations: total,
        mode: config.mode,
        docs_access_rule,
        takes_feedback: config.docs.feedback,
    }
}

struct Candidate<'a> {
    operation: Operation,
    /// As generated, before any renaming.
    name: String,
    rule: &'a ToolRule,
    risk: Risk,
    sensitive_word: Option<&'static str>,
    /// Set for every GraphQL operation.
    pins: Option<Arc<Pins>>,
}

fn pin_input_fields(view: &View, schemas: &mut Schemas, config: &ApiConfig, candidates: &mut [Candidate<'_>]) {
    let usual = Pins::new(view, schemas, &Vec::from_iter(&config.bind));
    for Candidate { operation, rule, pins, .. } in candidates {
        let own = (!rule.bind.is_empty()).then(|| Pins::new(view, schemas, &bindings(config, rule)));
        pins.insert(own.unwrap_or_else(|| usual.clone())).apply(view, schemas, operation);
    }
}

struct ToolCompiler<'a, 'f> {
    config: &'a ApiConfig,
    source: &'a Source,
    schemas: &'a Schemas,
    binder: InputBinder<'a>,
    view: Option<&'a Arc<View>>,
    access_rules: AccessRules,
    findings: &'f mut Vec<Diagnostic>,
}

impl<'a> ToolCompiler<'a, '_> {
    /// A rule that matches nothing is an error, so that none detaches in silence when a spec changes.
    fn check_rules(&mut self, candidates: &[Candidate<'_>]) {
        let names: HashSet<_> = candidates.iter().map(|candidate| candidate.name.as_str()).collect();
        // A suggestion costs a look at every name, and a spec that shrinks can detach hundreds of rules.
        let mut suggestions = 0..20;
        let mut unmatched = |name: &str| {
            let known = suggestions.next().map(|_| names.iter().copied()).into_iter().flatten();
            Code::RuleUnmatched.says(format!("no operation is named `{name}`")).suggest(name, known)
        };
        for name in self.config.tools.keys().filter(|name| !names.contains(name.as_str())) {
            self.report(unmatched(name), &["tools", name]);
        }
        for (n, pattern) in self.config.exclude.iter().enumerate() {
            let names_fields = self.view.is_some() && graphql::is_coordinate(pattern);
            if !names_fields && !names.iter().any(|name| text::matches_glob(pattern, name)) {
                let finding = unmatched(pattern);
                self.report(
                    if pattern.contains('*') { finding.as_warning() } else { finding },
                    &["exclude", &n.to_string()],
                );
            }
        }
        for name in self.config.bind.keys() {
            self.check_binding(name, candidates, &["bind", name]);
        }
        let mut final_names =
            HashSet::<&str>::from_iter(candidates.iter().filter(|c| c.rule.name.is_none()).map(|c| c.name.as_str()));
        for candidate @ Candidate { name, rule, operation, .. } in candidates {
            for bound in rule.bind.keys() {
                self.check_binding(bound, std::slice::from_ref(candidate), &["tools", name, "bind", bound]);
            }
            let in_path =
                || operation.parameters.iter().filter(|p| p.location == Location::Path).map(|p| p.name.as_str());
            for parameter in rule.allow_slashes.iter().filter(|parameter| in_path().all(|known| known != *parameter)) {
                let finding = Code::BindUnmatched.says(format!("`{name}` has no path parameter `{parameter}`"));
                self.report(finding.suggest(parameter, in_path()), &["tools", name, "allow_slashes"]);
            }
            let finding = match rule.name.as_deref() {
                Some(new) if !names::is_valid(new) => Code::BadValue
                    .says(format!("`{new}` cannot name a tool"))
                    .remedy("use up to 64 letters, digits and `_`, and not the name of a built-in tool"),
                Some(new) if !final_names.insert(new) => Code::NameClash.says(format!("two tools are named `{new}`")),
                _ => continue,
            };
            self.report(finding, &["tools", name, "name"]);
        }
    }

    fn check_binding(&mut self, name: &str, among: &[Candidate<'_>], key: &[&str]) {
        if !among.iter().any(|candidate| self.binder.has_input(&candidate.operation, name)) {
            let known = among
                .iter()
                .flat_map(|candidate| &candidate.operation.parameters)
                .map(|parameter| parameter.name.as_str());
            self.report(
                Code::BindUnmatched.says(format!("no parameter or body field is named `{name}`")).suggest(name, known),
                key,
            );
        }
    }

    fn keep_enabled(&mut self, candidates: &mut Vec<Candidate<'_>>) {
        let mut held_back = BTreeMap::<String, Vec<String>>::new();
        candidates.retain(|candidate| {
            let Candidate { name, rule, risk, .. } = candidate;
            let field = self
                .view
                .zip(candidate.operation.graphql.as_ref())
                .and_then(|(view, entry)| view.excluded_field(entry));
            if field.is_some() || self.config.exclude.iter().any(|pattern| text::matches_glob(pattern, name)) {
                if let Some(field) = field.filter(|_| candidate.operation.returns.is_none()) {
                    let finding =
                        Code::OperationSkipped.says(format!("`{name}` is not served, because it selects `{field}`"));
                    self.report(
                        finding.remedy("take the field out of the operation, or out of `exclude`"),
                        &["exclude"],
                    );
                } else if rule.enabled == Some(true) {
                    let finding =
                        Code::BadValue.says(format!("`{name}` is enabled, but `exclude` matches it and wins"));
                    self.report(finding.as_warning().remedy("remove one of the two"), &["tools", name, "enabled"]);
                }
                return false;
            }
            rule.enabled.unwrap_or_else(|| {
                let is_reached = policy::is_exposed(self.config.expose, *risk);
                let reason = is_reached.then(|| self.reason_to_hold_back(candidate)).flatten();
                is_reached && reason.map(|reason| held_back.entry(reason).or_default().push(name.clone())).is_none()
            })
        });
        for (reason, mut names) in held_back {
            names.sort_unstable();
            let message = format!("{} held back {reason}: {}", text::count(names.len(), "operation"), names.join(", "));
            self.report(Code::HeldBack.says(message), &["expose"]);
        }
        if candidates.is_empty() {
            self.report(Code::NoTools.says("no operation is enabled, so this API has no tools"), &["expose"]);
        }
    }

    fn reason_to_hold_back(&self, candidate: &Candidate<'_>) -> Option<String> {
        let is_unpinned = |(name, binding): &(&String, &Binding)| {
            matches!(binding, Binding::Claim { .. }) && !self.binder.has_input(&candidate.operation, name)
        };
        (candidate.risk == Risk::Destructive)
            .then(|| "as destructive".to_owned())
            .or_else(|| candidate.sensitive_word.map(|word| format!("for the sensitive word `{word}`")))
            .or_else(|| {
                let (name, _) = self.config.bind.iter().find(is_unpinned)?;
                Some(format!("for lacking `{name}`, which is bound to a claim"))
            })
            .or_else(|| {
                self.view?
                    .leads_to_root(candidate.operation.graphql.as_ref()?)
                    .then(|| "for only leading back to the root".into())
            })
    }

    fn bases(&mut self, candidates: &[Candidate<'_>], spec_server: Option<&str>) -> Vec<Arc<Base>> {
        let configured = self.config.base_url.as_ref().map(|url| self.base(url, &["base_url"]));
        let mut is_lacking = configured.is_none() && self.config.sends_secrets();
        if is_lacking {
            let message = "`base_url` is required with a credential, so that the spec cannot choose where it is sent";
            self.report(Code::BaseUrl.says(message), &["auth"]);
        }
        let mut servers = Servers::new(configured, spec_server);
        let mut base_of =
            |Candidate { name, rule, operation, .. }: &'_ Candidate<'_>, choice| match (&rule.base_url, choice) {
                (Some(url), _) => Arc::new(self.base(url, &["tools", name, "base_url"])),
                (None, Choice::Usual(base)) => base,
                (None, Choice::Overruled(base)) => {
                    let own = operation.server.as_deref().unwrap_or_default();
                    self.report(
                        Code::OtherServer
                            .says(format!("the spec sends `{name}` to {own}, and it goes to `base_url` instead")),
                        &["base_url"],
                    );
                    base
                }
                (None, Choice::Unknown) => {
                    if !std::mem::replace(&mut is_lacking, true) {
                        let given = operation
                            .server
                            .as_deref()
                            .or(spec_server)
                            .map(|url| format!(": `{url}` is not a whole URL"));
                        self.report(
                            Code::BaseUrl
                                .says(format!("the spec gives no address to call{}", given.unwrap_or_default())),
                            &["spec"],
                        );
                    }
                    Arc::new(Base::unresolved())
                }
            };
        candidates
            .iter()
            .map(|candidate| base_of(candidate, servers.choose(candidate.operation.server.as_deref())))
            .collect()
    }

    fn base(&mut self, url: &Setting, key: &[&str]) -> Base {
        // A reference that is still one could not be resolved, and has been reported.
        let Setting::Literal(url) = url else { return Base::unresolved() };
        Base::parse(url).unwrap_or_else(|why| {
            self.report(Code::BaseUrl.says(format!("`base_url` {why}")), key);
            Base::unresolved()
        })
    }

    /// The tool, but for what it shares with the others, which is borrowed until all are made.
    fn tool(
        &mut self,
        api: &str,
        candidate: Candidate<'a>,
        base: Arc<Base>,
    ) -> impl FnOnce(Arc<Shared>) -> Tool + use<> {
        let claimed = self.binder.claimed(&candidate.operation, candidate.rule);
        let access_rule = self.access_rule(&candidate, !claimed.is_empty());
        let Candidate { mut operation, name, rule, risk, sensitive_word, pins } = candidate;
        let confirm =
            rule.confirm.unwrap_or(if risk == Risk::Destructive { self.config.confirm } else { Confirm::None });
        let route = Route { verb: operation.verb().into(), path: operation.path.as_str().into() };
        let returns = operation.returns;
        let is_deprecated = operation.deprecated;
        let destination = Some(Arc::new(Destination { origin: base.origin(), base_path: base.path.clone() }));
        let description = prose(&mut operation, rule);
        let shown = shown_description(&description, &route, is_deprecated);
        let summary = text::shorten(shown.lines().next().unwrap_or_default(), 160).into_owned();
        let (mut signature, plan) = self.plan(operation, &name, rule, base, pins);
        signature.add_own(risk, confirm, plan.advice_on_fields());
        let knobs = plan
            .query_arguments()
            .filter(|_| risk == Risk::Read)
            .map(|(parameter, slot)| PagingParameter::new(parameter, &signature.arguments[slot], self.schemas));
        let result_rules = ResultRules::new(self.config, rule, knobs.collect());
        for parameter in
            rule.paging.iter().flat_map(|paging| [&paging.cursor, &paging.page, &paging.offset, &paging.size]).flatten()
        {
            if plan.query_arguments().all(|(known, _)| known != parameter) {
                self.report(
                    Code::BindUnmatched.says(format!("`{name}` has no query parameter `{parameter}`")),
                    &["tools", &name, "paging"],
                );
            }
        }
        let name = rule.name.clone().unwrap_or(name);
        let (prefixed_name, definition) = (names::prefixed(api, &name), OnceLock::new());
        move |shared| Tool {
            name,
            prefixed_name,
            risk,
            sensitive_word,
            access_rule,
            claimed,
            confirm,
            summary,
            description,
            is_deprecated,
            route,
            destination,
            signature,
            plan,
            returns,
            result_rules,
            shared,
            definition,
        }
    }

    fn plan(
        &mut self,
        mut operation: Operation,
        name: &str,
        rule: &'a ToolRule,
        base: Arc<Base>,
        pins: Option<Arc<Pins>>,
    ) -> (Signature, Plan) {
        let Some((entry, shared)) = operation.graphql.take().zip(self.view.cloned().zip(pins)) else {
            let (signature, plan) = RequestPlan::new(operation, base, |operation| self.binder.divide(operation, rule));
            return (signature, Plan::Http(plan));
        };
        let divided = self.binder.divide(operation, rule);
        let paths = rule.fields.iter().flatten().map(|path| normalise(path)).collect();
        let plan = GraphqlPlan::new(entry, base, divided.parameters, paths, shared);
        for fault in plan.faults() {
            let remedy = fault.suggestion.clone().unwrap_or_else(|| format!("give {}", fault.expected));
            self.report(Code::BadValue.says(&fault.problem).remedy(remedy), &["tools", name, "fields"]);
        }
        (divided.signature, Plan::Graphql(plan))
    }

    fn access_rule(&mut self, Candidate { name, rule, risk, .. }: &Candidate<'_>, uses_claims: bool) -> AccessRule {
        let access_rule = self.access_rules.of(*risk, rule);
        let bar = access_rule.bar_to_public(*risk, uses_claims).filter(|_| rule.public);
        if let Some(why) = bar {
            self.report(
                Code::NotPublic.says(format!("`{name}` is not made public, because {why}")),
                &["tools", name, "public"],
            );
        }
        AccessRule { is_public: rule.public && bar.is_none(), ..access_rule }
    }

    fn report(&mut self, finding: Diagnostic, key: &[&str]) {
        self.findings.push(self.source.locate(finding, key));
    }
}

/// One line, and the whole text, which begins with what that line says.
fn prose(operation: &mut Operation, rule: &ToolRule) -> String {
    let (summary, details) = (std::mem::take(&mut operation.summary), std::mem::take(&mut operation.description));
    match rule.description.as_deref().map(str::trim) {
        Some(own) if !own.is_empty() => own.to_owned(),
        _ if details.is_empty() => summary,
        _ if details.starts_with(&summary) => details,
        _ => format!("{summary}\n\n{details}"),
    }
}

pub fn shown_description(description: &str, route: &Route, is_deprecated: bool) -> String {
    let mark = if is_deprecated { "(Deprecated) " } else { "" };
    if description.is_empty() { format!("{mark}{route}") } else { format!("{mark}{description}") }
}

//! Describes OpenAPI's operations as tools, and divides their inputs between the agent, the operator and nobody.

use std::sync::Arc;

use http::{HeaderValue, Method};

use super::body::BodyPlan;
use super::declared_headers;
use super::decode::ReplyFormat;
use super::form::FormEncoding;
use super::path_guard::{PathGuards, route_of};
use super::path_values::PathPiece;
use super::plan::{HttpPlan, ParameterPlan, ParameterSource};
use super::reserved::ReservedNames;
use super::route_rules::RouteRules;
use super::{paging_facts, path_plan};
use crate::backend::addresses::{AddressedPlan, Addresses};
use crate::backend::bound_input::{BoundInput, collections_among};
use crate::backend::guard::{GuardedNames, Place, SpecialFields, reveals_by_default};
use crate::backend::withheld::{METHOD_FIELDS, WithheldInputs};
use crate::config::{ApiConfig, Binding, ToolRule};
use crate::spec::schema::{Rule, Schema, SchemaId, Schemas};
use crate::spec::{Body, BodyFormat, Location, Operation, Parameter, bare_name};
use crate::text;
use crate::tool::names::{self, InputName};
use crate::tool::policy::{Facts, Input, StatedEffect};
use crate::tool::{
    Argument, ArgumentKind, Candidate, Describer, OperationInfo, Reporter, Route, SKIP, Signature, ToolParts,
};

const ROOT_REMARK: &str = "May have slashes, and is empty for the root.";

pub struct HttpDescriber<'a> {
    config: &'a ApiConfig,
    withheld: WithheldInputs,
    /// An API that is called without a network needs no addresses.
    addresses: Option<Addresses<'a>>,
    path_guards: PathGuards,
    special_fields: Arc<SpecialFields>,
    reply_format: Arc<ReplyFormat>,
}

impl Describer for HttpDescriber<'_> {
    type Operation = Operation;
    type Plan = AddressedPlan<HttpPlan>;

    fn take_info(&self, operation: &mut Operation) -> OperationInfo {
        let mut name_words = text::words(operation.id.as_deref().unwrap_or_default());
        if name_words.is_empty() {
            name_words = text::words(&format!("{} {}", operation.method, operation.path));
        }
        OperationInfo {
            route: route_of(operation),
            summary: std::mem::take(&mut operation.summary),
            description: std::mem::take(&mut operation.description),
            is_deprecated: operation.deprecated,
            returns: operation.returns,
            name_words,
        }
    }

    fn facts<'o>(&self, operation: &'o Operation) -> Facts<'o> {
        let effect = match operation.method.as_str() {
            "GET" | "HEAD" | "QUERY" => StatedEffect::Reads,
            "POST" => StatedEffect::MayWrite,
            "DELETE" => StatedEffect::Deletes,
            _ => StatedEffect::Writes,
        };
        let mut inputs = Vec::with_capacity(operation.parameters.len());
        for parameter in &operation.parameters {
            if !self.withheld.contains(parameter.location, &parameter.name) {
                inputs.push(Input { name: &parameter.name, schema: parameter.schema, is_required: parameter.required });
            }
        }
        Facts {
            effect,
            name: operation.id.as_deref().unwrap_or_default().into(),
            path: &operation.path,
            may_be_local: false,
            inputs,
            body: operation.body.as_ref().map(|body| body.schema),
            results: operation.returns.iter().chain(&operation.other_returns).copied().collect(),
            selected_field: None,
        }
    }

    fn has_input(&self, operation: &Operation, name: &str, schemas: &Schemas) -> bool {
        operation.parameters.iter().any(|parameter| is_named(parameter, name))
            || operation.body.as_ref().is_some_and(|body| body_field(body, name, schemas).is_some())
    }

    fn takes_as_credential(&self, name: &str, binding: &Binding) -> bool {
        self.withheld.place_of_bound_key(name, binding).is_some()
    }

    fn parameter_names<'o>(&self, operation: &'o Operation) -> Vec<&'o str> {
        operation.parameters.iter().map(|parameter| parameter.name.as_str()).collect()
    }

    fn path_parameter_names<'o>(&self, operation: &'o Operation) -> Vec<&'o str> {
        let in_path = operation.parameters.iter().filter(|parameter| parameter.location == Location::Path);
        in_path.map(|parameter| parameter.name.as_str()).collect()
    }

    fn before_selection(&mut self, all: &[Candidate<'_, Operation>]) {
        for candidate in all {
            self.path_guards.set_rules(&candidate.info.route, RouteRules::new(candidate, self.config));
        }
    }

    fn bar(&mut self, route: &Route) {
        self.path_guards.bar(route);
    }

    fn plan(
        &mut self,
        mut operation: Operation,
        rule_key: &str,
        rule: &ToolRule,
        schemas: &mut Schemas,
        reporter: &mut Reporter<'_>,
    ) -> (ToolParts, AddressedPlan<HttpPlan>) {
        let address = match &mut self.addresses {
            Some(addresses) => addresses.choose(rule_key, rule, operation.server.as_deref(), reporter),
            None => None,
        };
        if operation.parameters.iter().any(|parameter| parameter.name.eq_ignore_ascii_case("if-match")) {
            self.reply_format.show_etag();
        }
        for (name, binding) in self.config.bindings(rule) {
            if let Some(location) = self.withheld.place_of_bound_key(name, binding)
                && !self.has_input(&operation, name, schemas)
            {
                operation.parameters.push(Parameter::for_key(name, location));
            }
        }
        if self.path_guards.can_be_shortened(&operation) {
            path_plan::allow_leaving_out(&mut operation, rule);
        }
        let bound_names: Vec<_> = self.config.bindings(rule).into_iter().map(|(name, _)| name.as_str()).collect();
        if let Some(body) = &mut operation.body {
            offer_alternative(body, &bound_names, schemas);
        }
        let binder = InputBinder { bound_names, withheld: &self.withheld, schemas };
        let reserved = binder.reserved_names(&operation);
        let guarded_names = GuardedNames::new(self.config, rule, self.special_fields.clone());
        let switches_on_by_default =
            if guarded_names.guards_switches() { binder.switches_on_by_default(&operation) } else { Vec::new() };
        let declared = std::mem::take(&mut operation.parameters);
        let (mut signature, parameters) = binder.bind_parameters(declared, operation.body.is_some());
        let path = path_plan::pieces(&operation, &parameters, rule);
        remark_on_root(&path, &parameters, &mut signature, schemas);
        let body = operation.body.take().map(|body| binder.bind_body(body, &operation.method, &mut signature));

        let mut parts = ToolParts {
            signature,
            renamed_parameters: renamed(&parameters),
            bound_collections: Vec::new(),
            paging: paging_facts::of(&operation, &parameters, self.addresses.is_some()),
            fields_description: None,
            is_idempotent: matches!(operation.method, Method::PUT | Method::DELETE),
            may_overwrite: may_overwrite(&operation),
            destination: address.as_ref().map(|address| address.destination.clone()),
            path_pattern: Some(operation.path_template.pattern().into()),
            document: None,
            own_entry: None,
        };
        let shown_headers = declared_headers::shown(&operation, self.config, rule, &self.withheld);
        let plan = HttpPlan {
            accept: accept_header(&operation.produces),
            path_guard: self.path_guards.of(&operation, &path),
            path,
            guarded_names,
            switches_on_by_default: switches_on_by_default.into(),
            reply_format: self.reply_format.with_declared_headers(shown_headers, paging_facts::headers(&operation)),
            declared_redirects: operation.redirects.into(),
            method: operation.method,
            parameters: parameters.into(),
            body: body.map(Box::new),
            reserved,
        };
        parts.bound_collections = collections_among(plan.bound_inputs());
        (
            parts,
            AddressedPlan { plan, own_bindings: rule.bind.clone(), base_url: address.map(|address| address.base_url) },
        )
    }
}

impl<'a> HttpDescriber<'a> {
    pub(crate) fn new(
        config: &'a ApiConfig,
        withheld: WithheldInputs,
        addresses: Option<Addresses<'a>>,
        path_guards: PathGuards,
        schemas: &Schemas,
    ) -> Self {
        let special_fields = Arc::new(SpecialFields::new(config, schemas));
        Self {
            config,
            withheld,
            addresses,
            path_guards,
            special_fields,
            reply_format: Arc::new(ReplyFormat::new(&config.results)),
        }
    }
}

/// Decides, for one operation, which inputs the agent gives, which the operator binds, and which are left out.
struct InputBinder<'a> {
    bound_names: Vec<&'a str>,
    withheld: &'a WithheldInputs,
    schemas: &'a Schemas,
}

impl InputBinder<'_> {
    fn bind_parameters(&self, declared: Vec<Parameter>, has_body: bool) -> (Signature, Vec<ParameterPlan>) {
        let of_agent = declared.iter().filter(|parameter| self.is_argument(parameter));
        let inputs: Vec<_> = of_agent.map(input_name).collect();
        let mut signature = Signature::with_room_for(inputs.len() + usize::from(has_body));
        let mut argument_names = names::of_arguments(&inputs, &["body", SKIP]).into_iter();

        let mut plans = Vec::with_capacity(declared.len());
        for mut parameter in declared {
            let source = if let Some(bound_name) = self.binding_of(&parameter) {
                // What looks like an escape in a bound value is a part of that value.
                parameter.serialization.allow_reserved = false;
                ParameterSource::Bound(BoundInput::new(bound_name, parameter.schema, self.schemas))
            } else if self.is_argument(&parameter) {
                let name = argument_names.next().expect("each argument was given a name");
                let index = signature.add(Argument {
                    name: name.clone(),
                    description: parameter.description.into(),
                    schema: parameter.schema,
                    required: parameter.required,
                    kind: ArgumentKind::Parameter,
                });
                ParameterSource::Argument { index, name }
            } else {
                continue;
            };
            plans.push(ParameterPlan {
                name: parameter.name,
                location: parameter.location,
                serialization: parameter.serialization,
                fields: FormEncoding::new(parameter.fields),
                source,
            });
        }
        (signature, plans)
    }

    /// Adds the `body` argument to the signature.
    fn bind_body(&self, mut body: Body, method: &Method, signature: &mut Signature) -> BodyPlan {
        let mut bound = Vec::new();
        for name in &self.bound_names {
            if let Some(schema) = body_field(&body, name, self.schemas) {
                bound.push(BoundInput::new(name, schema, self.schemas));
            }
        }
        let is_patch = body.is_partial || body.media_type.contains("merge-patch");
        let is_form = matches!(body.format, BodyFormat::Form | BodyFormat::Multipart);
        let kind = ArgumentKind::Body {
            is_patch,
            takes_null: is_patch || is_form || method == Method::PATCH,
            bound: bound.iter().map(|input| input.name.clone()).collect(),
        };
        let index = signature.add(Argument {
            name: "body".into(),
            description: std::mem::take(&mut body.description).into(),
            schema: body.schema,
            required: body.required,
            kind,
        });
        BodyPlan::new(body, method, index, bound, self.schemas)
    }

    fn reserved_names(&self, operation: &Operation) -> ReservedNames {
        let body = operation.body.as_ref();
        // A field that the spec declares is the API's own, even if a credential elsewhere has its name.
        let is_allowed_in_body = |name: &str| {
            let is_bound = self.bound_names.iter().any(|bound| bound.eq_ignore_ascii_case(name));
            !is_bound && body.is_some_and(|body| body_field(body, name, self.schemas).is_some())
        };
        let names = self.bound_names.iter().copied().chain(self.withheld.names());
        ReservedNames::new(names, is_allowed_in_body, self.declared_methods(operation))
    }

    /// If the body has a field such as `_method`, returns the operation's method and those that the spec gives for it.
    fn declared_methods(&self, operation: &Operation) -> Option<Box<[String]>> {
        let body = operation.body.as_ref()?;
        let (_, field) = self.schemas.properties(body.schema).find(|(name, _)| METHOD_FIELDS.contains(name))?;
        let mut given: Vec<_> = self.schemas.choices(field).collect();
        given.extend(self.schemas.notes(field, "default"));
        given.extend(self.schemas.notes(field, "example"));
        let named = given.into_iter().filter_map(serde_json::Value::as_str);
        // A DELETE is destructive, which this operation's risk need not say.
        let harmless = named.filter(|method| !method.eq_ignore_ascii_case("DELETE"));
        Some(harmless.chain([operation.method.as_str()]).map(str::to_owned).collect())
    }

    fn switches_on_by_default(&self, operation: &Operation) -> Vec<(Option<Location>, Box<str>)> {
        let mut switches = Vec::new();
        for parameter in &operation.parameters {
            if parameter.location != Location::Path
                && reveals_by_default(&parameter.name, parameter.schema, Place::Parameter, self.schemas)
                && self.is_argument(parameter)
            {
                switches.push((Some(parameter.location), parameter.name.as_str().into()));
            }
        }
        let Some(body) = &operation.body else { return switches };
        for (name, schema) in self.schemas.properties(body.schema) {
            if reveals_by_default(name, schema, Place::Body, self.schemas) {
                switches.push((None, name.into()));
            }
        }
        switches
    }

    fn binding_of(&self, parameter: &Parameter) -> Option<&str> {
        self.bound_names.iter().copied().find(|name| is_named(parameter, name))
    }

    fn is_argument(&self, parameter: &Parameter) -> bool {
        self.binding_of(parameter).is_none() && !self.withheld.contains(parameter.location, &parameter.name)
    }
}

/// Returns the API's name and the argument's of each parameter that has two.
fn renamed(parameters: &[ParameterPlan]) -> Vec<(String, String)> {
    let mut pairs = Vec::new();
    for parameter in parameters {
        if let ParameterSource::Argument { name, .. } = &parameter.source
            && *name != parameter.name
        {
            pairs.push((parameter.name.clone(), name.clone()));
        }
    }
    pairs
}

/// A `POST` adds to a collection, but one to a single item's path is how many APIs update that item.
fn may_overwrite(operation: &Operation) -> bool {
    match operation.method {
        Method::PUT | Method::PATCH | Method::DELETE => true,
        Method::POST => operation.template().trim_end_matches('/').trim_end_matches(".json").ends_with('}'),
        _ => false,
    }
}

fn is_named(parameter: &Parameter, name: &str) -> bool {
    match parameter.location {
        Location::Header => parameter.name.eq_ignore_ascii_case(name),
        // Some specs declare a path parameter with the signs of its placeholder, as in `+tenant`.
        Location::Path => parameter.name == name || bare_name(&parameter.name) == name,
        Location::Query | Location::Cookie => parameter.name == name,
    }
}

/// Lets the argument for a JSON object take the body's alternative too, unless it must hold a bound field.
fn offer_alternative(body: &mut Body, bound_names: &[&str], schemas: &mut Schemas) {
    let Some(alternative) = body.alternative.take() else { return };
    if bound_names.iter().any(|name| body_field(body, name, schemas).is_some()) {
        return;
    }
    body.schema = schemas.add(Schema::new([Rule::AnyOf([body.schema, alternative.schema].into())]));
    body.description = format!("{} {}", body.description, alternative.description).trim().to_owned();
    body.alternative = Some(alternative);
}

fn input_name(parameter: &Parameter) -> InputName<'_> {
    InputName { name: &parameter.name, rank: parameter.location as u8, suffix: parameter.location.as_str() }
}

/// Returns the schema of a top-level field of the body.
fn body_field(body: &Body, name: &str, schemas: &Schemas) -> Option<SchemaId> {
    if !matches!(body.format, BodyFormat::Json | BodyFormat::Form | BodyFormat::Multipart) {
        return None;
    }
    let (_, schema) = schemas.properties(body.schema).find(|(field, _)| *field == name)?;
    Some(schema)
}

/// Tells the agent of the argument that may be empty, since no spec can say so.
fn remark_on_root(path: &[PathPiece], parameters: &[ParameterPlan], signature: &mut Signature, schemas: &Schemas) {
    for place in path.iter().filter_map(|piece| piece.place.as_ref()) {
        if place.takes_root
            && let ParameterSource::Argument { index, .. } = parameters[place.parameter].source
        {
            let argument = &mut signature.arguments[index];
            let of_schema = &*schemas[argument.schema].description;
            let own = if argument.description.is_empty() { of_schema } else { &*argument.description };
            argument.description = format!("{ROOT_REMARK} {own}").trim_end().to_owned().into();
        }
    }
}

/// Asks for the plainest JSON that the operation produces, or else prefers its first media type.
fn accept_header(produces: &[String]) -> HeaderValue {
    const USUAL: HeaderValue = HeaderValue::from_static("application/json, */*;q=0.8");
    let json_types = produces.iter().filter(|media_type| media_type.contains("json"));
    if let Some(json) = json_types.min_by_key(|media_type| media_type.len()) {
        if json == "application/json" {
            return HeaderValue::from_static("application/json");
        }
        return json.parse().unwrap_or(USUAL);
    }
    match produces.first() {
        Some(first) if first != "*/*" => format!("{first}, */*;q=0.8").parse().unwrap_or(USUAL),
        _ => USUAL,
    }
}

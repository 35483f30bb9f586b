//! Describes GraphQL's operations as tools, and divides their variables between the agent, the operator and nobody.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::group_rules::{GroupRules, excluded_group};
use super::pins::{self, Pins};
use super::plan::{GraphqlPlan, QueryText, Variable, VariableSource};
use super::root_queries::RootQueries;
use super::view::{View, is_coordinate};
use crate::backend::addresses::{AddressedPlan, Addresses};
use crate::backend::bound_input::{BoundInput, collections_among};
use crate::backend::guard::{GuardedNames, Place, reveals_by_default};
use crate::backend::http::ReplyFormat;
use crate::backend::withheld::WithheldInputs;
use crate::config::{ApiConfig, ToolRule};
use crate::diagnostic::Code;
use crate::field_path;
use crate::spec::Location;
use crate::spec::graphql::{Field, Graph, GraphqlOperation, OperationText, VariableUse};
use crate::spec::schema::Schemas;
use crate::text;
use crate::tool::names::{self, InputName};
use crate::tool::policy::{Facts, Input, StatedEffect};
use crate::tool::{
    AccessRules, Argument, ArgumentKind, Candidate, Describer, ExcludedField, OperationInfo, PagingFacts, Reporter,
    Route, SKIP, Signature, ToolParts,
};

pub struct GraphqlDescriber<'a> {
    config: &'a ApiConfig,
    withheld: WithheldInputs,
    addresses: Addresses<'a>,
    view: Arc<View>,
    /// Every tool that has no `bind` of its own shares these.
    api_pins: Arc<Pins>,
    root_queries: RootQueries,
    group_rules: GroupRules,
    reply_format: Arc<ReplyFormat>,
}

impl Describer for GraphqlDescriber<'_> {
    type Operation = GraphqlOperation;
    type Plan = AddressedPlan<GraphqlPlan>;

    fn take_info(&self, operation: &mut GraphqlOperation) -> OperationInfo {
        let path = operation.path().collect::<Vec<_>>().join(".");
        let name_words = match &operation.document {
            OperationText::OfField { .. } => text::words(&format!("{} {path}", operation.keyword())),
            OperationText::Written { name, .. } => text::words(name),
        };
        OperationInfo {
            name_words: if name_words.is_empty() { vec![operation.keyword().into()] } else { name_words },
            route: Route { verb: operation.keyword().into(), path: path.into() },
            summary: String::new(),
            description: std::mem::take(&mut operation.description),
            is_deprecated: operation.is_deprecated,
            returns: operation.returns,
        }
    }

    fn facts<'o>(&self, operation: &'o GraphqlOperation) -> Facts<'o> {
        // A written operation does what its root fields do, whatever it is called.
        let mut names = self.view.selected_root_fields(operation);
        names.push(operation.name());
        let mut inputs = Vec::with_capacity(operation.variables.len());
        for variable in &operation.variables {
            let schema = self.view.graph[variable.type_id].schema;
            inputs.push(Input { name: &variable.name, schema, is_required: variable.is_required() });
        }
        Facts {
            effect: if operation.is_mutation { StatedEffect::Writes } else { StatedEffect::Reads },
            name: names.join(" ").into(),
            path: &operation.segments,
            may_be_local: false,
            inputs,
            body: None,
            // The view has taken the secrets out of every result.
            results: Vec::new(),
            selected_field: self.view.selected_sensitive_field(operation),
        }
    }

    fn has_input(&self, operation: &GraphqlOperation, name: &str, _: &Schemas) -> bool {
        operation.variables.iter().any(|variable| *variable.name == *name)
            || pins::can_pin(&self.view.graph, operation, name)
    }

    fn parameter_names<'o>(&self, operation: &'o GraphqlOperation) -> Vec<&'o str> {
        operation.variables.iter().map(|variable| &*variable.name).collect()
    }

    fn plan(
        &mut self,
        operation: GraphqlOperation,
        rule_key: &str,
        rule: &ToolRule,
        schemas: &mut Schemas,
        reporter: &mut Reporter<'_>,
    ) -> (ToolParts, AddressedPlan<GraphqlPlan>) {
        let address = self.addresses.choose(rule_key, rule, None, reporter);
        let bound_names: Vec<_> = self.config.bindings(rule).into_iter().map(|(name, _)| name.as_str()).collect();
        let pins = if rule.bind.is_empty() {
            self.api_pins.clone()
        } else {
            Pins::new(&self.view.graph, schemas, &bound_names)
        };
        check_bound_uses(&operation, &bound_names, reporter);
        let keyword = operation.keyword();
        let document = match &operation.document {
            OperationText::Written { text, .. } => Some(text.as_str().into()),
            OperationText::OfField { .. } => None,
        };
        let (signature, variables) = self.bind_variables(&operation, &bound_names, &pins, schemas);
        let default_paths =
            rule.fields.as_deref().unwrap_or_default().iter().map(|path| field_path::to_dotted(path)).collect();
        let barriers_of = |returns| self.root_queries.barriers(rule_key, returns, operation.is_mutation);
        let guarded_names = GuardedNames::new(self.config, rule, Arc::default());
        let switches_on_by_default = if guarded_names.guards_switches() {
            switches_on_by_default(&variables, &signature, schemas)
        } else {
            Vec::new()
        };
        let plan = GraphqlPlan {
            variables,
            guarded_names,
            switches_on_by_default: switches_on_by_default.into(),
            query: QueryText::new(operation.document, keyword, default_paths, barriers_of),
            is_mutation: operation.is_mutation,
            view: self.view.clone(),
            pins,
            reply_format: self.reply_format.clone(),
        };
        for issue in plan.default_selection_issues() {
            let remedy = issue.suggestion.clone().unwrap_or_else(|| format!("give {}", issue.expected));
            reporter.report(Code::BadValue.says(&issue.problem).remedy(remedy), &["tools", rule_key, "fields"]);
        }
        let parts = ToolParts {
            signature,
            renamed_parameters: Vec::new(),
            bound_collections: collections_among(plan.bound_inputs()),
            paging: PagingFacts { candidates: given_variables(&plan.variables), ..PagingFacts::default() },
            fields_description: fields_description(&plan),
            is_idempotent: false,
            may_overwrite: false,
            destination: address.as_ref().map(|address| address.destination.clone()),
            path_pattern: None,
            document,
            own_entry: None,
        };
        (
            parts,
            AddressedPlan { plan, own_bindings: rule.bind.clone(), base_url: address.map(|address| address.base_url) },
        )
    }

    fn is_field_pattern(&self, pattern: &str) -> bool {
        is_coordinate(pattern) || self.group_rules.matches(pattern)
    }

    fn excluded_field(&self, operation: &GraphqlOperation) -> Option<ExcludedField> {
        let name = self.view.excluded_field(operation).or_else(|| excluded_group(operation, self.config))?;
        Some(ExcludedField {
            name,
            is_in_written_operation: matches!(operation.document, OperationText::Written { .. }),
        })
    }

    fn reason_to_hold_back(&self, operation: &GraphqlOperation) -> Option<&'static str> {
        if self.view.leads_to_root(operation) {
            return Some("for only leading back to the root");
        }
        self.group_rules.reason_to_hold_back(operation)
    }

    fn is_selective(&self) -> bool {
        true
    }

    fn before_selection(&mut self, all: &[Candidate<'_, GraphqlOperation>]) {
        self.group_rules.add_restrictions(all);
        self.root_queries.add_all(all, &self.view, self.config);
    }

    fn after_selection(
        &mut self,
        served: &[Candidate<'_, GraphqlOperation>],
        access_rules: &AccessRules,
        schemas: &mut Schemas,
        reporter: &mut Reporter<'_>,
    ) {
        self.root_queries.mark_served(served, access_rules, &self.view, self.config);
        if !served.is_empty() {
            self.view.note_barred_types(&self.root_queries.by_type, schemas, reporter);
        }
    }

    fn hidden_fields(&self) -> BTreeSet<String> {
        self.view.hidden_fields()
    }
}

impl<'a> GraphqlDescriber<'a> {
    pub(crate) fn new(
        graph: Graph,
        operations: &[GraphqlOperation],
        config: &'a ApiConfig,
        withheld: WithheldInputs,
        addresses: Addresses<'a>,
        schemas: &mut Schemas,
        reporter: &mut Reporter<'_>,
    ) -> Self {
        let view = Arc::new(View::new(graph, operations, schemas, config, reporter));
        let bound_names: Vec<_> = config.bind.keys().map(String::as_str).collect();
        let api_pins = Pins::new(&view.graph, schemas, &bound_names);
        Self {
            config,
            withheld,
            addresses,
            view,
            api_pins,
            root_queries: RootQueries::default(),
            group_rules: GroupRules::new(operations, config),
            reply_format: Arc::new(ReplyFormat::new(&config.results)),
        }
    }

    /// Decides which variables the agent gives, which the operator binds, and which are left out.
    fn bind_variables(
        &self,
        operation: &GraphqlOperation,
        bound_names: &[&str],
        pins: &Pins,
        schemas: &mut Schemas,
    ) -> (Signature, Vec<Variable>) {
        let graph = &self.view.graph;
        let is_bound = |field: &Field| bound_names.contains(&&*field.name);
        let is_argument = |field: &Field| {
            // A name that would carry a credential or an impersonation in a URL's query is no safer as a variable.
            let is_withheld = self.withheld.contains(Location::Query, &field.name);
            // An argument that carries a bound field must be sent, whatever it is called.
            let is_hidden = self.view.is_hidden_filter(operation, field) && !pins.is_always_sent(graph, field);
            !is_bound(field) && !is_withheld && !is_hidden
        };
        let declared = operation.variables.to_vec();
        let of_agent = declared.iter().filter(|field| is_argument(field));
        let inputs: Vec<_> = of_agent.map(|field| InputName { name: &field.name, rank: 0, suffix: "query" }).collect();
        let mut signature = Signature::with_room_for(inputs.len());
        let mut argument_names = names::of_arguments(&inputs, &[SKIP]).into_iter();

        let mut variables = Vec::with_capacity(declared.len());
        for mut field in declared {
            let schema = pins.variable_schema(graph, &field, schemas);
            let description = std::mem::take(&mut field.description);
            let source = if is_bound(&field) {
                VariableSource::Bound(BoundInput::new(&field.name, schema, schemas))
            } else if is_argument(&field) {
                let index = signature.add(Argument {
                    name: argument_names.next().expect("each argument was given a name"),
                    description: description.into_string().into(),
                    schema,
                    required: pins.is_required(graph, &field),
                    kind: ArgumentKind::Parameter,
                });
                VariableSource::Argument { index, is_always_sent: pins.is_always_sent(graph, &field) }
            } else {
                continue;
            };
            variables.push(Variable { field, source });
        }
        (signature, variables)
    }
}

/// A variable is bound by its own name, so one with another name would let the agent set a bound input.
fn check_bound_uses(operation: &GraphqlOperation, bound_names: &[&str], reporter: &mut Reporter<'_>) {
    let OperationText::Written { name, variable_uses, .. } = &operation.document else { return };
    for VariableUse { variable, input } in variable_uses {
        if bound_names.contains(&input.as_str()) && !bound_names.contains(&variable.as_str()) {
            let message = format!("`{name}` gives the agent's `${variable}` to `{input}`, which is bound");
            let finding = Code::BadValue.says(message).remedy(format!("call that variable `${input}`"));
            reporter.report(finding, &["graphql", "operations"]);
        }
    }
}

fn switches_on_by_default(variables: &[Variable], signature: &Signature, schemas: &Schemas) -> Vec<Box<str>> {
    let mut switches = Vec::new();
    for (name, index) in given_variables(variables) {
        if reveals_by_default(&name, signature.arguments[index].schema, Place::Body, schemas) {
            switches.push(name.into());
        }
    }
    switches
}

/// Returns each variable that the agent gives, with the index of its argument.
fn given_variables(variables: &[Variable]) -> Vec<(String, usize)> {
    let mut given = Vec::new();
    for variable in variables {
        if let VariableSource::Argument { index, .. } = variable.source {
            given.push((variable.field.name.to_string(), index));
        }
    }
    given
}

fn fields_description(plan: &GraphqlPlan) -> Option<&'static str> {
    if plan.view.graph.is_connection(plan.root_field()?.returns) {
        Some("Dotted paths to select in place of the default, such as `nodes.id`.")
    } else if plan.is_selective() {
        Some("Dotted paths to select in place of the default. They can reach related objects.")
    } else {
        None
    }
}

//! An operation's inputs, divided between the agent, the operator and nobody.

use std::borrow::Cow;

use http::Method;

use super::graphql::View;
use super::request::{BodyPlan, Bound, Claimed, Input, ParameterPlan, Reserved};
use super::{names, policy};
use crate::config::{ApiConfig, Auth, Binding, Confirm, KeyLocation, Risk, ToolRule};
use crate::spec::schema::{SchemaId, Schemas};
use crate::spec::{Body, BodyFormat, Description, Location, Operation, Parameter};

/// The arguments that an agent may give.
#[derive(Debug)]
pub struct Signature {
    pub arguments: Vec<Argument>,
}

#[derive(Debug)]
pub struct Argument {
    pub name: String,
    pub description: Cow<'static, str>,
    pub schema: SchemaId,
    pub required: bool,
    pub role: Role,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Role {
    Parameter,
    Body {
        /// In a merge patch, null removes a field and no field is required.
        is_patch: bool,
        /// Any patch takes null to clear a field, though specs seldom say so. In a form it means absent.
        takes_null: bool,
        /// Fields that the operator sets.
        bound: Vec<String>,
    },
    Fields,
    Confirm,
    /// Not listed: a result that was cut gives it among the arguments of the next call.
    Skip,
}

pub const SKIP: &str = "_skip";

impl Signature {
    pub fn name_of(&self, role: &Role) -> Option<&str> {
        self.arguments.iter().find(|argument| argument.role == *role).map(|argument| &*argument.name)
    }

    /// Adds the gateway's own arguments, which make way for the API's parameters of the same names.
    pub fn add_own(&mut self, risk: Risk, confirm: Confirm, of_fields: &'static str) {
        let mut add = |name: &str, role, schema, description: &'static str| {
            let mut name = name.to_owned();
            while self.arguments.iter().any(|argument| argument.name == name) {
                name.insert(0, '_');
            }
            self.arguments.push(Argument { name, description: description.into(), schema, required: false, role });
        };
        add("fields", Role::Fields, SchemaId::STRINGS, of_fields);
        match confirm {
            Confirm::None => {}
            Confirm::Argument => {
                add("confirm", Role::Confirm, SchemaId::BOOLEAN, "Must be true. Set it only if the user wants this.")
            }
            Confirm::Person => add("confirm", Role::Confirm, SchemaId::BOOLEAN, "Has no effect: the user is asked."),
        }
        if risk == Risk::Read {
            add(SKIP, Role::Skip, SchemaId::INTEGER, "How much of a result that was cut has been seen.");
        }
    }
}

impl Argument {
    pub fn is_the_apis(&self) -> bool {
        matches!(self.role, Role::Parameter | Role::Body { .. })
    }

    pub fn hides(&self, field: &str) -> bool {
        matches!(&self.role, Role::Body { bound, .. } if bound.iter().any(|name| name == field))
    }
}

/// Everything that decides who gives which input of an operation.
pub struct InputBinder<'a> {
    schemas: &'a Schemas,
    /// Places that hold a credential or a configured header.
    withheld: Vec<(Location, &'a str)>,
    config: &'a ApiConfig,
    view: Option<&'a View>,
}

pub struct Divided {
    pub signature: Signature,
    pub parameters: Vec<ParameterPlan>,
    pub body: Option<BodyPlan>,
    pub reserved: Reserved,
}

impl<'a> InputBinder<'a> {
    pub fn new(description: &'a Description, config: &'a ApiConfig, view: Option<&'a View>) -> Self {
        let mut withheld: Vec<_> =
            description.credentials.iter().map(|(location, name)| (*location, name.as_str())).collect();
        withheld.extend(config.headers.keys().map(|name| (Location::Header, name.as_str())));
        if let Some((location, name)) = config.auth.as_ref().and_then(Auth::key_place) {
            let location = match location {
                KeyLocation::Header => Location::Header,
                KeyLocation::Query => Location::Query,
                KeyLocation::Cookie => Location::Cookie,
            };
            withheld.push((location, name));
        }
        Self { schemas: &description.schemas, withheld, config, view }
    }

    /// Whether the operation has a parameter, or a field of its body or input objects, that `name` would bind.
    pub fn has_input(&self, operation: &Operation, name: &str) -> bool {
        operation.parameters.iter().any(|parameter| is_named(parameter, name))
            || operation.body.as_ref().is_some_and(|body| self.field(body, name).is_some())
            || self.view.zip(operation.graphql.as_ref()).is_some_and(|(view, entry)| view.can_pin(entry, name))
    }

    /// The operation's inputs that are bound to a claim.
    pub fn claimed(&self, operation: &Operation, rule: &ToolRule) -> Box<[Claimed]> {
        let claimed = |(name, binding): (&String, &Binding)| match binding {
            Binding::Claim { claim } if self.has_input(operation, name) => {
                Some(Claimed { name: name.clone(), claim: claim.clone() })
            }
            _ => None,
        };
        bindings(self.config, rule).into_iter().filter_map(claimed).collect()
    }

    pub fn divide(&self, operation: Operation, rule: &'a ToolRule) -> Divided {
        let bindings = bindings(self.config, rule);
        let binding_of = |parameter: &Parameter| {
            bindings.iter().find(|(name, _)| is_named(parameter, name)).map(|(_, binding)| *binding)
        };
        let is_argument = |parameter: &&Parameter| binding_of(parameter).is_none() && !self.is_withheld(parameter);
        let given: Vec<_> = operation.parameters.iter().filter(is_argument).collect();
        let taken: &[_] = if self.view.is_some() { &[SKIP] } else { &["body", SKIP] };
        let mut names = names::of_parameters(&given, taken).into_iter();

        let protected =
            bindings.iter().map(|(name, _)| name.as_str()).chain(self.withheld.iter().map(|(_, name)| *name));
        let mut reserved = Reserved::new(protected.chain(policy::GUARDED_FIELDS));
        // A gateway may hold 50,000 of these, so there is room for the body and its own two arguments, and no more.
        let mut signature =
            Signature { arguments: Vec::with_capacity(given.len() + usize::from(operation.body.is_some()) + 2) };
        let mut parameters = Vec::with_capacity(operation.parameters.len());
        for parameter in operation.parameters {
            let input = match binding_of(&parameter) {
                Some(binding) => Input::Bound(Bound::new(&parameter.name, binding, parameter.schema, self.schemas)),
                None if self.is_withheld(&parameter) => continue,
                None => {
                    let (name, schema, required) =
                        (names.next().unwrap_or_default(), parameter.schema, parameter.required);
                    signature.arguments.push(Argument {
                        name: name.clone(),
                        description: parameter.description.into(),
                        schema,
                        required,
                        role: Role::Parameter,
                    });
                    Input::Argument { slot: signature.arguments.len() - 1, name }
                }
            };
            let allow_slashes = parameter.location == Location::Path && rule.allow_slashes.contains(&parameter.name);
            parameters.push(ParameterPlan {
                name: parameter.name,
                location: parameter.location,
                serialization: parameter.serialization,
                allow_slashes,
                input,
            });
        }
        let body = operation.body.map(|body| {
            let bound = bindings
                .iter()
                .filter_map(|(name, binding)| Some(Bound::new(name, binding, self.field(&body, name)?, self.schemas)));
            let bound: Vec<_> = bound.collect();
            // A field that the spec declares is the API's own, even if a credential elsewhere has its name.
            reserved.allow_in_body(|name| {
                bindings.iter().all(|(bound, _)| !bound.eq_ignore_ascii_case(name)) && self.field(&body, name).is_some()
            });
            let is_patch = body.media_type.contains("merge-patch");
            let role = Role::Body {
                is_patch,
                takes_null: is_patch
                    || operation.method == Method::PATCH
                    || matches!(body.format, BodyFormat::Form | BodyFormat::Multipart),
                bound: bound.iter().map(|bound| bound.name.clone()).collect(),
            };
            let description = body.description.clone().into();
            signature.arguments.push(Argument {
                name: "body".into(),
                description,
                schema: body.schema,
                required: body.required,
                role,
            });
            BodyPlan::new(body, signature.arguments.len() - 1, bound, self.schemas)
        });
        Divided { signature, parameters, body, reserved }
    }

    fn is_withheld(&self, parameter: &Parameter) -> bool {
        policy::is_guarded(parameter.location, &parameter.name)
            || self
                .withheld
                .iter()
                .any(|(location, name)| *location == parameter.location && name.eq_ignore_ascii_case(&parameter.name))
    }

    fn field(&self, body: &Body, name: &str) -> Option<SchemaId> {
        let has_fields = matches!(body.format, BodyFormat::Json | BodyFormat::Form | BodyFormat::Multipart);
        let (_, schema) = self.schemas.properties(body.schema).find(|(field, _)| has_fields && *field == name)?;
        Some(schema)
    }
}

/// A tool's own bindings, and those of its API that they do not replace.
pub fn bindings<'a>(config: &'a ApiConfig, rule: &'a ToolRule) -> Vec<(&'a String, &'a Binding)> {
    rule.bind.iter().chain(config.bind.iter().filter(|(name, _)| !rule.bind.contains_key(*name))).collect()
}

fn is_named(parameter: &Parameter, name: &str) -> bool {
    parameter.name == name || (parameter.location == Location::Header && parameter.name.eq_ignore_ascii_case(name))
}

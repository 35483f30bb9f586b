//! Walks a value beside its schema, and notes what can be repaired and what the API would surely refuse.
//!
//! This is laxer than JSON Schema on purpose. It runs on the schemas that all tools share, so no
//! validator is built or kept per tool, and a valid call allocates next to nothing.

use std::cell::LazyCell;
use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};

use serde_json::{Number, Value};

use crate::json::{Kind, Node, Tree};
use crate::spec::schema::{Bound, Object, Rule, SchemaId, Schemas, Types};
use crate::tool::signature::{Argument, Role};

/// Schemas applied within schemas. What lies deeper is refused, so that the stack cannot overflow.
const MAX_DEPTH: usize = 600;
/// The work that one call's arguments may take, in rules applied. What is left over is refused.
const MAX_STEPS: usize = 5_000_000;
/// Comparing this many names or choices is about one step, and more are worth a table.
const FEW: usize = 16;
/// A branch that took more steps than this is remembered, so that shared ones cost only once.
const WORTH_REMEMBERING: usize = 64;
/// How deeply the JSON inside a string may nest.
const MAX_DECODED_DEPTH: usize = 32;

#[derive(Clone, Copy)]
pub struct Finding<'s> {
    pub node: u32,
    pub what: What<'s>,
}

#[derive(Clone, Copy)]
pub enum What<'s> {
    /// A string that holds the right JSON, or an integer written with a fraction or exponent.
    Repairable,
    Type(Types),
    Choice(&'s [Value]),
    NoBranch(&'s [SchemaId]),
    Bound(Bound, &'s Number),
    Pattern(&'s str),
    Duplicates,
    Missing(&'s str, SchemaId),
    /// A property that this schema, its object's, does not allow.
    UnknownProperty(SchemaId),
    UnknownArgument,
    Repeated,
    TooDeep,
    TooLarge,
}

pub struct Checker<'s> {
    schemas: &'s Schemas,
    may_repair: bool,
    findings: Vec<Finding<'s>>,
    /// The branches being applied to the current value and those around it, which ends cycles.
    active: Vec<(SchemaId, u32)>,
    remembered: HashMap<(SchemaId, u32), Vec<Finding<'s>>>,
    steps: usize,
    depth: usize,
    /// The argument being checked, with the index of its value.
    argument: Option<(&'s Argument, u32)>,
}

impl<'s> Checker<'s> {
    pub fn new(schemas: &'s Schemas, may_repair: bool) -> Self {
        Self {
            schemas,
            may_repair,
            findings: Vec::new(),
            active: Vec::new(),
            remembered: HashMap::new(),
            steps: 0,
            depth: 0,
            argument: None,
        }
    }

    pub fn argument(&mut self, argument: &'s Argument, value: Node<'_>) {
        self.argument = Some((argument, value.index()));
        let before = self.findings.len();
        self.value(argument.schema, value);
        if self.steps > MAX_STEPS {
            self.findings.truncate(before);
            self.report(value, What::TooLarge);
        }
    }

    /// The findings in document order, each once.
    pub fn finish(mut self) -> Vec<Finding<'s>> {
        tidy(&mut self.findings);
        self.findings
    }

    pub fn report(&mut self, node: Node<'_>, what: What<'s>) {
        self.findings.push(Finding { node: node.index(), what });
    }

    /// Reports a value that is not of `types`, unless it only needs decoding.
    pub fn mismatch(&mut self, node: Node<'_>, types: Types) {
        let fits = |node: Node<'_>| {
            types.contains(type_of(node)) || (types.contains(Types::INTEGER) && as_integer(node.raw()).is_some())
        };
        let is_repairable = self.may_repair && (fits(node) || decodes_to(node, fits));
        self.report(node, if is_repairable { What::Repairable } else { What::Type(types) });
    }

    fn value(&mut self, id: SchemaId, node: Node<'_>) {
        if id != SchemaId::ANY
            && self.steps <= MAX_STEPS
            && !(node.is_null() && self.schemas.parts(&[id]).iter().any(|part| self.schemas[*part].nullable))
        {
            self.apply(id, node, id);
        }
    }

    /// `whole` is the schema that `id` is a part or branch of, or is itself.
    fn apply(&mut self, id: SchemaId, node: Node<'_>, whole: SchemaId) {
        let schema = &self.schemas[id];
        if (schema.nullable && node.is_null()) || self.steps > MAX_STEPS {
            return;
        }
        if self.depth == MAX_DEPTH {
            return self.report(node, What::TooDeep);
        }
        (self.depth, self.steps) = (self.depth + 1, self.steps + 1);
        for rule in &schema.rules {
            match (rule, node.kind()) {
                (Rule::Type(types), _) if !types.contains(type_of(node)) => {
                    self.mismatch(node, *types);
                    break;
                }
                (Rule::Enum(choices), _) => self.choose(choices, node),
                (Rule::Bound(bound, limit), _) if !is_within(*bound, limit, node) => {
                    self.report(node, What::Bound(*bound, limit))
                }
                (Rule::Pattern(pattern), Kind::String) if pattern.matches(&node.text()) == Some(false) => {
                    self.report(node, What::Pattern(&pattern.source));
                }
                (Rule::UniqueItems, Kind::Array) if has_duplicates(node) => self.report(node, What::Duplicates),
                (Rule::Items { prefix, rest }, Kind::Array) => {
                    node.items().enumerate().for_each(|(n, item)| self.value(*prefix.get(n).unwrap_or(rest), item));
                }
                (Rule::Object(object), Kind::Object) => self.object(object, node, whole),
                (Rule::Object(_), Kind::String) => self.decode_implied(node, Kind::Object, whole),
                (Rule::Items { .. }, Kind::String) => self.decode_implied(node, Kind::Array, whole),
                (Rule::AllOf(parts), _) => {
                    for &part in parts {
                        let findings = self.branch(part, node, whole);
                        self.findings.extend(findings);
                    }
                }
                (Rule::AnyOf(branches), _) => self.union(branches, node, whole),
                _ => {}
            }
        }
        self.depth -= 1;
    }

    /// Many specs leave out `type` beside `properties` or `items`. A listing shows the type that they imply.
    fn decode_implied(&mut self, node: Node<'_>, kind: Kind, whole: SchemaId) {
        let allows_text = || self.schemas.named_types(whole).contains(Types::STRING);
        if self.may_repair && decodes_to(node, |decoded| decoded.kind() == kind) && !allows_text() {
            self.report(node, What::Repairable);
        }
    }

    fn choose(&mut self, choices: &'s [Value], node: Node<'_>) {
        self.steps += choices.len() / FEW;
        let is_choice = |node: Node<'_>| {
            choices.iter().any(|choice| match choice {
                Value::String(text) => node.is_text(text),
                Value::Number(number) => {
                    node.kind() == Kind::Number && compare(node.raw(), number) == Some(Ordering::Equal)
                }
                other => node.kind() != Kind::String && *other == node.to_value(),
            })
        };
        if !is_choice(node) {
            let is_repairable = self.may_repair && !choices.iter().any(Value::is_string) && decodes_to(node, is_choice);
            self.report(node, if is_repairable { What::Repairable } else { What::Choice(choices) });
        }
    }

    fn object(&mut self, object: &'s Object, node: Node<'_>, whole: SchemaId) {
        let schemas = self.schemas;
        let (is_patch, takes_null) = match self.argument {
            Some((Argument { role: Role::Body { is_patch, takes_null, .. }, .. }, _)) => (*is_patch, *takes_null),
            _ => (false, false),
        };
        let table = (object.properties.len() > FEW && node.entries().nth(4 * FEW).is_some())
            .then(|| object.properties.iter().map(|(name, schema)| (&**name, *schema)).collect::<HashMap<_, _>>());
        let own = |name: &str| table.as_ref().map_or_else(|| object.property(name), |table| table.get(name).copied());
        // APIs merge the parts of a schema, so a property is known if any part knows it.
        let known = LazyCell::new(|| {
            let mut known = HashMap::<_, Vec<_>>::new();
            schemas.properties(whole).for_each(|(name, schema)| known.entry(name).or_default().push(schema));
            known
        });
        for (name, value) in node.members().filter(|(_, value)| !(takes_null && value.is_null())) {
            let by_pattern = || {
                let verdict =
                    |(pattern, schema): &(crate::spec::schema::Pattern, SchemaId)| match pattern.matches(&name) {
                        Some(matches) => matches.then_some(*schema),
                        None => Some(SchemaId::ANY),
                    };
                object.patterns.iter().find_map(verdict)
            };
            self.steps += 1 + object.patterns.len();
            match own(&name).or_else(by_pattern) {
                Some(schema) => self.value(schema, value),
                None if object.others == SchemaId::ANY || known.contains_key(&*name) => {}
                None if object.others == SchemaId::NOTHING => self.report(value, What::UnknownProperty(whole)),
                None => self.value(object.others, value),
            }
        }
        let keys = (object.required.len() > FEW).then(|| node.members().map(|(key, _)| key).collect::<HashSet<_>>());
        let is_given = |name: &str| keys.as_ref().map_or_else(|| node.get(name).is_some(), |keys| keys.contains(name));
        for name in object.required.iter().filter(|name| !is_patch && !is_given(name)) {
            let declared = known.get(&**name).map_or(&[][..], Vec::as_slice);
            let is_bound = self.argument.is_some_and(|(argument, root)| root == node.index() && argument.hides(name));
            if !is_bound && !schemas.parts(declared).iter().any(|part| schemas[*part].read_only) {
                self.report(node, What::Missing(name, declared.first().copied().unwrap_or(SchemaId::ANY)));
            }
        }
        self.steps +=
            (object.properties.len() + object.required.len()) / FEW + LazyCell::get(&known).map_or(0, HashMap::len);
    }

    /// Passes if a branch does. Otherwise it reports what the nearest branch found.
    fn union(&mut self, branches: &'s [SchemaId], node: Node<'_>, whole: SchemaId) {
        let distance = |findings: &[Finding<'_>]| {
            let is_other_kind = |finding: &Finding<'_>| {
                finding.node == node.index()
                    && matches!(finding.what, What::Type(_) | What::Choice(_) | What::NoBranch(_))
            };
            // A property with one allowed value is how a spec says which branch is meant.
            let is_other_tag = |finding: &Finding<'_>| matches!(finding.what, What::Choice([_]));
            let faults = findings.iter().filter(|finding| !matches!(finding.what, What::Repairable)).count();
            (findings.iter().any(is_other_kind), findings.iter().any(is_other_tag), faults, findings.len())
        };
        let mut nearest = None::<Vec<Finding<'s>>>;
        for &branch in branches {
            let findings = self.branch(branch, node, whole);
            if findings.is_empty() {
                return;
            }
            if nearest.as_ref().is_none_or(|nearest| distance(&findings) < distance(nearest)) {
                nearest = Some(findings);
            }
        }
        match nearest {
            Some(findings) if !distance(&findings).0 => self.findings.extend(findings),
            _ => self.report(node, What::NoBranch(branches)),
        }
    }

    fn branch(&mut self, id: SchemaId, node: Node<'_>, whole: SchemaId) -> Vec<Finding<'s>> {
        let key = (id, node.index());
        if self.steps > MAX_STEPS
            || self.active.iter().rev().take_while(|(_, index)| *index == key.1).any(|active| *active == key)
        {
            return Vec::new();
        }
        if let Some(findings) = self.remembered.get(&key) {
            self.steps += 1 + findings.len();
            return findings.clone();
        }
        let (start, steps) = (self.findings.len(), self.steps);
        self.active.push(key);
        self.apply(id, node, whole);
        self.active.pop();
        let mut findings = self.findings.split_off(start);
        tidy(&mut findings);
        if self.steps - steps > WORTH_REMEMBERING {
            self.remembered.insert(key, findings.clone());
        }
        findings
    }
}

fn tidy(findings: &mut Vec<Finding<'_>>) {
    let key = |finding: &Finding<'_>| match finding.what {
        What::Repairable => (finding.node, 0, String::new()),
        What::Missing(name, _) => (finding.node, 2, name.to_owned()),
        _ => (finding.node, 1, String::new()),
    };
    findings.sort_by_cached_key(key);
    findings.dedup_by_key(|finding| key(finding));
}

fn type_of(node: Node<'_>) -> Types {
    match node.kind() {
        Kind::Null => Types::NULL,
        Kind::Boolean => Types::BOOLEAN,
        Kind::Number if node.raw().bytes().all(|byte| byte.is_ascii_digit() || byte == b'-') => Types::INTEGER,
        Kind::Number => Types::NUMBER,
        Kind::String => Types::STRING,
        Kind::Array => Types::ARRAY,
        Kind::Object => Types::OBJECT,
    }
}

/// Whether `node` is a string that holds JSON of which `fits` holds.
fn decodes_to(node: Node<'_>, fits: impl Fn(Node<'_>) -> bool) -> bool {
    node.as_str().and_then(|text| Tree::parse(text, MAX_DECODED_DEPTH).ok()).is_some_and(|decoded| fits(decoded.root()))
}

/// The digits of a JSON number that is whole, such as `30.0` or `1e3`. No digit passes through a float.
pub fn as_integer(number: &str) -> Option<String> {
    let (mantissa, exponent) =
        Some(number).filter(|text| crate::json::is_number(text))?.split_once(['e', 'E']).unwrap_or((number, "0"));
    let (sign, mantissa) = mantissa.split_at(usize::from(mantissa.starts_with('-')));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let length = whole.len().saturating_add_signed(exponent.parse::<i8>().ok()?.into());
    let digits = format!("{whole}{fraction:0<width$}", width = length.saturating_sub(whole.len()));
    let (integer, rest) = digits.split_at(length);
    rest.bytes().all(|digit| digit == b'0').then(|| match integer.trim_start_matches('0') {
        "" => "0".into(),
        integer => format!("{sign}{integer}"),
    })
}

fn compare(number: &str, limit: &Number) -> Option<Ordering> {
    match (number.parse::<i128>(), limit.as_i128()) {
        (Ok(number), Some(limit)) => Some(number.cmp(&limit)),
        _ => number.parse::<f64>().ok()?.partial_cmp(&limit.as_f64()?),
    }
}

fn is_within(bound: Bound, limit: &Number, node: Node<'_>) -> bool {
    let against = |size: usize| limit.as_u64().map(|limit| (size as u64).cmp(&limit));
    let order = match (bound, node.kind()) {
        _ if !bound.applies_to().contains(type_of(node)) => None,
        // Only whole numbers can be divided without doubt.
        (Bound::MultipleOf, _) => {
            let remainder = node
                .raw()
                .parse::<i128>()
                .ok()
                .zip(limit.as_i128())
                .and_then(|(number, unit)| number.checked_rem(unit));
            return remainder.is_none_or(|remainder| remainder == 0);
        }
        (_, Kind::String) => against(node.text().chars().count()),
        (_, Kind::Array) => against(node.items().count()),
        (_, Kind::Object) => against(node.entries().count()),
        _ => compare(node.raw(), limit),
    };
    order.is_none_or(|order| match bound {
        Bound::Minimum | Bound::MinLength | Bound::MinItems | Bound::MinProperties => order.is_ge(),
        Bound::ExclusiveMinimum => order.is_gt(),
        Bound::ExclusiveMaximum => order.is_lt(),
        _ => order.is_le(),
    })
}

fn has_duplicates(array: Node<'_>) -> bool {
    let mut seen = HashSet::new();
    !array.items().all(|item| seen.insert(item.compact()))
}

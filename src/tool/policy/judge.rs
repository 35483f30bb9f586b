//! Applies the rules to each operation of an API, in order, and gives its risk and the first concern.

use super::concern::{Concern, ConcernKind, Evidence};
use super::facts::{Facts, StatedEffect, Wording};
use super::field_search::{Direction, FieldSearch};
use super::terms::TermCache;
use super::{doubt, fields, risk, sensitivity};
use crate::config::{ApiConfig, Risk, ToolRule};
use crate::field_path;
use crate::spec::schema::Schemas;

/// A secret is looked for this many fields deep in a result.
pub const RESULT_DEPTH: usize = 5;
/// An input that lies deeper than this describes the thing that is written, and not what the operation does.
const INPUT_DEPTH: usize = 2;

/// What is decided of one operation.
pub struct Judgement {
    pub risk: Risk,
    /// This is why `expose` must not enable it. A destructive operation always has one.
    pub concern: Option<Concern>,
    /// Whether the operator would expect `expose = "read"` to cover it, whatever its risk turned out to be.
    /// If it is no read after all, it has a concern.
    pub looks_like_read: bool,
}

/// Judges the operations of one API, and keeps what it has learnt of their schemas.
pub struct Judge<'a> {
    config: &'a ApiConfig,
    schemas: &'a Schemas,
    terms: TermCache,
    result_secrets: FieldSearch<'a>,
    input_secrets: FieldSearch<'a>,
    input_harm: FieldSearch<'a>,
}

impl<'a> Judge<'a> {
    pub fn new(config: &'a ApiConfig, schemas: &'a Schemas) -> Self {
        Self {
            config,
            schemas,
            terms: TermCache::default(),
            result_secrets: FieldSearch::new(schemas, Direction::Result, fields::secrets_in_result, RESULT_DEPTH),
            input_secrets: FieldSearch::new(schemas, Direction::Input, fields::secrets_in_input, INPUT_DEPTH),
            input_harm: FieldSearch::new(schemas, Direction::Input, fields::harm_in_input, INPUT_DEPTH),
        }
    }

    /// A `risk` in the rule settles what the operation does. It says nothing of secrets, which are still looked for.
    pub fn judge(&mut self, facts: &Facts<'_>, summary: &str, description: &str, rule: &ToolRule) -> Judgement {
        let wording = Wording::new(facts, summary, description, &mut self.terms);
        let only_looks = facts.effect == StatedEffect::MayWrite && risk::only_looks(&wording);
        let (risk, mut concern) = match rule.risk {
            Some(Risk::Destructive) => (Risk::Destructive, Some(ConcernKind::Destroys.shown_by(Evidence::Config))),
            Some(risk) => (risk, None),
            None if only_looks => (Risk::Write, None),
            None => self.risk(facts, &wording, description),
        };
        if concern.is_none() {
            let writes = risk != Risk::Read && !only_looks;
            concern = self.sensitivity(facts, &wording, writes, rule);
        }
        if concern.is_none() && risk == Risk::Write && rule.risk.is_none() && !only_looks {
            concern = self.doubt(facts, &wording, description, rule);
        }
        let looks_like_read = risk == Risk::Read || (rule.risk.is_none() && facts.effect == StatedEffect::Reads);
        Judgement { risk, concern, looks_like_read }
    }

    /// Judges an operation that a pattern matches. Its author has not seen every operation that it will match, so its
    /// risk lifts no concern, and lowers none that its method or its verbs show.
    pub fn judge_under_pattern(
        &mut self,
        facts: &Facts<'_>,
        summary: &str,
        description: &str,
        rule: &ToolRule,
        pattern_risk: Option<Risk>,
    ) -> Judgement {
        let own = self.judge(facts, summary, description, rule);
        let Some(risk) = pattern_risk else { return own };
        if risk < own.risk && risk::shows_change(facts, &Wording::new(facts, summary, description, &mut self.terms)) {
            return own;
        }
        let under_pattern = self.judge(facts, summary, description, &ToolRule { risk: Some(risk), ..rule.clone() });
        Judgement { concern: own.concern.or(under_pattern.concern), ..under_pattern }
    }

    fn risk(&mut self, facts: &Facts<'_>, wording: &Wording, description: &str) -> (Risk, Option<Concern>) {
        if facts.effect == StatedEffect::Deletes {
            return (Risk::Destructive, Some(ConcernKind::Destroys.shown_by(Evidence::Method)));
        }
        if facts.effect == StatedEffect::SaysItDestroys {
            return (Risk::Destructive, Some(ConcernKind::Destroys.shown_by(Evidence::Annotation)));
        }
        if let Some(concern) = risk::deleting_verb(wording, facts.effect) {
            return (Risk::Destructive, Some(concern));
        }
        if facts.effect == StatedEffect::Reads {
            return self.risk_of_read(facts, wording);
        }
        match self.harm_of_write(facts, wording, description) {
            Some(concern) => (Risk::Destructive, Some(concern)),
            None => (Risk::Write, None),
        }
    }

    fn risk_of_read(&mut self, facts: &Facts<'_>, wording: &Wording) -> (Risk, Option<Concern>) {
        // An optional `action` of a read is a filter, as in a list of events.
        for input in facts.inputs.iter().filter(|input| input.is_required) {
            let name = self.terms.of(input.name);
            if let Some(choice) = fields::harmful_choices(&name, input.schema, self.schemas).first() {
                let evidence = Evidence::Input(format!("{}.{choice}", input.name));
                return (Risk::Destructive, Some(ConcernKind::Destroys.shown_by(evidence)));
            }
        }
        match risk::hidden_write(wording) {
            Some((risk, concern)) => (risk, Some(concern)),
            None => (Risk::Read, None),
        }
    }

    fn harm_of_write(&mut self, facts: &Facts<'_>, wording: &Wording, description: &str) -> Option<Concern> {
        if let Some(concern) = risk::harmful_words(wording, description) {
            return Some(concern);
        }
        if let Some(input) = find_input(&mut self.input_harm, facts, &[]) {
            return Some(ConcernKind::Destroys.shown_by(input));
        }
        risk::payment(wording, facts, self.schemas, &mut self.terms)
    }

    fn doubt(&mut self, facts: &Facts<'_>, wording: &Wording, description: &str, rule: &ToolRule) -> Option<Concern> {
        if let Some(evidence) = doubt::in_words(wording, facts.effect, description) {
            return Some(ConcernKind::Doubtful.shown_by(evidence));
        }
        let bindings = self.config.bindings(rule);
        let mut fields = risk::top_fields(facts.body, self.schemas);
        fields.retain(|field| !bindings.iter().any(|(name, _)| name.as_str() == field.name));
        if let Some(evidence) = doubt::secret_in_body(&fields, self.schemas, &mut self.terms) {
            return Some(ConcernKind::Doubtful.shown_by(evidence));
        }
        fields.extend(&facts.inputs);
        let evidence = doubt::in_inputs(wording, &fields, self.schemas, &mut self.terms)?;
        Some(ConcernKind::Doubtful.shown_by(evidence))
    }

    fn sensitivity(&mut self, facts: &Facts<'_>, wording: &Wording, writes: bool, rule: &ToolRule) -> Option<Concern> {
        if let Some(evidence) = sensitivity::in_any_operation(wording) {
            return Some(ConcernKind::Sensitive.shown_by(evidence));
        }
        if facts.may_be_local
            && let Some(evidence) = sensitivity::environment_in_name(&facts.name)
        {
            return Some(ConcernKind::Sensitive.shown_by(evidence));
        }
        if let Some(field) = &facts.selected_field {
            return Some(ConcernKind::Sensitive.shown_by(Evidence::Selected(field.clone())));
        }
        if writes {
            if let Some(evidence) = sensitivity::in_write(wording) {
                return Some(ConcernKind::Sensitive.shown_by(evidence));
            }
            // A secret that the operator binds is not the agent's to set.
            let bound: Vec<_> = self.config.bindings(rule).into_iter().map(|(name, _)| name.as_str()).collect();
            if let Some(input) = find_input(&mut self.input_secrets, facts, &bound) {
                return Some(ConcernKind::Sensitive.shown_by(input));
            }
        }
        let removed = self.config.results.remove.iter().chain(&rule.remove);
        let removed: Vec<_> = removed.map(|path| field_path::to_dotted(path)).collect();
        let removed: Vec<_> = removed.iter().map(String::as_str).collect();
        let field = facts.results.iter().find_map(|result| self.result_secrets.find("", *result, &removed))?;
        Some(ConcernKind::ReturnsSecret.shown_by(Evidence::Result(field)))
    }
}

fn find_input(search: &mut FieldSearch<'_>, facts: &Facts<'_>, skipped: &[&str]) -> Option<Evidence> {
    for input in &facts.inputs {
        if let Some(path) = search.find(input.name, input.schema, skipped) {
            return Some(Evidence::Input(path));
        }
    }
    search.find("", facts.body?, skipped).map(Evidence::Input)
}

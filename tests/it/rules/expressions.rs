//! `require`.

use super::*;

fn rule(name: &str, require: &str) -> String {
    format!("[[rules]]\nname = '{name}'\ntools = ['create_issue']\nroles = ['{name}']\nrequire = '''{require}'''\n")
}

/// Serves one rule for each expression, and returns a caller for each whom only that rule covers.
fn serve<const N: usize>(expressions: [&str; N]) -> (Scene, Gateway, [Client; N]) {
    let rules: String =
        expressions.iter().enumerate().map(|(index, require)| rule(&format!("r{index}"), require)).collect();
    let scene = Scene::new(&rules);
    let gateway = scene.site.serve();
    let callers = std::array::from_fn(|index| {
        let claims =
            json!({"sub": "dana", "org": "acme", "roles": [format!("r{index}")], "teams": ["web"], "limit": 8});
        scene.caller(&gateway, claims)
    });
    (scene, gateway, callers)
}

fn with_body(body: &str) -> Value {
    serde_json::from_str(&format!(r#"{{"owner": "web", "body": {body}}}"#)).unwrap()
}

#[test]
fn an_expression_sees_the_repaired_arguments_the_caller_the_tool_and_the_time() {
    let (scene, _gateway, callers) = serve([
        "args.body.hours <= caller.claims.limit",
        "args.owner in caller.claims.teams && args['body']['title'].lowerAscii().startsWith(caller.subject)",
        "!has(args.body.urgent) || !args.body.urgent",
        "args.body.tasks.all(task, task.cost < 10) && !('secret' in args.body.labels)",
        "args.body.title.matches('^[A-Z]+-[0-9]+$') && caller.org == 'acme' && 'forge:write' in caller.scopes",
        "tool.name == 'create_issue' && tool.api == 'forge' && tool.risk == 'write' && size(args.body.title) < 3",
        "now > timestamp('2020-01-01T00:00:00Z') && now.getHours('Europe/Berlin') < int(args.body.hours)",
    ]);
    let passing_and_failing = [
        (r#"{"hours": "7.5"}"#, r#"{"hours": 8.01}"#),
        (r#"{"title": "Dana's"}"#, r#"{"title": "Other"}"#),
        ("{}", r#"{"urgent": "true"}"#),
        (r#"{"tasks": [{"cost": 9}], "labels": []}"#, r#"{"tasks": [{"cost": 9}, {"cost": 1e1}], "labels": []}"#),
        (r#"{"title": "WEB-12"}"#, r#"{"title": "WEB-12\nmore"}"#),
        (r#"{"title": "éé"}"#, r#"{"title": "abc"}"#),
        (r#"{"hours": 24}"#, r#"{"hours": 0}"#),
    ];
    for (index, (passing, failing)) in passing_and_failing.into_iter().enumerate() {
        scene.assert_sent(&callers[index], "create_issue", with_body(passing));
        let message = scene.assert_denied(&callers[index], "create_issue", with_body(failing), &format!("r{index}"));
        assert_contains(message, &["it requires `"]);
    }
}

#[test]
fn what_cannot_be_evaluated_is_denied_even_where_the_rule_would_only_ask() {
    let require =
        "args.body.hours <= 8 && (!has(args.body.tasks) || args.body.tasks.all(t, !has(t.cost) || t.cost < 10))";
    let scene = Scene::new(&(rule("hours", require) + "otherwise = 'confirm'\nmessage = 'Keep it to a day.'"));
    let gateway = scene.site.serve();
    let caller = scene.caller(&gateway, json!({"roles": ["hours"]}));
    let many_tasks = format!(r#"{{"hours": 1, "tasks": [{}]}}"#, vec![r#"{"cost": 1}"#; 25_000].join(","));
    for (body, why) in [
        ("{}", "`args.body.hours` is missing"),
        (r#"{"hours": 8.000000000000000000001}"#, "more digits"),
        (r#"{"hours": -1e999}"#, "more digits"),
        (r#"{"Hours": 100}"#, "`Hours` could be taken for"),
        (r#"{"hours": 1, "tasks": [{"COST": 100}]}"#, "`COST` could be taken for"),
        (r#"{"hours": 1, "tasks[0][cost]": 100}"#, "could be taken for"),
        (&many_tasks, "too large"),
    ] {
        let mut arguments = with_body(body);
        arguments["confirm"] = true.into();
        assert_contains(scene.assert_denied(&caller, "create_issue", arguments, "hours"), &[why, "Keep it to a day."]);
    }
}

#[test]
fn a_tool_is_listed_unless_the_caller_alone_decides_against_it() {
    let cases = [
        ("caller.org == 'acme' && args.owner == 'web'", true),
        ("caller.org == 'other' && args.owner == 'web'", false),
        ("caller.org == 'other' || args.owner == 'web'", true),
        ("args.owner in caller.claims.projects", false),
        ("!has(caller.claims.projects) || args.owner in caller.claims.projects", true),
        ("args.owner in caller.claims.teams.filter(team, team != 'web')", false),
        ("caller.claims.limit > 9 ? args.owner == 'web' : false", false),
        ("now.getFullYear() < 2000", true),
        ("false", false),
    ];
    let (_scene, _gateway, callers) = serve(cases.map(|(require, _)| require));
    for (caller, (require, is_listed)) in callers.iter().zip(cases) {
        assert_eq!(caller.names().contains(&"create_issue".into()), is_listed, "{require}");
    }
}

#[test]
fn one_rule_can_bar_a_caller_from_some_of_its_tools() {
    let scene = Scene::new("[[rules]]\nname = 'reads'\nrequire = \"tool.risk == 'read' || 'dev' in caller.roles\"");
    let gateway = scene.site.serve();
    assert_eq!(scene.caller(&gateway, json!({})).names(), ["get_version", "list_repos"]);
    assert!(scene.caller(&gateway, json!({"roles": ["dev"]})).names().contains(&"create_note".into()));
}

/// A tool that is not listed must never run, and one that runs must be within the limit as it is sent.
#[test]
fn random_conditions_agree_with_plain_logic() {
    let mut random = fastrand::Rng::with_seed(19);
    let conditions: [_; 24] = std::array::from_fn(|_| Condition::random(&mut random, 3));
    let sources = conditions.each_ref().map(Condition::source);
    let (scene, _gateway, callers) = serve(sources.each_ref().map(String::as_str));
    for ((caller, condition), source) in callers.iter().zip(&conditions).zip(&sources) {
        let is_listed = caller.names().contains(&"create_issue".into());
        for hours in [None, Some(0), Some(4), Some(9)] {
            let before = scene.upstream.requests().len();
            let body = hours.map_or(json!({}), |hours| json!({"hours": hours}));
            caller.call("create_issue", json!({"owner": "web", "body": body}));
            let is_sent = scene.upstream.requests().len() > before;
            assert_eq!(is_sent, condition.value(hours) == Some(true), "{source} with {hours:?}");
            assert!(is_listed || !is_sent, "{source} is not listed");
        }
    }
}

enum Condition {
    HoursBelow(i64),
    LimitBelow(i64),
    MissingClaim,
    Not(Box<Self>),
    And(Box<[Self; 2]>),
    Or(Box<[Self; 2]>),
}

impl Condition {
    fn random(random: &mut fastrand::Rng, depth: u32) -> Self {
        let choice = if depth == 0 { random.u8(..4) } else { random.u8(3..9) };
        let bound = random.i64(0..16);
        let mut part = || Self::random(random, depth - 1);
        match choice {
            0 | 3 => Self::HoursBelow(bound),
            1 => Self::LimitBelow(bound),
            2 => Self::MissingClaim,
            4 => Self::Not(part().into()),
            5 | 6 => Self::And([part(), part()].into()),
            _ => Self::Or([part(), part()].into()),
        }
    }

    fn source(&self) -> String {
        match self {
            Self::HoursBelow(bound) => format!("args.body.hours < {bound}"),
            Self::LimitBelow(bound) => format!("caller.claims.limit < {bound}"),
            Self::MissingClaim => "args.body.hours < caller.claims.missing".into(),
            Self::Not(inner) => format!("!({})", inner.source()),
            Self::And(parts) => format!("({}) && ({})", parts[0].source(), parts[1].source()),
            Self::Or(parts) => format!("({}) || ({})", parts[0].source(), parts[1].source()),
        }
    }

    /// In CEL, an operand that decides `&&` or `||` does so even if the other one fails.
    fn value(&self, hours: Option<i64>) -> Option<bool> {
        let decided_by = |deciding: bool, parts: &[Self; 2]| {
            let values = parts.each_ref().map(|part| part.value(hours));
            if values.contains(&Some(deciding)) { Some(deciding) } else { values[0].and(values[1]) }
        };
        match self {
            Self::HoursBelow(bound) => Some(hours? < *bound),
            Self::LimitBelow(bound) => Some(8 < *bound),
            Self::MissingClaim => None,
            Self::Not(inner) => Some(!inner.value(hours)?),
            Self::And(parts) => decided_by(false, parts),
            Self::Or(parts) => decided_by(true, parts),
        }
    }
}

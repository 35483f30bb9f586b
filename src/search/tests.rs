//! Tests the ranking on small, made-up APIs.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};
use url::Url;

use super::{Hit, Index, rank};
use crate::backend;
use crate::config::{ApiConfig, Source};
use crate::spec::{self, File, Loader};
use crate::tool::{Reporter, Selection, Tool};

const TRACKER: [(&str, &str, &str); 14] = [
    ("get /user", "getCurrentUser", "Get the authenticated user"),
    ("get /users/{username}", "getUser", "Get a user"),
    ("get /users/{username}/issues", "listUserIssues", "List issues of a user"),
    ("get /issues", "listIssues", "List issues"),
    ("post /issues", "createIssue", "Create an issue"),
    ("get /issues/{id}", "getIssue", "Get an issue"),
    ("patch /issues/{id}", "updateIssue", "Update an issue"),
    ("delete /issues/{id}", "deleteIssue", "Delete an issue"),
    ("get /issues/{id}/comments", "listIssueComments", "List issue comments"),
    ("post /issues/{id}/comments", "createIssueComment", "Create an issue comment"),
    ("delete /issues/{id}/comments/{n}", "deleteIssueComment", "Delete an issue comment"),
    ("post /hooks/{id}/enable", "enableHook", "Enable a webhook"),
    ("post /hooks/{id}/disable", "disableHook", "Disable a webhook"),
    ("get /search", "search", "Search"),
];

struct Api {
    tools: Vec<Arc<Tool>>,
    index: Index,
}

impl Api {
    fn new(operations: &[(&str, &str, &str)]) -> Self {
        let mut paths = json!({});
        for (route, id, summary) in operations {
            let (method, path) = route.split_once(' ').unwrap();
            paths[path][method] = json!({"operationId": id, "summary": summary});
        }
        Self::of_spec(&json!({"openapi": "3.1.0", "paths": paths}), "")
    }

    fn of_spec(spec: &Value, config: &str) -> Self {
        struct Nothing;
        impl Loader for Nothing {
            fn load(&mut self, address: &Url) -> Result<File, spec::LoadError> {
                panic!("the spec refers to {address}")
            }
        }
        let address = Url::parse("file:///spec.json").unwrap();
        let file = File { address, name: "spec.json".into(), bytes: spec.to_string().into() };
        let options = spec::Options { max_bytes: 1 << 20, server_variables: &BTreeMap::new() };
        let findings = &mut Vec::new();
        let source = Source::new("api.toml", config);
        let description = spec::read(file, spec::Additions::default(), &mut Nothing, &options, findings).unwrap();
        let config: ApiConfig = source.read(findings).unwrap();
        let tools = backend::describe_tools(
            "api",
            description,
            &config,
            Selection::All,
            &mut Reporter { source: &source, findings },
        )
        .tools;
        Self { index: Index::of_tools(&tools), tools }
    }

    fn search(&self, query: &str, count: usize) -> Vec<&str> {
        self.search_among(query, count, |_| true)
    }

    fn search_among(&self, query: &str, count: usize, may_see: impl Fn(&str) -> bool) -> Vec<&str> {
        let found = rank(query, &[("api", &self.index)], |hit| may_see(&self.tools[hit.document].name), count);
        found.into_iter().map(|hit| &*self.tools[hit.document].name).collect()
    }
}

fn check_first(cases: &[(&str, &str)]) {
    let api = Api::new(&TRACKER);
    for (query, expected) in cases {
        assert_eq!(api.search(query, 1), [*expected], "{query}");
    }
}

#[test]
fn everyday_words_find_the_apis_own() {
    check_first(&[
        ("open a bug report", "create_issue"),
        ("close the ticket", "update_issue"),
        ("who am I?", "get_current_user"),
        ("reply to a ticket", "create_issue_comment"),
    ]);
}

#[test]
fn the_verb_chooses_among_operations_on_one_thing() {
    check_first(&[
        ("How do I get rid of an issue?", "delete_issue"),
        ("amend an issue", "update_issue"),
        ("issue remove", "delete_issue"),
        ("turn the web hook off", "disable_hook"),
        ("turn the web hook on", "enable_hook"),
    ]);
}

#[test]
fn the_number_of_the_object_chooses_between_one_and_many() {
    check_first(&[("show the issue", "get_issue"), ("show the issues", "list_issues")]);
}

#[test]
fn an_adjective_is_not_taken_for_a_verb() {
    check_first(&[("open issues", "list_issues"), ("deleted issues", "list_issues")]);
}

#[test]
fn every_operation_is_first_for_its_own_name_and_summary() {
    let api = Api::new(&TRACKER);
    for (_, id, summary) in TRACKER {
        let name = crate::text::words(id).join("_");
        for query in [id, summary, &name] {
            assert_eq!(api.search(query, 1), [&name], "{query}");
        }
    }
}

#[test]
fn a_tools_exact_name_beats_what_its_words_suggest() {
    let api = Api::new(&[("get /runs", "runs_list", "List runs"), ("get /runs/{id}", "get_runs", "Get a run")]);
    assert_eq!([api.search("get_runs", 1), api.search("show runs", 1)], [["get_runs"], ["runs_list"]]);
}

#[test]
fn a_proper_name_brings_in_the_search_after_the_direct_answers() {
    let api = Api::new(&TRACKER);
    assert_eq!(api.search("comments on the issue about Saturn", 10)[5], "search");
    assert!(!api.search("comments on the issue about saturn", 20).contains(&"search"));
}

#[test]
fn what_the_caller_may_not_see_is_never_returned() {
    let api = Api::new(&TRACKER);
    let query = "delete my issue about Saturn";
    let hidden = ["delete_issue", "search", "get_current_user"];
    assert!(hidden.iter().all(|name| api.search(query, 10).contains(name)));
    let found = api.search_among(query, 5, |name| !hidden.contains(&name));
    assert_eq!(found.len(), 5);
    assert!(api.search_among(query, 20, |name| !hidden.contains(&name)).iter().all(|name| !hidden.contains(name)));
}

#[test]
fn asking_for_more_keeps_the_order_of_the_first() {
    let api = Api::new(&TRACKER);
    let all = api.search("my issues about Saturn", usize::MAX);
    for count in 0..=all.len() {
        assert_eq!(api.search("my issues about Saturn", count), all[..count]);
    }
}

#[test]
fn naming_an_api_puts_it_first_and_ties_keep_their_order() {
    let index = Api::new(&TRACKER).index;
    let first = |query| rank(query, &[("sales", &index), ("helpdesk-eu", &index)], |_| true, 1)[0].index;
    assert_eq!((first("list issues"), first("list HelpDesk issues")), (0, 1));
}

#[test]
fn a_small_apis_exact_match_beats_a_large_apis_partial_one() {
    let large = Api::new(&TRACKER);
    let small = Api::new(&[("get /comments", "listComments", "List comments")]);
    let found = rank("list comments", &[("large", &large.index), ("small", &small.index)], |_| true, 1);
    assert_eq!(found, [Hit { index: 1, document: 0 }]);
}

#[test]
fn nested_fields_of_a_cyclic_schema_are_searched_but_not_bound_ones() {
    let node = json!({"$ref": "#/components/schemas/Node"});
    let address = json!({"properties": {"postalCode": {"enum": ["overseas"]}}});
    let spec = json!({
        "openapi": "3.1.0",
        "paths": {"/nodes": {"post": {"requestBody": {"content": {"application/json": {"schema": node}}}}}},
        "components": {"schemas": {"Node": {"properties": {"next": node, "addresses": {"items": address}}}}},
    });
    let api = Api::of_spec(&spec, "");
    assert_eq!([api.search("postal code", 1), api.search("overseas", 1)], [["post_nodes"]; 2]);

    let mut spec = spec;
    spec["components"]["schemas"]["Node"] = json!({"properties": {"tenant": {"type": "string"}}});
    assert_eq!(Api::of_spec(&spec, "").search("tenant", 1), ["post_nodes"]);
    assert!(Api::of_spec(&spec, "bind.tenant = 'one'").search("tenant", 1).is_empty());
}

#[test]
fn a_pages_title_counts_for_more_than_its_text_in_any_script() {
    let pages =
        [("Errors", "Retry later. See paging."), ("Paging", "Follow the cursor."), ("认证", "Größe der Schlüssel")];
    let index = Index::of_prose(pages.into_iter());
    let search = |query| rank(query, &[("api", &index)], |_| true, 10);
    let page = |document| Hit { index: 0, document };
    assert_eq!(search("how does paging work"), [page(1), page(0)]);
    assert_eq!([search("如何认证"), search("schlüssel")], [[page(2)]; 2]);
}

#[test]
fn queries_without_a_known_word_find_nothing() {
    let api = Api::new(&TRACKER);
    for query in ["", " ?! ", "the", "please", "zzzz", &"é".repeat(10_000), &format!("{} issue", "zz ".repeat(10_000))]
    {
        assert!(api.search(query, 10).is_empty(), "{query:.20}");
    }
    assert!(rank("issue", &[("empty", &Index::of_tools(&[]))], |_| true, 10).is_empty());
}

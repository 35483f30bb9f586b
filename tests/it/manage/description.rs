//! The description and the handlers say the same.

use std::collections::BTreeMap;

use toolgate::manage::{DESCRIPTION, OPERATIONS};

use super::*;

pub fn description() -> Value {
    serde_saphyr::from_str(DESCRIPTION).unwrap()
}

/// Each operation with its route, by its id.
pub fn described() -> BTreeMap<String, (String, Value)> {
    let mut operations = BTreeMap::new();
    for (path, item) in description()["paths"].as_object().unwrap() {
        for (method, operation) in item.as_object().unwrap().iter().filter(|(key, _)| *key != "parameters") {
            let route = format!("{} {path}", method.to_uppercase());
            operations.insert(operation["operationId"].as_str().unwrap().into(), (route, operation.clone()));
        }
    }
    operations
}

#[track_caller]
pub fn assert_fits(id: &str, status: u16, body: &Value) {
    let (whole, answer) = (description(), &described()[id].1["responses"]["200"]);
    let answer = answer["$ref"].as_str().map_or(answer, |target| whole.pointer(&target[1..]).unwrap());
    let schema = if status == 200 {
        &answer["content"]["application/json"]["schema"]
    } else {
        &whole["components"]["schemas"]["Problem"]
    };
    // So a member that the description does not know is a fault too.
    let schema = json!({"allOf": [schema], "unevaluatedProperties": false, "components": whole["components"]});
    let validator = jsonschema::draft202012::new(&schema).unwrap();
    let faults: Vec<_> = validator.iter_errors(body).map(|fault| fault.to_string()).collect();
    assert!(faults.is_empty(), "{id} answered {body}: {faults:?}");
}

#[test]
fn each_described_operation_has_a_handler_with_its_route_query_and_access() {
    let of_description = described().into_iter().map(|(id, (route, operation))| {
        let query = operation["parameters"].as_array().into_iter().flatten().filter(|known| known["in"] == "query");
        let (query, access) = (column(&query.cloned().collect(), "name"), &operation["x-access"]);
        (id, json!([route, query, access["scope"], access["role"] == "admin", access["public"] == true]))
    });
    let of_handlers = OPERATIONS.iter().map(|operation| {
        let access = operation.requirement;
        let route = format!("{} {}", operation.method, operation.path);
        let facts = json!([route, operation.query, access.scope, access.needs_admin, access.may_be_public]);
        (operation.id.to_owned(), facts)
    });
    assert_eq!(of_description.collect::<BTreeMap<_, _>>(), of_handlers.collect());
}

#[test]
fn each_tool_asks_for_the_scope_that_its_handler_does_whatever_the_pair_is_named() {
    let office = Office::open();
    let tools = &office.get("admin", "/api/apis/ops")["tools"];
    for operation in OPERATIONS {
        let tool = tools.as_array().unwrap().iter().find(|tool| tool["name"] == operation.id);
        let expected = (!NO_TOOLS.contains(&operation.id)).then(|| json!([operation.requirement.scope]));
        assert_eq!(tool.map(|tool| tool["scopes"].clone()), expected, "{}", operation.id);
    }
    assert_eq!(office.ask("reader", "GET /api/openapi.yaml", &Value::Null).body, DESCRIPTION);
}
